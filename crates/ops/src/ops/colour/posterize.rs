use crate::ops::prelude::*;

/// Rounds to 256 levels, and keeps their highest bits.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Posterize {
    /// The bits that are kept, from 0 to 8.
    #[default(Random::Constant(4.0))]
    #[schemars(extend("rounding" = "whole"))]
    pub bits: Random,
}

const BITS: Domain = [0.0, 8.0];

impl Operator for Posterize {
    const NAME: &str = "posterize";
    const EXAMPLE: &str = "{bits: [3, 6]}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
    type Draws = usize;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("bits", self.bits.check_whole(BITS));
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.bits.draw_whole(&mut sample.rng, BITS))
    }

    fn lower(&self, bits: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| colour::posterize(image, *bits, field.black_and_white()))
    }
}
