use crate::ops::prelude::*;
use crate::plan::Stencil;

/// The mean along a line through each pixel, with mirrored borders.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MotionBlur {
    /// The pixels on the line. A range gives its odd numbers.
    #[default(Random::Between([3.0, 7.0]))]
    #[schemars(extend("rounding" = "odd"))]
    pub size: Random,
    /// The line's direction in degrees, anticlockwise from horizontal.
    #[default(Random::Between([0.0, 180.0]))]
    pub angle: Random,
}

impl Operator for MotionBlur {
    const NAME: &str = "motion blur";
    const EXAMPLE: &str = "{size: [3, 7], angle: [0, 180]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("blur limit", "size")];
    type Draws = NamedPair<usize, f64>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("size", self.size.check_odd(KERNEL_SIDE));
        step.report("angle", self.angle.check(ANY));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let size = self.size.draw_odd(&mut sample.rng, KERNEL_SIDE);
        Ok(NamedPair(["size", "angle"], size, self.angle.draw(&mut sample.rng, ANY)))
    }

    fn lower(&self, &NamedPair(_, size, angle): &Self::Draws, sample: &mut Lower) -> Outcome {
        let direction = [-libm::sin(angle.to_radians()), libm::cos(angle.to_radians())];
        let radius = (size / 2) as f64;
        let step = direction.map(|part| part / direction[0].abs().max(direction[1].abs()));
        let reach = step.map(|part| (part * radius).abs().round());
        let pixel = |i: usize| {
            ([0, 1].map(|axis| (reach[axis] + (step[axis] * (i as f64 - radius)).round()) as usize), 1.0 / size as f32)
        };
        let stencil = Stencil::Scattered(reach.map(|reach| 2 * reach as usize + 1), (0..size).map(pixel).collect());
        sample.images(|image, _| image.convolve(stencil.clone()))
    }
}
