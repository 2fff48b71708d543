use crate::ops::IfSmaller;
use crate::ops::prelude::*;

/// Cuts out a fixed `box`, a window of a `size` at an `anchor`, or what lies within `margins`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Crop {
    /// `[x0, y0, x1, y1]` in pixels. `x1` and `y1` are the first column and row left out.
    #[serde(rename = "box", skip_serializing_if = "is_unset")]
    #[schemars(inner(range(min = -(limits::SIDE as i64), max = limits::SIDE)))]
    pub corners: [isize; 4],
    /// In place of `box`: `[height, width]` in pixels, or one number for a square. A volume's has its depth
    /// first, and lies at the middle slices.
    #[schemars(with = "Option<Sides>")]
    pub size: Option<Size>,
    /// Where the window of `size` lies. Default: center.
    pub anchor: Option<Anchor>,
    /// In place of `box`: `[left, top, right, bottom]`, the pixels to cut off.
    #[schemars(inner(range(max = limits::SIDE)))]
    pub margins: Option<[usize; 4]>,
    /// What happens to an image that does not hold the box.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
    /// The padding of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

fn is_unset(corners: &[isize; 4]) -> bool {
    *corners == [0; 4]
}

/// A place in the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Anchor {
    /// The upper left corner.
    #[serde(rename = "top left")]
    TopLeft,
    /// The middle of the upper edge.
    Top,
    /// The upper right corner.
    #[serde(rename = "top right")]
    TopRight,
    /// The middle of the left edge.
    Left,
    /// The middle, as `center crop` takes it.
    Center,
    /// The middle of the right edge.
    Right,
    /// The lower left corner.
    #[serde(rename = "bottom left")]
    BottomLeft,
    /// The middle of the lower edge.
    Bottom,
    /// The lower right corner.
    #[serde(rename = "bottom right")]
    BottomRight,
}

impl Anchor {
    /// `[top, left]` of a window of `size`. An odd margin is split as torchvision splits it.
    pub(in crate::ops) fn corner(self, size: [usize; 2], canvas: [usize; 2]) -> [isize; 2] {
        let cell = [self as usize / 3, self as usize % 3];
        [0, 1].map(|axis| match (cell[axis], canvas[axis] as isize - size[axis] as isize) {
            (0, _) => 0,
            (1, slack @ 0..) => (slack as f64 / 2.0).round_ties_even() as isize,
            (1, shortfall) => shortfall / 2,
            (_, slack) => slack,
        })
    }
}

/// The size that is left.
pub(in crate::ops) fn within([left, top, right, bottom]: [usize; 4], size: [usize; 2]) -> Outcome<[usize; 2]> {
    if size[0] <= top + bottom || size[1] <= left + right {
        let message = format!("the margins leave nothing of {}", show_size(size));
        return Err(Problem::new(message, "cut less, or resize first").at("margins"));
    }
    Ok([size[0] - top - bottom, size[1] - left - right])
}

impl Crop {
    fn check_margins(&self, margins: [usize; 4], step: &mut Check) -> Outcome {
        if *self != (Crop { margins: self.margins, ..Crop::default() }) {
            return Err(Problem::new("`margins` gives the whole window", "remove the other keys").at("margins"));
        }
        step.size().map(|size| within(margins, size)).transpose()?;
        step.change_size(|old| {
            old.known().and_then(|size| within(margins, size).ok()).map_or(Extent::Open, Extent::Known)
        });
        Ok(())
    }

    fn size(&self) -> [usize; 2] {
        let [x0, y0, x1, y1] = self.corners;
        self.size.map_or([y1.abs_diff(y0), x1.abs_diff(x0)], |size| size.0)
    }

    fn needed(&self) -> Option<[usize; 2]> {
        let [x0, y0, x1, y1] = self.corners;
        self.size.map(|size| size.0).or((x0.min(y0) >= 0).then_some([y1 as usize, x1 as usize]))
    }
}

impl Operator for Crop {
    const NAME: &str = "crop";
    const EXAMPLE: &str = "{box: [4, 2, 28, 20]}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        if let Some(margins) = self.margins {
            return self.check_margins(margins, step);
        }
        let [x0, y0, x1, y1] = self.corners;
        if is_unset(&self.corners) == self.size.is_none() {
            let fix = "give one of `box: [x0, y0, x1, y1]`, `size` and `margins`";
            return Err(Problem::new("`crop` needs one window", fix));
        }
        if self.size.is_none() && self.anchor.is_some() {
            step.warn_unused("anchor", "beside `box`");
        }
        if self.size.is_none() && (x1 <= x0 || y1 <= y0) {
            let fix = "write `[x0, y0, x1, y1]`, with x0 < x1 and y0 < y1";
            return Err(Problem::new("the box is empty", fix).at("box"));
        }
        if self.needed().is_none() && self.if_smaller == IfSmaller::Error {
            let fix = "start at 0, or add `if smaller: pad`";
            return Err(Problem::new("the box starts outside the image", fix).at("box"));
        }
        self.if_smaller.check(step, if self.size.is_some() { "size" } else { "box" }, self.needed(), &self.fill);
        step.set_size(self.size());
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome {
        self.margins.map(|margins| within(margins, sample.size)).transpose()?;
        self.needed().map_or(Ok(()), |needed| self.if_smaller.admit(needed, sample.size))
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        if let Some(margins @ [left, top, ..]) = self.margins {
            return sample.geometry(&Geometry::crop([top, left], within(margins, sample.canvas)?));
        }
        let anchored = |size: Size| self.anchor.unwrap_or(Anchor::Center).corner(size.0, sample.canvas);
        let corner = self.size.map_or([self.corners[1], self.corners[0]], anchored);
        sample.geometry(&Geometry::Window { corner, size: self.size(), fill: self.fill.to_f32() })
    }
}
