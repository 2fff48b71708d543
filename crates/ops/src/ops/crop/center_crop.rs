use super::fixed_crop::Anchor;
use crate::ops::IfSmaller;
use crate::ops::prelude::*;

/// Cuts out the middle. An odd margin is split as torchvision splits it.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct CenterCrop {
    /// `[height, width]` in pixels, or one number for a square. A volume's has its depth first.
    #[schemars(with = "Sides")]
    pub size: Size,
    /// The odd pixel of a margin always goes to the right and the bottom, as in Albumentations.
    #[serde(rename = "round down")]
    pub round_down: bool,
    /// What happens to an image that is smaller than the crop.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
    /// The padding of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

impl Operator for CenterCrop {
    const NAME: &str = "center crop";
    const EXAMPLE: &str = "{size: 24}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["central crop"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("height", "size"), ("width", "size")];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        self.if_smaller.check(step, "size", Some(self.size.0), &self.fill);
        step.set_size(self.size.0);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome {
        self.if_smaller.admit(self.size.0, sample.size)
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        let corner = match self.round_down {
            true => [0, 1].map(|axis| (sample.canvas[axis] as isize - self.size.0[axis] as isize) / 2),
            false => Anchor::Center.corner(self.size.0, sample.canvas),
        };
        sample.geometry(&Geometry::Window { corner, size: self.size.0, fill: self.fill.to_f32() })
    }
}
