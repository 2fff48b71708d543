use crate::ops::prelude::*;

/// Replaces colours by their grey: torchvision's for RGB, and the mean for any other channel count.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grayscale {
    /// The channels of the result, all equal. Default: as many as before.
    #[schemars(range(min = 1, max = limits::CHANNELS))]
    pub channels: Option<usize>,
}

impl Operator for Grayscale {
    const NAME: &str = "grayscale";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["to gray", "greyscale"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("num output channels", "channels")];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.update(|field| field.channels = self.channels.unwrap_or(field.channels));
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.map(|field| {
            let weights = if field.channels == 3 {
                colour::GREY.to_vec()
            } else {
                vec![1.0 / field.channels as f64; field.channels]
            };
            Map::Matrix(vec![weights; self.channels.unwrap_or(field.channels)])
        })
    }
}
