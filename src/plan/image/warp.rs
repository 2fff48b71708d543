//! Geometry that bends the grid: each output pixel reads the source at its own place.

use crate::kernels::sample::warp::{Lattice, Mapping};
use std::sync::Arc;

pub use crate::kernels::sample::warp::Border;

/// A 3×3 matrix on `(x, y, 1)`, row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix(pub [[f64; 3]; 3]);

impl Matrix {
    pub fn linear([[a, b], [c, d]]: [[f64; 2]; 2]) -> Matrix {
        Matrix([[a, b, 0.0], [c, d, 0.0], [0.0, 0.0, 1.0]])
    }

    pub fn shift([x, y]: [f64; 2]) -> Matrix {
        Matrix([[1.0, 0.0, x], [0.0, 1.0, y], [0.0, 0.0, 1.0]])
    }

    /// torchvision's: a clockwise turn of a shear along y, then x. Angles are in degrees.
    pub fn turn_and_shear(angle: f64, shear: [f64; 2], scale: f64) -> Matrix {
        let (turn, slant, tilt) = (angle.to_radians(), libm::tan(shear[0].to_radians()), shear[1].to_radians());
        // Quarter turns must be exact, or they would blur.
        let exact = |value: f64| if value.abs() < 1e-15 { 0.0 } else { value };
        let [a, c] = [libm::cos(turn - tilt), libm::sin(turn - tilt)].map(|value| exact(value) / libm::cos(tilt));
        let (b, d) = (-a * slant - exact(libm::sin(turn)), -c * slant + exact(libm::cos(turn)));
        Matrix::linear([[a * scale, b * scale], [c * scale, d * scale]])
    }

    /// Takes the centre of one `[height, width]` to the centre of the other.
    pub fn between_centres(self, from: [usize; 2], to: [usize; 2]) -> Matrix {
        let centre = |[height, width]: [usize; 2], sign: f64| {
            Matrix::shift([width, height].map(|side| sign * side as f64 / 2.0))
        };
        centre(from, -1.0).then(self).then(centre(to, 1.0))
    }

    /// Takes the corners of `[height, width]` to these, clockwise from the upper left.
    pub fn onto_corners([height, width]: [usize; 2], [p0, p1, p2, p3]: [[f64; 2]; 4]) -> Matrix {
        let cross = |a: [f64; 2], b: [f64; 2]| a[0] * b[1] - a[1] * b[0];
        let [right, down, skew] = [
            [0, 1].map(|i| p1[i] - p2[i]),
            [0, 1].map(|i| p3[i] - p2[i]),
            [0, 1].map(|i| p0[i] - p1[i] + p2[i] - p3[i]),
        ];
        let (g, h) = (cross(skew, down) / cross(right, down), cross(right, skew) / cross(right, down));
        let row = |i: usize| [p1[i] * (1.0 + g) - p0[i], p3[i] * (1.0 + h) - p0[i], p0[i]];
        Matrix::linear([[1.0 / width as f64, 0.0], [0.0, 1.0 / height as f64]]).then(Matrix([
            row(0),
            row(1),
            [g, h, 1.0],
        ]))
    }

    pub fn then(self, next: Matrix) -> Matrix {
        Matrix(next.0.map(|row| [0, 1, 2].map(|column| (0..3).map(|k| row[k] * self.0[k][column]).sum())))
    }

    pub fn inverse(self) -> Matrix {
        let m = self.0;
        let minor = |r: usize, c: usize| {
            m[(r + 1) % 3][(c + 1) % 3] * m[(r + 2) % 3][(c + 2) % 3]
                - m[(r + 1) % 3][(c + 2) % 3] * m[(r + 2) % 3][(c + 1) % 3]
        };
        let determinant: f64 = (0..3).map(|column| m[0][column] * minor(0, column)).sum();
        Matrix([0, 1, 2].map(|row| [0, 1, 2].map(|column| minor(column, row) / determinant)))
    }

    pub fn apply(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [x, y, w] = self.0.map(|[a, b, c]| a * x + b * y + c);
        [x / w, y / w]
    }
}

