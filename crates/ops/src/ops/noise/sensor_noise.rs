use crate::ops::prelude::*;

/// A camera's noise: normal, with variance `shot * value + read²`, all in fractions of the range. Nothing is clamped.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SensorNoise {
    /// The variance at white that comes from counting photons: 1 over their number there.
    #[default(Random::Between([0.0005, 0.01]))]
    pub shot: Random,
    /// The deviation at black.
    #[default(Random::Between([0.0, 0.02]))]
    pub read: Random,
}

impl SensorNoise {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("shot", &self.shot, UNIT), ("read", &self.read, UNIT)]
    }
}

impl Operator for SensorNoise {
    const NAME: &str = "sensor noise";
    const EXAMPLE: &str = "{shot: [0.0005, 0.01], read: [0.005, 0.02]}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["shot noise", "poisson noise"];
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [shot, read] = draws.values();
        let mut rng = sample.keys.own.generator();
        sample.images(|image, field| {
            let [black, white] = field.black_and_white();
            let variance = Level {
                low: read * read,
                ..Level::linear(shot / (white - black), read * read - shot * black / (white - black))
            };
            let deviation = image.map(Map::uniform(variance, image.channels())).map(Map::Curve(Curve::Power(0.5)));
            Image::sum([(1.0, image), (white - black, &deviation.times(&image.noise_like(rng.bits(), true, true)))])
        })
    }
}
