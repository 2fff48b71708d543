use crate::ops::prelude::*;

/// Normalises each channel by the sample's own mean and `sqrt(unbiased variance + epsilon)`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InstanceNormalize {
    /// Added to the variance, in squared current units.
    #[default(1e-5)]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub epsilon: f64,
}

impl Operator for InstanceNormalize {
    const NAME: &str = "instance normalize";
    const EXAMPLE: &str = "{epsilon: 0.00001}";
    const TOUCHES: Touches = Touches::Values;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.normalize()
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        let epsilon = self.epsilon;
        sample.images_by_statistics(|image, measured, _| {
            image.map_by(measured, false, move |channels| {
                let level = |mean: f64, gain: f64| Level::linear(gain, -mean * gain);
                vec![Map::Levels(
                    channels.iter().map(|of| level(of.mean, 1.0 / (of.variance() + epsilon).sqrt())).collect(),
                )]
            })
        })
    }
}
