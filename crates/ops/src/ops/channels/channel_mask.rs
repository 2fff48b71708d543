use crate::ops::prelude::*;

/// Sets whole channels to zero, without rescaling the rest. Give `mask` or `dropout`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ChannelMask {
    /// For each channel, 1 to keep it or 0 to zero it.
    #[schemars(inner(range(min = 0, max = 1)))]
    pub mask: Option<Vec<u8>>,
    /// Each channel's chance of being zeroed.
    #[schemars(range(min = 0, max = 1))]
    pub dropout: Option<f64>,
}

impl Operator for ChannelMask {
    const NAME: &str = "channel mask";
    const EXAMPLE: &str = "{dropout: 0.25}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["channel dropout"];
    type Draws = Vec<u8>;

    fn check(&self, step: &mut Check) -> Outcome {
        match (&self.mask, self.dropout) {
            (None, None) => Err(Problem::new("`channel mask` has nothing to do", "give `mask` or `dropout`")),
            (Some(_), Some(_)) => {
                Err(Problem::new("`mask` and `dropout` cannot both be set", "remove one, or set it to `null`")
                    .at("dropout"))
            }
            (None, Some(_)) => Ok(()),
            (Some(mask), None) => {
                step.fields().find(|(_, field)| field.channels != mask.len()).map_or(Ok(()), |(name, field)| {
                    let message =
                        format!("`mask` has {} values, but `{name}` has {} channels", mask.len(), field.channels);
                    Err(Problem::new(message, "give a 0 or a 1 for each channel").at("mask"))
                })
            }
        }
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Vec<u8>> {
        Ok(match self.dropout {
            Some(dropout) => (0..sample.channels()).map(|_| u8::from(!sample.rng.chance(dropout))).collect(),
            None => self.mask.clone().unwrap_or_default(),
        })
    }

    fn lower(&self, mask: &Vec<u8>, sample: &mut Lower) -> Outcome {
        sample.map(|field| {
            Map::Levels(mask[..field.channels].iter().map(|&kept| Level::linear(kept.into(), 0.0)).collect())
        })
    }
}
