use crate::ops::prelude::*;

/// Raises values, as fractions of the range, to a power.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Gamma {
    /// The power. Above 1 darkens.
    #[default(Random::Between([0.8, 1.2]))]
    pub gamma: Random,
    /// Raises the distance from white instead, so that above 1 brightens.
    pub invert: bool,
}

impl Operator for Gamma {
    const NAME: &str = "gamma";
    const EXAMPLE: &str = "{gamma: [0.8, 1.2]}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("gamma", self.gamma.check(POSITIVE));
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.gamma.draw(&mut sample.rng, POSITIVE))
    }

    fn lower(&self, power: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| {
            let [black, white] = field.black_and_white();
            let ends = if self.invert { [white, black] } else { [black, white] };
            let raised = colour::rescale(image, ends, UNIT).map(Map::Curve(Curve::Power(*power)));
            colour::rescale(&colour::clamp(&raised, UNIT), UNIT, ends)
        })
    }
}
