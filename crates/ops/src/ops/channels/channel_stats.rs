use crate::kernels::pixel::reduce::Moments;
use crate::ops::prelude::*;

/// Adds the float32 fields `mean` and `std`, each `[C]`: the sample's own mean and `sqrt(unbiased variance + epsilon)`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ChannelStats {
    /// Added to the variance, in squared current units.
    #[default(1e-5)]
    #[schemars(range(min = 0))]
    pub epsilon: f64,
}

impl Operator for ChannelStats {
    const NAME: &str = "channel stats";
    const EXAMPLE: &str = "{epsilon: 0.00001}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Whole;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        let statistic = FieldType::new(Kind::Statistics, DType::F32, step.only_field()?.1.channels);
        step.add("mean", statistic.clone())?;
        step.add("std", statistic)
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        let image = sample.only_image()?.1;
        let epsilon = self.epsilon;
        let zero = Image::filled([1, 1], vec![0.0; image.channels()], DType::F32);
        type Statistic = fn(&Moments, f64) -> f64;
        let statistics: [(_, Statistic); 2] =
            [("mean", |of, _| of.mean), ("std", |of, epsilon| (of.variance() + epsilon).sqrt())];
        for (name, statistic) in statistics {
            let constant = move |of: &Moments| if of.count > 0.0 { statistic(of, epsilon) } else { f64::NAN };
            let level = move |of: &Moments| Level::linear(1.0, constant(of));
            let constants = move |channels: &[Moments]| vec![Map::Levels(channels.iter().map(level).collect())];
            sample.fields.set(name, Value::Values(zero.map_by(&image, false, constants)));
        }
        Ok(())
    }
}
