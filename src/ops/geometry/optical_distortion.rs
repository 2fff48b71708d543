use crate::ops::prelude::*;

/// A lens: a pixel at `r` from the centre, in units of the sides, shows the source at `r (1 + k r² + k r⁴)`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OpticalDistortion {
    /// `k`. Above 0 is a barrel, which shows the outside; below 0 is a pincushion.
    #[default(Random::Between([-0.05, 0.05]))]
    pub distortion: Random,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const DISTORTION: Domain = [-1.0, 10.0];

impl Operator for OpticalDistortion {
    const NAME: &str = "optical distortion";
    const EXAMPLE: &str = "{distortion: [-0.3, 0.3]}";
    const TOUCHES: Touches = Touches::Geometry;
    const WAY_BACK: WayBack = WayBack::Bent;
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(true);
        step.report("distortion", self.distortion.check(DISTORTION));
        step.warn_if_one_sided([("distortion", &self.distortion)]);
        check_border(step, self.border, &self.fill);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.distortion.draw(&mut sample.rng, DISTORTION))
    }

    fn lower(&self, k: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.geometry(&warp(
            sample.frame,
            Deformation::radial(*k, sample.frame),
            self.interpolation,
            self.border,
            &self.fill,
        ))
    }
}
