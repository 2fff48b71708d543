use crate::ops::prelude::*;

/// Adds normal noise. Nothing is clamped: follow it with `clip` to stay in the range.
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
}

impl GaussianNoise {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("std", &self.std, NOT_NEGATIVE), ("mean", &self.mean, ANY)]
    }
}

impl Operator for GaussianNoise {
    const NAME: &str = "gaussian noise";
    const EXAMPLE: &str = "{std: [3, 12]}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["gauss noise"];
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
        let ([std, mean], mut rng) = (draws.values(), sample.keys.own.generator());
        sample.images(|image, _| {
            let noisy = Image::sum([(1.0, image), (std, &image.noise_like(rng.bits(), true, self.per_channel))]);
            if mean == 0.0 { noisy } else { noisy.map(Map::uniform(Level::linear(1.0, mean), image.channels())) }
        })
    }
}
