use super::holes::{Covered, Filling, RandomFill};
use super::objects::{MaskedObjects, boxed_objects, check_marks, masked_objects};
use crate::ops::prelude::*;
use crate::ops::window::cells;

/// Covers several rectangles of the images: anywhere, or in each cell of a grid, or in each object.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CoarseDropout {
    /// How many rectangles: in the image, or in each cell or object.
    #[default(Random::Between([1.0, 2.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub holes: Random,
    /// Each one's height: below 1, a fraction of the image's, cell's or object's; otherwise pixels.
    #[default(Random::Between([0.1, 0.2]))]
    pub height: Random,
    /// Each one's width: below 1, a fraction of the image's, cell's or object's; otherwise pixels.
    #[default(Random::Between([0.1, 0.2]))]
    pub width: Random,
    /// `height` and `width` are always pixels, and each whole number of a range is as likely, 0 too.
    #[serde(rename = "whole pixels")]
    pub whole_pixels: bool,
    /// Each hole reaches from one edge to the other, as in SpecAugment.
    pub stripes: Option<Stripes>,
    /// `[rows, columns]` of a grid, or one number for both. Each cell gets the holes.
    pub cells: Option<Size>,
    /// In place of `cells`: their side in pixels. They are stretched to fill the image.
    #[serde(rename = "cell size")]
    #[schemars(extend("rounding" = "whole"))]
    pub cell_size: Option<Random>,
    /// All cells get the same draws, and so a regular pattern.
    pub regular: bool,
    /// `[down, right]` in pixels: where a hole lies in its cell or box, as far as it fits. Default: anywhere.
    pub offset: Option<[usize; 2]>,
    /// A field, each of whose objects gets the holes: boxes, their labels, or a mask. In a connected part of a mask, a
    /// hole is centred on a random pixel, and its fractions are of the square root of the part's area.
    pub inside: Option<String>,
    /// The labels or mask ids that `inside` takes. Default: all, but for a mask's 0 and its `fill`.
    pub ids: Option<Vec<i64>>,
    /// In the image's current units: one value, or one for each channel.
    pub fill: PerChannel,
    /// In place of `fill`: random colours.
    #[serde(rename = "random fill")]
    pub random_fill: Option<RandomFill>,
    /// The id that masks get in the holes; masks of boxes get 0. Default: masks stay as they are.
    #[serde(rename = "mask fill")]
    pub mask_fill: Option<i64>,
    /// What happens to boxes and keypoints under the holes.
    pub objects: Covered,
}

/// The direction of stripes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stripes {
    /// Of the whole width, and of `height`.
    Horizontal,
    /// Of the whole height, and of `width`.
    Vertical,
}

const HOLES: Domain = [0.0, 4096.0];
const PIXELS: Domain = [0.0, limits::SIDE as f64];
const CELL: Domain = [1.0, limits::SIDE as f64];

