use super::painting::{Blend, check_colour, softened, tint};
use crate::ops::prelude::*;

/// Fog in drifting clouds. A pixel keeps `exp(-depth)` of itself, and takes the rest from the fog's colour.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Fog {
    /// The optical depth, on average. At 0.7, half of the scene shows.
    #[default(Random::Between([0.2, 1.0]))]
    pub density: Random,
    /// The depth runs from `1 - variation` to `1 + variation` times `density`. 0 is an even haze.
    #[default(Random::Constant(0.8))]
    pub variation: Random,
    /// In fractions of the range: one value, or one for each channel.
    #[default(PerChannel::One(0.9))]
    pub color: PerChannel,
    /// The σ of a blur of the whole scene, as a fraction of the shorter side.
    #[default(Random::Constant(0.0))]
    pub blur: Random,
}

const ROUGHNESS: f64 = 0.5;

impl Fog {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 3] {
        [
            ("density", &self.density, NOT_NEGATIVE),
            ("variation", &self.variation, UNIT),
            ("blur", &self.blur, [0.0, 0.1]),
        ]
    }
}

/// From clouds to the fog's opacity, by the depths at 0 and at 1.
#[derive(Clone, Copy)]
struct Opacity([f32; 2]);

impl Formula<1, 1> for Opacity {
    const NAME: &str = "opacity";

    #[inline(always)]
    fn at<N: Number>(&self, [cloud]: [N; 1]) -> [N; 1] {
        [N::of(1.0) - cloud.scaled(self.0[1] - self.0[0], self.0[0]).decay()]
    }
}

impl Operator for Fog {
    const NAME: &str = "fog";
    const EXAMPLE: &str = "{density: [0.2, 1]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["haze", "clouds"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("fog coef range", "density")];
    type Draws = Named<3>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        check_colour(step, &self.color)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [density, variation, blur] = draws.values();
        let mut rng = sample.keys.own.generator();
        let opacity = Opacity([-variation, variation].map(|change| (density * (1.0 + change)).min(1e6) as f32));
        let clouds = Image::clouds(sample.canvas, ROUGHNESS, || rng.bits());
        sample.images(|image, field| {
            let layer = clouds.resize(image.size(), Interpolation::Bilinear, true).map(Map::formula(opacity));
            let scene = softened(image, blur * image.shape.height.min(image.shape.width) as f64);
            tint(&scene, field, &layer, &self.color, 1.0, Blend::Cover)
        })
    }
}
