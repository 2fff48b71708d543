use crate::ops::prelude::*;
use crate::plan::Stencil;

/// Replaces the image by its unnormalised 3×3 Sobel, as `(dy, dx)` for each channel, with mirrored borders.
/// The result is float32 and has no range. Put it inside `views` to keep the image too.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sobel {
    /// Give each channel's `sqrt(dy² + dx²)` in place of the pair.
    pub magnitude: bool,
}

impl Operator for Sobel {
    const NAME: &str = "sobel";
    const EXAMPLE: &str = "{magnitude: false}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Refused;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        let factor = if self.magnitude { 1 } else { 2 };
        if step.fields().any(|(_, field)| field.channels * factor > limits::CHANNELS) {
            let message = format!("the result is past the limit of {} channels", limits::CHANNELS);
            return Err(Problem::new(message, "select fewer channels first"));
        }
        step.update(|field| {
            field.channels *= factor;
            field.range = None;
            field.dtype = Some(DType::F32);
        });
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, _| {
            let slope = vec![-1.0, 0.0, 1.0];
            let smooth = vec![1.0, 2.0, 1.0];
            let channels = image.channels();
            let [dy, dx] =
                [[slope.clone(), smooth.clone()], [smooth, slope]].map(|pair| image.convolve(Stencil::Separable(pair)));
            if self.magnitude {
                return Image::sum([(1.0, &dy.times(&dy)), (1.0, &dx.times(&dx))]).map(Map::Curve(Curve::Power(0.5)));
            }
            let spread = |side: usize| {
                Map::picking((0..2 * channels).map(|to| if to % 2 == side { to / 2 } else { channels }), channels)
            };
            Image::sum([(1.0, &dy.map(spread(0))), (1.0, &dx.map(spread(1)))])
        })
    }
}
