use crate::kernels::pixel::reduce::Moments;
use crate::ops::prelude::*;

/// Albumentations' brightness and contrast: a gain on the distance from black, then a shift, clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BrightnessContrast {
    /// The shift, as a fraction of the range, or of the mean with `by mean`.
    #[default(Random::Between([-0.2, 0.2]))]
    pub brightness: Random,
    /// The gain, less 1.
    #[default(Random::Between([-0.2, 0.2]))]
    pub contrast: Random,
    /// `brightness` is a fraction of the image's mean distance from black, so a dark image is shifted less.
    #[serde(rename = "by mean")]
    pub by_mean: bool,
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
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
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
        let map = move |[black, white]: [f64; 2], whole: f64, channels| {
            let bias = brightness * (whole - black) - contrast * black;
            Map::uniform(Level { gain: 1.0 + contrast, bias, low: black, high: white }, channels)
        };
        if !self.by_mean {
            return sample.map(|field| map(field.black_and_white(), field.black_and_white()[1], field.channels));
        }
        sample.images_by_statistics(|image, measured, field| {
            let range = field.black_and_white();
            image.map_by(measured, true, move |of| vec![map(range, Moments::joined(of).mean, of.len())])
        })
    }
}
