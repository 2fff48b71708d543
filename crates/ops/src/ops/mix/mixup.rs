pub use super::mixing::Partner;
use super::mixing::{check_alpha, check_mixing, draw_share, mix, pair};
use crate::ops::prelude::*;
use crate::plan::field::annotations::Change;
use crate::plan::field::mix::append;

/// Blends each sample with the one before it in the batch, in one drawn share. Labels become rows of class
/// weights, and the boxes of both samples are kept.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Mixup {
    /// The share is drawn from Beta(alpha, alpha). 0 mixes nothing.
    #[default(1.0)]
    #[schemars(range(min = 0))]
    pub alpha: f64,
    /// The sample that it is mixed with.
    pub partner: Partner,
}

impl Operator for Mixup {
    const NAME: &str = "mixup";
    const EXAMPLE: &str = "{alpha: 0.8}";
    const TOUCHES: Touches = Touches::Everything;
    const WAY_BACK: WayBack = WayBack::None;
    type Draws = f64;

    fn reads_batch(&self) -> bool {
        true
    }

    fn check(&self, step: &mut Check) -> Outcome {
        check_alpha(step, self.alpha);
        step.makes(Self::NAME, Change::Mix);
        check_mixing(step, |field| field.kind != Kind::Mask || field.of.is_some())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(draw_share(sample, self.alpha))
    }

    fn lower(&self, &share: &Self::Draws, sample: &mut Lower) -> Outcome {
        let places = pair(sample, self.partner)?;
        mix(sample, &places, &[share, 1.0 - share], |values| {
            let mut mixed = values[0].clone();
            match (&mut mixed, values[1]) {
                _ if places[0] == places[1] || self.alpha == 0.0 => {}
                (Value::Raster(own), Value::Raster(other)) => {
                    own.image = Image::sum([(share, &own.image), (1.0 - share, &other.image)])
                }
                (own, other) => append(own, other)?,
            }
            Ok(Some(mixed))
        })
    }
}
