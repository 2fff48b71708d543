use crate::ops::prelude::*;

/// Albumentations' brightness and contrast: a gain on the distance from black, then a shift, clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BrightnessContrast {
    /// The shift, as a fraction of the range.
    #[default(Random::Between([-0.2, 0.2]))]
    pub brightness: Random,
    /// The gain, less 1.
    #[default(Random::Between([-0.2, 0.2]))]
    pub contrast: Random,
}

impl BrightnessContrast {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("brightness", &self.brightness, [-1.0, 1.0]), ("contrast", &self.contrast, [-1.0, f64::INFINITY])]
    }
}

impl Operator for BrightnessContrast {
    const NAME: &str = "brightness contrast";
    const EXAMPLE: &str = "{brightness: [-0.2, 0.2], contrast: [-0.2, 0.2]}";
    const TOUCHES: Touches = Touches::Values;
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.warn_if_one_sided(self.parameters().map(|(key, value, _)| (key, value)));
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [brightness, contrast] = draws.values();
        sample.map(|field| {
            let [black, white] = field.black_and_white();
            let bias = brightness * (white - black) - contrast * black;
            Map::uniform(Level { gain: 1.0 + contrast, bias, low: black, high: white }, field.channels)
        })
    }
}
