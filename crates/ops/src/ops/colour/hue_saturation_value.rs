use crate::ops::prelude::*;

/// Changes the hue, saturation and value of RGB pixels. Greys stay grey.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HueSaturationValue {
    /// A fraction of a turn.
    #[default(Random::Constant(0.0))]
    pub hue: Random,
    /// The change of saturation, which runs from 0 to 1.
    #[default(Random::Constant(0.0))]
    pub saturation: Random,
    /// The change of value, which runs from 0 to 1.
    #[default(Random::Constant(0.0))]
    pub value: Random,
    /// Multiply saturation and value by 1 plus their change, as YOLO does. Otherwise the change is added.
    pub relative: bool,
}

impl HueSaturationValue {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 3] {
        let change = [-1.0, if self.relative { f64::INFINITY } else { 1.0 }];
        [("hue", &self.hue, [-1.0, 1.0]), ("saturation", &self.saturation, change), ("value", &self.value, change)]
    }
}

impl Operator for HueSaturationValue {
    const NAME: &str = "hue saturation value";
    const EXAMPLE: &str = "{hue: [-0.1, 0.1], saturation: [-0.12, 0.12], value: [-0.08, 0.08]}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    const KNOWN_AS: &[&str] = &["hsv"];
    const KEYS_KNOWN_AS: &[(&str, &str)] =
        &[("hue shift limit", "hue"), ("sat shift limit", "saturation"), ("val shift limit", "value")];
    type Draws = Named<3>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.warn_if_one_sided(self.parameters().map(|(key, value, _)| (key, value)));
        step.warn_if_idle(*self == Self::default(), "`hue`, `saturation` or `value`");
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [hue, saturation, value] = draws.values();
        let tones = [saturation, value].map(|change| if self.relative { [1.0 + change, 0.0] } else { [1.0, change] });
        sample.images(|image, field| colour::hue_saturation_value(image, hue, tones, field.black_and_white()))
    }
}
