use crate::ops::prelude::*;

/// Stretches each channel so that its lowest value is black and its highest is white. A flat channel stays.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AutoContrast {}

impl Operator for AutoContrast {
    const NAME: &str = "auto contrast";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Values;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.needs_range()
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images_by_statistics(|image, measured, field| {
            colour::auto_contrast(image, measured, field.black_and_white())
        })
    }
}
