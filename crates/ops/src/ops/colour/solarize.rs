use crate::ops::prelude::*;

/// Rounds to 256 levels, and inverts those from a threshold up.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Solarize {
    /// A fraction of the range.
    #[default(Random::Constant(0.5))]
    pub threshold: Random,
}

impl Operator for Solarize {
    const NAME: &str = "solarize";
    const EXAMPLE: &str = "{threshold: 0.5}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("threshold", self.threshold.check(UNIT));
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.threshold.draw(&mut sample.rng, UNIT))
    }

    fn lower(&self, threshold: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| colour::solarize(image, *threshold, field.black_and_white()))
    }
}
