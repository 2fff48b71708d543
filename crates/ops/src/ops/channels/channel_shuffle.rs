use crate::ops::prelude::*;

/// Puts the channels in random order.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ChannelShuffle {}

impl Operator for ChannelShuffle {
    const NAME: &str = "channel shuffle";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Values;
    type Draws = Vec<usize>;

    fn check(&self, _: &mut Check) -> Outcome {
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.rng.permutation(sample.channels()))
    }

    fn lower(&self, order: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.map(|field| {
            Map::picking(order.iter().copied().filter(|&channel| channel < field.channels), field.channels)
        })
    }
}