impl CoarseDropout {
    fn filling(&self) -> Filling<'_> {
        Filling {
            fill: &self.fill,
            random: self.random_fill,
            noise: 0.0,
            noise_per_pixel: true,
            mask_fill: self.mask_fill,
            objects: self.objects,
        }
    }

    fn check_places(&self, step: &mut Check) -> Outcome {
        let has_cells = self.cells.is_some() || self.cell_size.is_some();
        if (self.cells.is_some() && self.cell_size.is_some()) || (has_cells && self.inside.is_some()) {
            let fix = "keep one of `cells`, `cell size` and `inside`";
            return Err(Problem::new("the holes are given two places", fix));
        }
        step.report("cell size", self.cell_size.as_ref().map_or(Ok(()), |size| size.check_whole(CELL)));
        let marks = self.inside.as_ref().map(|name| check_marks(step, name, true)).transpose();
        let marks = marks.map_err(|problem| problem.at("inside"))?.map(|field| (field.kind, field.of.is_some()));
        if self.ids.is_some() && matches!(marks, Some((Kind::Boxes, _) | (Kind::Mask, true))) {
            let fix = "name the boxes' labels in `inside`";
            return Err(Problem::new("boxes and their masks have no ids to pick from", fix).at("ids"));
        }
        let unused = [
            ("ids", self.ids.is_some() && marks.is_none(), "without `inside`"),
            ("regular", self.regular && !has_cells, "without cells"),
            ("offset", self.offset.is_some() && matches!(marks, Some((Kind::Mask, _))), "inside a mask"),
        ];
        unused.into_iter().filter(|(_, is_unused, _)| *is_unused).for_each(|(key, _, why)| step.warn_unused(key, why));
        Ok(())
    }

    /// Fractions are of `room`.
    fn size(&self, rng: &mut Rng, room: [f64; 2], most: [usize; 2]) -> [usize; 2] {
        [(0, &self.height, Stripes::Vertical), (1, &self.width, Stripes::Horizontal)].map(|(axis, amount, spanning)| {
            if self.stripes == Some(spanning) {
                return most[axis];
            } else if self.whole_pixels {
                return amount.draw_whole(rng, PIXELS).min(most[axis]);
            }
            match amount.draw(rng, NOT_NEGATIVE) {
                fraction @ ..1.0 => ((fraction * room[axis]) as usize).min(most[axis]),
                pixels => (pixels.round() as usize).min(most[axis]),
            }
        })
    }

    fn hole_in(&self, rng: &mut Rng, room: Window) -> Window {
        let size = self.size(rng, room.size.map(|side| side as f64), room.size);
        let corner = match self.offset {
            Some(offset) => [0, 1].map(|axis| offset[axis].min(room.size[axis] - size[axis]) as isize),
            None => Window::placed(rng, size, room.size).corner,
        };
        Window { corner: [0, 1].map(|axis| room.corner[axis] + corner[axis]), size }
    }

    fn holes_on(
        &self,
        sample: &mut Draw,
        MaskedObjects { size, parts, .. }: MaskedObjects,
        count: usize,
    ) -> Vec<Window> {
        let image = sample.size;
        let rng = &mut sample.rng;
        let mut holes = Vec::new();
        for part in parts {
            let area: usize = part.iter().map(|(_, columns)| columns.len()).sum();
            let room = [0, 1].map(|axis| (area as f64).sqrt() * image[axis] as f64 / size[axis] as f64);
            for _ in 0..count {
                let mut pixels = part.iter().flat_map(|(y, columns)| columns.clone().map(|x| [*y, x]));
                let centre = pixels.nth(rng.below(area)).unwrap_or_default();
                let sides = self.size(rng, room, image.map(|side| 2 * side));
                let centre = [0, 1].map(|axis| centre[axis] * image[axis] / size[axis]);
                let start = [0, 1].map(|axis| centre[axis].saturating_sub(sides[axis] / 2).min(image[axis]));
                let end = [0, 1].map(|axis| (centre[axis] + sides[axis].div_ceil(2)).min(image[axis]));
                holes.push(Window::between(start, end));
            }
        }
        holes
    }
}

fn admit_holes(each: usize, places: usize) -> Outcome {
    if each.max(1).saturating_mul(places) > limits::OBJECTS {
        let message = format!("{places} cells or objects get holes, and the limit is {} holes", limits::OBJECTS);
        return Err(Problem::new(message, "use fewer holes, or larger cells"));
    }
    Ok(())
}

impl Operator for CoarseDropout {
    const NAME: &str = "coarse dropout";
    const EXAMPLE: &str = "{holes: [2, 6], height: [0.1, 0.2], width: [0.1, 0.2]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["cutout", "cut out", "xy masking", "constrained coarse dropout"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[
        ("num holes range", "holes"),
        ("max holes", "holes"),
        ("hole height range", "height"),
        ("hole width range", "width"),
        ("fill mask", "mask fill"),
    ];
    type Draws = Vec<Window>;

    fn touches(&self) -> Touches {
        self.filling().touches()
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("holes", self.holes.check_whole(HOLES));
        for (key, side) in [("height", &self.height), ("width", &self.width)] {
            let is_in_pixels = self.whole_pixels
                && self.stripes != Some(if key == "height" { Stripes::Vertical } else { Stripes::Horizontal });
            step.report(key, if is_in_pixels { side.check_whole(PIXELS) } else { side.check(NOT_NEGATIVE) });
        }
        self.filling().check(step);
        self.check_places(step)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let image = sample.size;
        let count = self.holes.draw_whole(&mut sample.rng, HOLES);
        let rooms = match &self.inside {
            Some(name) => match masked_objects(sample, name, self.ids.as_deref())? {
                Some(objects) => {
                    return admit_holes(count, objects.parts.len()).map(|()| self.holes_on(sample, objects, count));
                }
                None => boxed_objects(sample, name, self.ids.as_deref()),
            },
            None => {
                let by_size = self.cell_size.as_ref().map(|size| size.draw_whole(&mut sample.rng, CELL));
                let grid = by_size.map(|size| image.map(|side| side / size)).or(self.cells.map(|cells| cells.0));
                let grid = [0, 1].map(|axis| grid.map_or(1, |grid| grid[axis].clamp(1, image[axis])));
                admit_holes(count, grid[0] * grid[1])?;
                cells(grid, image).collect()
            }
        };
        admit_holes(count, rooms.len())?;
        let first = self.regular.then(|| sample.rng.clone());
        let mut holes = Vec::new();
        for room in rooms {
            first.iter().for_each(|first| sample.rng = first.clone());
            holes.extend((0..count).map(|_| self.hole_in(&mut sample.rng, room)));
        }
        Ok(holes)
    }

    fn lower(&self, holes: &Self::Draws, sample: &mut Lower) -> Outcome {
        self.filling().cover(sample, holes)
    }
}
