//! The weights of the kernels that `convolve` draws.

use crate::plan::image::filter::gaussian;

/// Weights with an odd side, row by row.
pub struct Square {
    pub side: usize,
    pub weights: Vec<f64>,
}

impl Square {
    /// `weight` takes `[dy, dx]` from the middle.
    fn from_fn(side: usize, weight: impl Fn([f64; 2]) -> f64) -> Square {
        let offsets = (0..side * side).map(|i| [i / side, i % side].map(|at| at as f64 - (side / 2) as f64));
        Square { side, weights: offsets.map(weight).collect() }
    }

    /// `profile` takes the square of the distance, in σs along axes that are turned clockwise by `angle` degrees.
    pub fn bell(side: usize, sigmas: [f64; 2], angle: f64, profile: impl Fn(f64) -> f64) -> Square {
        let (sin, cos) = libm::sincos(angle.to_radians());
        let [along, across] = sigmas.map(|sigma| sigma.max(1e-9));
        Square::from_fn(side, |[y, x]| {
            let [u, v] = [(x * cos + y * sin) / along, (y * cos - x * sin) / across];
            profile(u * u + v * v)
        })
    }

    /// Its rim is blurred by a Gaussian of σ `softness`.
    pub fn disc(radius: usize, softness: f64) -> Square {
        let blur = gaussian(softness, usize::MAX);
        let side = 2 * radius + blur.len();
        let most = (radius * radius) as f64;
        let mut disc = Square::from_fn(side, |[y, x]| f64::from(y * y + x * x <= most));
        // Each round blurs the rows and transposes.
        for _ in 0..2 {
            let tap = |row: usize, at: usize| {
                at.checked_sub(blur.len() / 2).filter(|&at| at < side).map_or(0.0, |at| disc.weights[row * side + at])
            };
            let blurred =
                |i: usize| (0..).zip(&blur).map(|(k, &weight)| f64::from(weight) * tap(i % side, i / side + k)).sum();
            disc.weights = (0..side * side).map(blurred).collect();
        }
        disc
    }

    /// The round low-pass filter that ends at `cutoff` radians for each pixel.
    pub fn sinc(side: usize, cutoff: f64) -> Square {
        Square::from_fn(side, |[y, x]| match cutoff * (y * y + x * x).sqrt() {
            0.0 => 0.5,
            phase => libm::j1(phase) / phase,
        })
    }

    pub fn emboss(strength: f64) -> Square {
        let side = strength;
        let corner = 1.0 + strength;
        Square { side: 3, weights: vec![-corner, -side, 0.0, -side, 1.0, side, 0.0, side, corner] }
    }

    /// Its weights then sum to 1.
    pub fn normalized(mut self) -> Square {
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= total);
        self
    }
}
