use crate::kernels::filter::median::median;
use crate::ops::prelude::*;

/// The median of a square, for each channel. At the borders the edge repeats, as in OpenCV.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MedianBlur {
    /// The square's side in pixels, up to 31. A range gives its odd numbers.
    #[default(Random::Between([3.0, 7.0]))]
    #[schemars(extend("rounding" = "odd"))]
    pub size: Random,
}

const SIDE: Domain = [1.0, 31.0];

impl Operator for MedianBlur {
    const NAME: &str = "median blur";
    const EXAMPLE: &str = "{size: [3, 7]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("blur limit", "size")];
    type Draws = usize;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("size", self.size.check_odd(SIDE));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.size.draw_odd(&mut sample.rng, SIDE))
    }

    fn lower(&self, &side: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, _| {
            let shape = image.shape;
            let dtype = image.dtype;
            image
                .padded_for([side; 2], Border::Edge)
                .opaque(shape.size(), dtype, move |isa, input, out| median(isa, dtype, input, shape, side, out))
        })
    }
}
