use crate::ops::prelude::*;

/// Rounds to 256 levels, and flattens each channel's histogram, as torchvision and Pillow do.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Equalize {}

impl Operator for Equalize {
    const NAME: &str = "equalize";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Whole;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.needs_range()
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| colour::equalize(image, field.black_and_white()))
    }
}
