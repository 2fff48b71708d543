use crate::ops::prelude::*;

/// torchvision's sharpness: stretches each pixel around the mean of its neighbours, clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sharpen {
    /// 1 changes nothing; more sharpens, and less smooths.
    #[default(Random::Constant(2.0))]
    pub factor: Random,
}

impl Operator for Sharpen {
    const NAME: &str = "sharpen";
    const EXAMPLE: &str = "{factor: [1, 3]}";
    const TOUCHES: Touches = Touches::Images;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    const KNOWN_AS: &[&str] = &["adjust sharpness", "sharpness"];
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("factor", self.factor.check(NOT_NEGATIVE));
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.factor.draw(&mut sample.rng, NOT_NEGATIVE))
    }

    fn lower(&self, factor: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| colour::sharpness(image, *factor, field.black_and_white()))
    }
}
