use crate::kernels::pixel::reduce::Moments;
use crate::ops::prelude::*;

/// Normalises each channel by the sample's own mean and `sqrt(unbiased variance + epsilon)`, or by its extremes.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InstanceNormalize {
    /// Added to the variance, in squared current units. With `min max`, values that span no more than this become 0.
    #[default(1e-5)]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub epsilon: f64,
    /// Which statistics are used.
    pub method: NormalizeMethod,
    /// `false` takes the statistics of all channels together, which keeps their balance.
    #[default(true)]
    #[serde(rename = "per channel")]
    pub per_channel: bool,
}

/// The statistics by which a sample is normalised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NormalizeMethod {
    /// A mean of 0 and a deviation of 1. The result has no range.
    #[default]
    Standard,
    /// The lowest value becomes 0 and the highest 1. The result has that range, even if the image had none.
    #[serde(rename = "min max")]
    MinMax,
}

impl Operator for InstanceNormalize {
    const NAME: &str = "instance normalize";
    const EXAMPLE: &str = "{epsilon: 0.00001}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["min max normalize", "min max"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.normalize()?;
        if self.method == NormalizeMethod::MinMax {
            step.update(|field| {
                field.range = Some(UNIT);
                field.normalized = false;
            });
        }
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        let Self { epsilon, method, per_channel } = *self;
        let level = move |of: &Moments| {
            let (zero, gain) = match method {
                NormalizeMethod::Standard => (of.mean, 1.0 / (of.variance() + epsilon).sqrt()),
                NormalizeMethod::MinMax if of.max - of.min <= epsilon => (0.0, 0.0),
                NormalizeMethod::MinMax => (of.min, 1.0 / (of.max - of.min)),
            };
            let [low, high] = if method == NormalizeMethod::MinMax { UNIT } else { ANY };
            Level { gain, bias: -zero * gain, low, high }
        };
        sample.images_by_statistics(|image, measured, _| {
            image.map_by(measured, false, move |channels| {
                let all = Moments::joined(channels);
                vec![Map::Levels(channels.iter().map(|own| level(if per_channel { own } else { &all })).collect())]
            })
        })
    }
}
