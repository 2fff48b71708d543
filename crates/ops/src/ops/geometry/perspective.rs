use crate::ops::outside::check_fill;
use crate::ops::prelude::*;
use crate::plan::field::annotations::Change;

/// torchvision's random perspective: each corner moves inwards by its own amount.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Perspective {
    /// The most that a corner moves along each axis, as a fraction of half the side.
    #[default(Random::Constant(0.5))]
    pub distortion: Random,
    /// Stretch what lies between the moved corners over the whole picture, as Albumentations does, and show no outside.
    #[serde(rename = "zoom in")]
    pub zoom_in: bool,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

/// Beyond this, the corners could cross.
const DISTORTION: Domain = [0.0, 0.66];

impl Operator for Perspective {
    const NAME: &str = "perspective";
    const EXAMPLE: &str = "{distortion: 0.3}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = [[f64; 2]; 4];

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(true);
        step.makes(Self::NAME, Change::Perspective);
        step.report("distortion", self.distortion.check(DISTORTION));
        let check = if self.zoom_in { check_fill } else { check_border };
        check(step, self.shown_border(), &self.fill);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let distortion = self.distortion.draw(&mut sample.rng, DISTORTION);
        let sides = [sample.size[1] as f64, sample.size[0] as f64];
        let mut moved = |end: f64, side: f64| (end - sample.rng.between(0.0, distortion / 2.0)).abs() * side;
        Ok([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|[x, y]| [moved(x, sides[0]), moved(y, sides[1])]))
    }

    fn lower(&self, corners: &Self::Draws, sample: &mut Lower) -> Outcome {
        let inwards = Matrix::onto_corners(sample.canvas, *corners);
        let deformation = Deformation::projective(if self.zoom_in { inwards.inverse() } else { inwards });
        sample.geometry(&warp(sample.canvas, deformation, self.interpolation, self.shown_border(), &self.fill))
    }
}

impl Perspective {
    fn shown_border(&self) -> Border {
        if self.zoom_in { Border::Edge } else { self.border }
    }
}
