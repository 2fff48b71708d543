use super::IfSmaller;
use super::prelude::*;

/// Cuts out a window of a fixed size. Every position is equally likely.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct RandomCrop {
    /// `[height, width]` in pixels, or one number for a square.
    pub size: Size,
    /// What happens to an image that is smaller than the crop. Padding puts it at a random place.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
    /// The padding of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

mod draws {
    #[derive(serde::Serialize)]
    pub struct Corner {
        pub top: isize,
        pub left: isize,
    }
}

impl Operator for RandomCrop {
    const NAME: &str = "random crop";
    const EXAMPLE: &str = "{size: 24}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = draws::Corner;

    fn check(&self, step: &mut Check) -> Outcome {
        self.if_smaller.check(step, "size", Some(self.size.0), &self.fill);
        step.set_size(self.size.0);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<draws::Corner> {
        self.if_smaller.admit(self.size.0, sample.size)?;
        let [top, left] = [0, 1].map(|axis| {
            let slack = sample.size[axis] as isize - self.size.0[axis] as isize;
            sample.rng.integer(0, slack.unsigned_abs()) as isize + slack.min(0)
        });
        Ok(draws::Corner { top, left })
    }

    fn lower(&self, draws: &draws::Corner, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::Window { corner: [draws.top, draws.left], size: self.size.0, fill: self.fill.to_f32() })
    }
}
