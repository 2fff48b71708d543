use crate::ops::prelude::*;

/// The mean of a square, with mirrored borders.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BoxBlur {
    /// The square's side in pixels. A range gives its odd numbers.
    #[default(Random::Between([3.0, 7.0]))]
    #[schemars(extend("rounding" = "odd"))]
    pub size: Random,
}

impl Operator for BoxBlur {
    const NAME: &str = "box blur";
    const EXAMPLE: &str = "{size: [3, 7]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["blur", "average blur"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("blur limit", "size"), ("kernel size", "size")];
    type Draws = usize;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("size", self.size.check_odd(KERNEL_SIDE));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.size.draw_odd(&mut sample.rng, KERNEL_SIDE))
    }

    fn lower(&self, &size: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, _| image.blur(&vec![1.0 / size as f32; size]))
    }
}
