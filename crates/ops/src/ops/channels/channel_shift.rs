use crate::ops::prelude::*;

/// Adds its own amount to each channel, clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ChannelShift {
    /// Drawn for each channel, as a fraction of the range.
    #[default(Random::Between([-0.08, 0.08]))]
    pub shift: Random,
    /// A factor on each channel's draw: one for all, or one for each.
    #[default(PerChannel::One(1.0))]
    pub weights: PerChannel,
    /// In place of `shift`: one for each channel, as in `[[-0.1, 0], 0, [0, 0.2]]`.
    #[schemars(length(min = 1))]
    pub limits: Option<Vec<Random>>,
}

const SHIFT: Domain = [-1.0, 1.0];

impl Operator for ChannelShift {
    const NAME: &str = "channel shift";
    const EXAMPLE: &str = "{shift: [-0.08, 0.08]}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    const KNOWN_AS: &[&str] = &["rgb shift"];
    type Draws = Vec<f64>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("shift", self.shift.check(SHIFT));
        step.warn_if_one_sided([("shift", &self.shift)]);
        step.per_channel("weights", &self.weights);
        if let Some(limits) = &self.limits {
            step.report("limits", limits.iter().try_for_each(|limit| limit.check(SHIFT)));
            step.per_channel("limits", &PerChannel::Many(vec![0.0; limits.len()]));
            if self.shift != Self::default().shift {
                step.warn_unused("shift", "beside `limits`");
            }
        }
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let shifts = self.limits.as_deref().unwrap_or(std::slice::from_ref(&self.shift));
        Ok((0..sample.channels())
            .map(|channel| shifts[channel % shifts.len()].draw(&mut sample.rng, SHIFT) * self.weights.get(channel))
            .collect())
    }

    fn lower(&self, shifts: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.map(|field| {
            let range = field.black_and_white();
            let level = |shift: &f64| Level { bias: shift * (range[1] - range[0]), ..Level::clamp(range) };
            Map::Levels(shifts[..field.channels].iter().map(level).collect())
        })
    }
}
