use crate::ops::OneOrMany;
use crate::ops::prelude::*;
use crate::plan::Stencil;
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
    /// Draws `sigma` and `size` for each axis.
    #[serde(rename = "per axis")]
    pub per_axis: bool,
}

/// One value for all axes, or one for each, in the order of a size.
type OfAxes<T> = OneOrMany<T>;

impl GaussianBlur {
    /// A sigma, and the side of its kernel.
    fn draw_axis(&self, rng: &mut Rng) -> (f64, usize) {
        let sigma = self.sigma.draw(rng, SIGMA);
        let size = self.size.as_ref().map(|size| size.draw_odd(rng, KERNEL_SIDE));
        (sigma, size.unwrap_or(2 * (3.0 * sigma).ceil() as usize + 1))
    }

    pub(in crate::ops) fn draw_axes(&self, axes: usize, rng: &mut Rng) -> <Self as Operator>::Draws {
        const KEYS: [&str; 2] = ["sigma", "size"];
        if !self.per_axis {
            let (sigma, size) = self.draw_axis(rng);
            return NamedPair(KEYS, OfAxes::One(sigma), OfAxes::One(size));
        }
        let (sigmas, sizes) = (0..axes).map(|_| self.draw_axis(rng)).unzip();
        NamedPair(KEYS, OfAxes::Many(sigmas), OfAxes::Many(sizes))
    }

    /// The weights along each axis.
    pub(in crate::ops) fn kernels<const AXES: usize>(
        NamedPair(_, sigmas, sizes): &<Self as Operator>::Draws,
    ) -> [Vec<f32>; AXES] {
        let sizes = sizes.as_slice();
        std::array::from_fn(|axis| gaussian_of_radius(sigmas.get(axis), sizes[axis % sizes.len()] / 2))
    }
}

impl Operator for GaussianBlur {
    const NAME: &str = "gaussian blur";
    const EXAMPLE: &str = "{sigma: [0.1, 2.0]}";
    const TOUCHES: Touches = Touches::Images;
    const VALUE_KEYS: &[&str] = CHANNEL_KEYS;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("kernel size", "size"), ("blur limit", "size"), ("sigma limit", "sigma")];
    type Draws = NamedPair<OfAxes<f64>, OfAxes<usize>>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("sigma", self.sigma.check(SIGMA));
        step.report("size", self.size.as_ref().map_or(Ok(()), |size| size.check_odd(KERNEL_SIDE)));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.draw_axes(sample.size.len(), &mut sample.rng))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let stencil = Stencil::Separable(Self::kernels(draws));
        sample.images(|image, _| image.convolve(stencil.clone()))
    }
}
