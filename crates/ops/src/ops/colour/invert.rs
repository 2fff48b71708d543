use crate::ops::prelude::*;

/// Swaps black and white.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Invert {}

impl Operator for Invert {
    const NAME: &str = "invert";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
    const KNOWN_AS: &[&str] = &["invert img"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.needs_range()
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.map(|field| Map::uniform(Level::linear(-1.0, field.black_and_white().iter().sum()), field.channels))
    }
}
