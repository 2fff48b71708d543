use crate::ops::prelude::*;

/// Keeps some channels, in a given order.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["channels"]))]
#[non_exhaustive]
pub struct SelectChannels {
    /// Counted from 0. One may occur several times.
    #[schemars(length(min = 1, max = limits::CHANNELS))]
    pub channels: Vec<usize>,
}

impl Operator for SelectChannels {
    const NAME: &str = "select channels";
    const EXAMPLE: &str = "{channels: [2, 1, 0]}";
    const TOUCHES: Touches = Touches::Values;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        let highest = self.channels.iter().copied().max().unwrap_or(0);
        if let Some((name, field)) = step.fields().find(|(_, field)| highest >= field.channels) {
            let fix = format!("count from 0 to {}", field.channels - 1);
            return Err(Problem::new(format!("`{name}` has no channel {highest}"), fix).at("channels").inferred());
        }
        step.update(|field| field.channels = self.channels.len());
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.map(|field| Map::picking(self.channels.iter().copied(), field.channels))
    }
}