/// From the result back to the source, in continuous coordinates of the coarse grid.
#[derive(Clone)]
pub struct Deformation(pub Arc<Mapping>);

impl Deformation {
    /// `forward` takes the source to the result.
    pub fn projective(forward: Matrix) -> Deformation {
        Deformation(Arc::new(Mapping::Projective(forward.inverse().0)))
    }

    /// A lens: a point at `r` from the centre, in units of the sides, reads at `r (1 + k r² + k r⁴)`.
    pub fn radial(k: f64, [height, width]: [usize; 2]) -> Deformation {
        Deformation(Arc::new(Mapping::Radial { k, sides: [width as f64, height as f64] }))
    }

    pub fn lattice(lattice: Lattice) -> Deformation {
        Deformation(Arc::new(Mapping::Lattice(lattice)))
    }

    pub fn keeps_lines(&self) -> bool {
        matches!(*self.0, Mapping::Projective(_))
    }

    fn source(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        match &*self.0 {
            Mapping::Projective(back) => Matrix(*back).apply([x, y]),
            Mapping::Radial { k, sides } => {
                let [u, v] = [x / sides[0] - 0.5, y / sides[1] - 0.5];
                let gain = 1.0 + k * (u * u + v * v) * (1.0 + u * u + v * v);
                [(u * gain + 0.5) * sides[0], (v * gain + 0.5) * sides[1]]
            }
            Mapping::Lattice(lattice) => {
                let ((row, down), (column, across)) = (lattice.cell(0, y), lattice.cell(1, x));
                let node =
                    |plane: &[f32], dy: usize, dx: usize| f64::from(plane[(row + dy) * lattice.nodes[1] + column + dx]);
                let line = |plane: &[f32], dy: usize| node(plane, dy, 0) * (1.0 - across) + node(plane, dy, 1) * across;
                let [dx, dy] =
                    lattice.shifts.each_ref().map(|plane| line(plane, 0) * (1.0 - down) + line(plane, 1) * down);
                [x + dx, y + dy]
            }
        }
    }

    /// Whether the result, at `at`, has the source's point `wanted`.
    pub fn shows(&self, at: [f64; 2], wanted: [f64; 2]) -> bool {
        self.source(at).iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.1)
    }

    /// Where a point of the source appears. If the picture folds over itself, it is one of those places.
    pub fn point(&self, wanted: [f64; 2]) -> [f64; 2] {
        if let Mapping::Projective(back) = &*self.0 {
            return Matrix(*back).inverse().apply(wanted);
        }
        let miss = |at: [f64; 2]| [0, 1].map(|axis| self.source(at)[axis] - wanted[axis]);
        let size = |[x, y]: [f64; 2]| x.abs() + y.abs();
        // Newton's method, with steps that are halved until they help.
        let mut at = wanted;
        for _ in 0..40 {
            let error = miss(at);
            let [[a, c], [b, d]] = [[1e-3, 0.0], [0.0, 1e-3]]
                .map(|[dx, dy]| [0, 1].map(|axis| (miss([at[0] + dx, at[1] + dy])[axis] - error[axis]) * 1e3));
            let newton =
                [d * error[0] - b * error[1], a * error[1] - c * error[0]].map(|value| value / (a * d - b * c));
            let tries = [newton, error].into_iter().flat_map(|step| {
                (0..8).map(move |halvings| [0, 1].map(|axis| at[axis] - step[axis] / f64::from(1 << halvings)))
            });
            match tries.into_iter().find(|&next| size(error) > 1e-6 && size(miss(next)) < size(error)) {
                Some(next) => at = next,
                None => break,
            }
        }
        at
    }
}

#[derive(Clone)]
pub struct Warp {
    pub deformation: Deformation,
    /// Otherwise bilinear.
    pub nearest: bool,
    pub border: Border,
    /// One value, or one for each channel.
    pub fill: Vec<f32>,
    /// The image's pixels for each pixel of the coarse grid.
    pub scale: usize,
}
