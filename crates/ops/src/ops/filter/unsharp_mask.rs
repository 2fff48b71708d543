use crate::ops::prelude::*;
use crate::plan::image::filter::gaussian;

/// Adds the difference between the image and its Gaussian blur.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UnsharpMask {
    /// The blur's σ, in pixels.
    #[default(Random::Constant(1.0))]
    pub sigma: Random,
    /// A factor on the difference.
    #[default(Random::Between([0.2, 0.5]))]
    pub amount: Random,
    /// Differences up to this size are left out, in the image's current units.
    #[schemars(range(min = 0))]
    pub threshold: f64,
}

impl UnsharpMask {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("sigma", &self.sigma, SIGMA), ("amount", &self.amount, NOT_NEGATIVE)]
    }
}

impl Operator for UnsharpMask {
    const NAME: &str = "unsharp mask";
    const EXAMPLE: &str = "{sigma: 1.0, amount: [0.2, 0.5]}";
    const TOUCHES: Touches = Touches::Images;
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.amount("threshold", &Random::Constant(self.threshold));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [sigma, amount] = draws.values();
        sample.images(|image, _| {
            let blurred = image.blur(&gaussian(sigma, usize::MAX));
            if self.threshold == 0.0 {
                return Image::sum([(1.0 + amount, image), (-amount, &blurred)]);
            }
            let detail = Image::sum([(1.0, image), (-1.0, &blurred)]).map(Map::Curve(Curve::Gate(self.threshold)));
            Image::sum([(1.0, image), (amount, &detail)])
        })
    }
}
