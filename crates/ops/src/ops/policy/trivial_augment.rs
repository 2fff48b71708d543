use super::changes::{Change, FullAmounts, Warping, check_policy, draw_change};
use crate::ops::prelude::*;

/// torchvision's wide TrivialAugment: one of fourteen changes, at one of 31 strengths.
/// Masks and boxes follow its geometry.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TrivialAugment {
    /// For images. The default is torchvision's.
    #[default(Interpolation::Nearest)]
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// The outside of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const WIDE: FullAmounts =
    FullAmounts { shear: 0.99, translate: [32.0; 2], degrees: 135.0, factor: 0.99, bits: [8.0, 2.0] };

impl Operator for TrivialAugment {
    const NAME: &str = "trivial augment";
    const EXAMPLE: &str = "{interpolation: bilinear}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = (Change, f64);

    fn check(&self, step: &mut Check) -> Outcome {
        check_policy(step, &self.fill)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let strength = sample.rng.integer(0, 30) as f64 / 30.0;
        Ok(draw_change(&mut sample.rng, strength, &WIDE))
    }

    fn lower(&self, change: &Self::Draws, sample: &mut Lower) -> Outcome {
        Warping { interpolation: self.interpolation, is_drawn: false, fill: &self.fill }.apply(sample, &[*change])
    }
}
