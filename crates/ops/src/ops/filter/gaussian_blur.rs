use crate::ops::prelude::*;
use crate::plan::image::filter::gaussian_of_radius;

/// A Gaussian blur, with mirrored borders.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GaussianBlur {
    /// In pixels.
    #[default(Random::Between([0.1, 2.0]))]
    pub sigma: Random,
    /// The kernel's side in pixels, an odd number. Default: `2 * ceil(3σ) + 1`.
    #[schemars(extend("rounding" = "odd"))]
    pub size: Option<Random>,
}

impl Operator for GaussianBlur {
    const NAME: &str = "gaussian blur";
    const EXAMPLE: &str = "{sigma: [0.1, 2.0]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("kernel size", "size"), ("blur limit", "size"), ("sigma limit", "sigma")];
    type Draws = NamedPair<f64, usize>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("sigma", self.sigma.check(SIGMA));
        step.report("size", self.size.as_ref().map_or(Ok(()), |size| size.check_odd(KERNEL_SIDE)));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let sigma = self.sigma.draw(&mut sample.rng, SIGMA);
        let size = self.size.as_ref().map(|size| size.draw_odd(&mut sample.rng, KERNEL_SIDE));
        Ok(NamedPair(["sigma", "size"], sigma, size.unwrap_or(2 * (3.0 * sigma).ceil() as usize + 1)))
    }

    fn lower(&self, &NamedPair(_, sigma, size): &Self::Draws, sample: &mut Lower) -> Outcome {
        let kernel = gaussian_of_radius(sigma, size / 2);
        sample.images(|image, _| image.blur(&kernel))
    }
}
