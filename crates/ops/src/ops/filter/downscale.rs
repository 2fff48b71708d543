use crate::ops::prelude::*;

/// Loses detail: shrinks the image, and resizes it back.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Downscale {
    /// A factor on both sides, up to 1.
    #[default(Random::Between([0.25, 0.75]))]
    pub scale: Random,
    /// For both resizes.
    pub interpolation: Interpolation,
    /// For shrinking alone, in place of `interpolation`. `nearest` drops pixels, as a coarser scan does.
    #[serde(rename = "down interpolation")]
    pub down_interpolation: Option<Interpolation>,
    /// Widens the filter when shrinking.
    #[default(true)]
    pub antialias: bool,
}

impl Operator for Downscale {
    const NAME: &str = "downscale";
    const EXAMPLE: &str = "{scale: [0.25, 0.75]}";
    const TOUCHES: Touches = Touches::Images;
    const VALUE_KEYS: &[&str] = CHANNEL_KEYS;
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("scale", self.scale.check(UNIT));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.scale.draw(&mut sample.rng, UNIT))
    }

    fn lower(&self, scale: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, _| {
            let small = image.size().map(|side| ((side as f64 * scale).round() as usize).max(1));
            let shrunk = image.resize(small, self.down_interpolation.unwrap_or(self.interpolation), self.antialias);
            shrunk.resize(image.size(), self.interpolation, self.antialias)
        })
    }
}
