use crate::ops::IfSmaller;
use crate::ops::prelude::*;

/// Cuts out a fixed box.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["box"]))]
#[non_exhaustive]
pub struct Crop {
    /// `[x0, y0, x1, y1]` in pixels. `x1` and `y1` are the first column and row left out.
    #[serde(rename = "box")]
    #[schemars(inner(range(min = -(limits::SIDE as i64), max = limits::SIDE)))]
    pub corners: [isize; 4],
    /// What happens to an image that does not hold the box.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
    /// The padding of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

impl Crop {
    fn size(&self) -> [usize; 2] {
        let [x0, y0, x1, y1] = self.corners;
        [y1.abs_diff(y0), x1.abs_diff(x0)]
    }

    fn needed(&self) -> Option<[usize; 2]> {
        let [x0, y0, x1, y1] = self.corners;
        (x0.min(y0) >= 0).then_some([y1 as usize, x1 as usize])
    }
}

impl Operator for Crop {
    const NAME: &str = "crop";
    const EXAMPLE: &str = "{box: [4, 2, 28, 20]}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        let [x0, y0, x1, y1] = self.corners;
        if x1 <= x0 || y1 <= y0 {
            return Err(
                Problem::new("the box is empty", "write `[x0, y0, x1, y1]`, with x0 < x1 and y0 < y1").at("box")
            );
        }
        if self.needed().is_none() && self.if_smaller == IfSmaller::Error {
            return Err(
                Problem::new("the box starts outside the image", "start at 0, or add `if smaller: pad`").at("box")
            );
        }
        self.if_smaller.check(step, "box", self.needed(), &self.fill);
        step.set_size(self.size());
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome {
        self.needed().map_or(Ok(()), |needed| self.if_smaller.admit(needed, sample.size))
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        let corner = [self.corners[1], self.corners[0]];
        sample.geometry(&Geometry::Window { corner, size: self.size(), fill: self.fill.to_f32() })
    }
}
