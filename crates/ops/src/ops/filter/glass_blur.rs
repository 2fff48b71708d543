use crate::graph::random::scramble;
use crate::ops::prelude::*;
use crate::plan::image::filter::gaussian;

/// Frosted glass: a Gaussian blur, then each pixel takes the value of a random neighbour, then the blur again.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GlassBlur {
    /// The σ of both blurs, in pixels.
    #[default(Random::Constant(0.7))]
    pub sigma: Random,
    /// The farthest that a neighbour lies along each axis, in whole pixels. At the borders the edge repeats.
    #[default(Random::Constant(4.0))]
    #[schemars(extend("rounding" = "whole"))]
    pub distance: Random,
    /// How many times the pixels are scattered.
    #[default(2)]
    #[schemars(range(min = 1, max = 64))]
    pub rounds: usize,
}

const DISTANCE: Domain = [0.0, 1024.0];

/// For pixels of `len` bytes. A neighbour is fixed by the round's seed and the place, so rounds need no image between.
#[inline(always)]
fn scatter(seeds: &[u64], distance: usize, [height, width]: [usize; 2], len: usize, input: &[u8], out: &mut [u8]) {
    let moved = |at: usize, bits: u32, side: usize| {
        let step = (u64::from(bits) * (2 * distance as u64 + 1)) >> 32;
        (at + step as usize).saturating_sub(distance).min(side - 1)
    };
    for (y, row) in out.chunks_exact_mut(width * len).enumerate() {
        for (x, pixel) in row.chunks_exact_mut(len).enumerate() {
            let [y, x] = seeds.iter().fold([y, x], |[y, x], seed| {
                let bits = scramble(seed ^ ((y as u64) << 32 | x as u64));
                [moved(y, (bits >> 32) as u32, height), moved(x, bits as u32, width)]
            });
            pixel.copy_from_slice(&input[(y * width + x) * len..][..len]);
        }
    }
}

impl Operator for GlassBlur {
    const NAME: &str = "glass blur";
    const EXAMPLE: &str = "{sigma: 0.7, distance: [1, 4]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("max delta", "distance"), ("iterations", "rounds")];
    type Draws = NamedPair<f64, usize>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("sigma", self.sigma.check(SIGMA));
        step.report("distance", self.distance.check_whole(DISTANCE));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let sigma = self.sigma.draw(&mut sample.rng, SIGMA);
        Ok(NamedPair(["sigma", "distance"], sigma, self.distance.draw_whole(&mut sample.rng, DISTANCE)))
    }

    fn lower(&self, &NamedPair(_, sigma, distance): &Self::Draws, sample: &mut Lower) -> Outcome {
        let kernel = gaussian(sigma, usize::MAX);
        let mut rng = sample.keys.own.part(1).generator();
        let seeds: Arc<[u64]> = (0..self.rounds).map(|_| rng.bits()).collect();
        sample.images(|image, _| {
            let blurred = image.blur(&kernel);
            let size = image.size();
            let seeds = seeds.clone();
            let len = blurred.channels() * blurred.dtype.size();
            let scattered = blurred.opaque(size, blurred.dtype, move |_, input, out| match len {
                4 => scatter(&seeds, distance, size, 4, input, out),
                12 => scatter(&seeds, distance, size, 12, input, out),
                _ => scatter(&seeds, distance, size, len, input, out),
            });
            scattered.blur(&kernel)
        })
    }
}
