use crate::ops::prelude::*;

/// Multiplies values by evenly drawn factors. Nothing is clamped.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MultiplicativeNoise {
    /// The lowest and the highest factor.
    #[default([0.9, 1.1])]
    pub factor: [f64; 2],
    /// `false` gives all channels the same factor.
    #[default(true)]
    #[serde(rename = "per channel")]
    pub per_channel: bool,
    /// `false` gives all pixels the same factor.
    #[default(true)]
    #[serde(rename = "per pixel")]
    pub per_pixel: bool,
}

impl Operator for MultiplicativeNoise {
    const NAME: &str = "multiplicative noise";
    const EXAMPLE: &str = "{factor: [0.9, 1.1]}";
    const TOUCHES: Touches = Touches::Values;
    type Draws = Vec<f64>;

    fn check(&self, _: &mut Check) -> Outcome {
        check_order(self.factor).map_err(|problem| problem.at("factor"))
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let channels = if self.per_channel { sample.channels() } else { 1 };
        let count = if self.per_pixel { 0 } else { channels };
        Ok((0..count).map(|_| sample.rng.between(self.factor[0], self.factor[1])).collect())
    }

    fn lower(&self, factors: &Self::Draws, sample: &mut Lower) -> Outcome {
        if !self.per_pixel {
            let levels = factors.iter().cycle().map(|&factor| Level::linear(factor, 0.0));
            return sample.map(|field| Map::Levels(levels.clone().take(field.channels).collect()));
        }
        let spread = Level::linear(self.factor[1] - self.factor[0], self.factor[0]);
        let mut rng = sample.keys.own.generator();
        sample.images(|image, _| {
            let noise = image.noise_like(rng.bits(), false, self.per_channel);
            image.times(&noise.map(Map::uniform(spread, image.channels())))
        })
    }
}
