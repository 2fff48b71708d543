use crate::array::Shape;
use crate::ops::prelude::*;

/// Adds noise, which by default is normal. Nothing is clamped: follow it with `clip` to stay in the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["std"]))]
#[non_exhaustive]
pub struct GaussianNoise {
    /// The noise's deviation, in the image's current units. `[x, x]` says that an unlikely one is meant.
    #[default(Random::Constant(0.0))]
    pub std: Random,
    /// The noise's mean, in the image's current units.
    #[default(Random::Constant(0.0))]
    pub mean: Random,
    /// `false` gives all the channels of a pixel the same noise.
    #[default(true)]
    #[serde(rename = "per channel")]
    pub per_channel: bool,
    /// The noise's shape. Each has the deviation `std`.
    pub distribution: NoiseDistribution,
    /// Below 1, the noise is drawn at this fraction of the image's sides and enlarged, so it is coarser and weaker.
    #[default(1.0)]
    #[schemars(range(min = 0, max = 1))]
    pub resolution: f64,
}

/// Shapes of additive noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NoiseDistribution {
    /// The bell curve.
    #[default]
    Normal,
    /// Even, within `±√3 * std`.
    Uniform,
    /// With a sharp peak and long tails. Its scale is `std / √2`.
    Laplace,
}

/// From even noise in 0..1 to Laplace's, with a deviation of 1.
#[derive(Clone, Copy)]
struct LaplaceQuantile;

impl Formula<1, 1> for LaplaceQuantile {
    const NAME: &str = "Laplace";

    #[inline(always)]
    fn at<N: Number>(&self, [even]: [N; 1]) -> [N; 1] {
        let tail = even.least(N::of(1.0) - even) * N::of(2.0);
        let low = tail.logarithm() * N::of(std::f32::consts::LN_2 * std::f32::consts::FRAC_1_SQRT_2);
        [even.below(N::of(0.5), low, N::of(0.0) - low)]
    }
}

impl GaussianNoise {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("std", &self.std, NOT_NEGATIVE), ("mean", &self.mean, ANY)]
    }

    /// With a mean of 0 and, until it is enlarged, a deviation of 1.
    fn noise(&self, image: &Image, seed: u64) -> Image {
        let size = image.size().map(|side| ((side as f64 * self.resolution) as usize).max(1));
        let channels = if self.per_channel { image.channels() } else { 1 };
        let drawn = Image::noise(Shape::new(size, channels), seed, self.distribution == NoiseDistribution::Normal);
        let shaped = match self.distribution {
            NoiseDistribution::Normal => drawn,
            NoiseDistribution::Uniform => colour::rescale(&drawn, UNIT, [-3f64.sqrt(), 3f64.sqrt()]),
            NoiseDistribution::Laplace => drawn.map(Map::formulas(vec![LaplaceQuantile; channels])),
        };
        let noise = shaped.resize(image.size(), Interpolation::Bilinear, false);
        if self.per_channel { noise } else { noise.map(Map::picking(std::iter::repeat_n(0, image.channels()), 1)) }
    }
}

impl Operator for GaussianNoise {
    const NAME: &str = "gaussian noise";
    const EXAMPLE: &str = "{std: [3, 12]}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["gauss noise", "additive noise", "uniform noise", "laplace noise"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("sigma", "std"), ("var limit", "std"), ("std range", "std")];
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.amount("std", &self.std);
        step.amount("mean", &self.mean);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [std, mean] = draws.values();
        let mut rng = sample.keys.own.generator();
        sample.images(|image, _| {
            let noisy = Image::sum([(1.0, image), (std, &self.noise(image, rng.bits()))]);
            if mean == 0.0 { noisy } else { noisy.map(Map::uniform(Level::linear(1.0, mean), image.channels())) }
        })
    }
}
