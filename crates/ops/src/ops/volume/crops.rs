//! Cropping and padding volumes.

use super::form::*;
use super::targets::draw_voxel;
use crate::graph::show_sides;
use crate::ops::IfSmaller;
use crate::ops::crop::target::check_target;
use crate::ops::prelude::*;
use crate::ops::registry::{Anchor, CenterCrop, Crop, Pad, Position, RandomCrop, within};
use crate::plan::volume::{Grid, Move};

/// It may reach outside the volume.
#[derive(Clone, Copy, Serialize)]
struct Patch {
    corner: [isize; 3],
    size: [usize; 3],
}

impl Patch {
    fn of(self, grid: Grid, fill: &PerChannel) -> (Patch, Move) {
        (self, Move { fill: fill.to_f32(), ..Move::window(grid, self.corner, self.size) })
    }

    /// All the slices of a window of each.
    fn through(depth: usize, [top, left]: [isize; 2], [height, width]: [usize; 2]) -> Patch {
        Patch { corner: [0, top, left], size: [depth, height, width] }
    }

    /// At that place of the slices, and at the middle ones.
    fn anchored(anchor: Anchor, size: [usize; 3], volume: [usize; 3]) -> Patch {
        let [first, _] = Anchor::Center.corner([size[0]; 2], [volume[0]; 2]);
        let [top, left] = anchor.corner([size[1], size[2]], [volume[1], volume[2]]);
        Patch { corner: [first, top, left], size }
    }

    fn admit(self, if_smaller: IfSmaller, volume: [usize; 3]) -> Outcome<Patch> {
        let end = |axis: usize| self.corner[axis].max(0) as usize + self.size[axis];
        if if_smaller == IfSmaller::Pad || (0..3).all(|axis| self.corner[axis] >= 0 && end(axis) <= volume[axis]) {
            return Ok(self);
        }
        let message =
            format!("the crop needs {}, but the volume is {}", show_sides([0, 1, 2].map(end)), show_sides(volume));
        Err(Problem::new(message, "crop less, resize first, or add `if smaller: pad`"))
    }
}

/// For a crop of the key `size`.
fn check_crop(step: &mut Check, size: Size, if_smaller: IfSmaller, fill: &PerChannel) -> Outcome<[usize; 3]> {
    let size = sides(size, "size")?;
    if let Some(volume) = known_size(step) {
        step.report("size", Patch { corner: [0; 3], size }.admit(if_smaller, volume).map(drop));
    }
    if_smaller.check(step, "size", None, fill);
    change_size(step, |_| Some(size));
    Ok(size)
}

impl VolumeForm for CenterCrop {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        check_crop(step, self.size, self.if_smaller, &self.fill).map(drop)
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        let size = self.size.of_volume()?;
        move_volumes(sample, trace, |grid, _| {
            let patch = match self.round_down {
                true => {
                    Patch { corner: [0, 1, 2].map(|axis| (grid.size[axis] as isize - size[axis] as isize) / 2), size }
                }
                false => Patch::anchored(Anchor::Center, size, grid.size),
            };
            Ok(patch.admit(self.if_smaller, grid.size)?.of(grid, &self.fill))
        })
    }

    fn check_flat(&self) -> Outcome {
        check_two_sides(Some(self.size), "size")
    }
}

impl Crop {
    fn patch(&self, volume @ [depth, height, width]: [usize; 3]) -> Outcome<Patch> {
        let [x0, y0, x1, y1] = self.corners;
        let patch = match (self.size, self.margins) {
            (Some(size), _) => Patch::anchored(self.anchor.unwrap_or(Anchor::Center), size.of_volume()?, volume),
            (_, Some(margins @ [left, top, ..])) => {
                Patch::through(depth, [top as isize, left as isize], within(margins, [height, width])?)
            }
            _ => Patch::through(depth, [y0, x0], [y1.abs_diff(y0), x1.abs_diff(x0)]),
        };
        patch.admit(self.if_smaller, volume)
    }
}

impl VolumeForm for Crop {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        let size = self.size.map(|size| sides(size, "size")).transpose()?;
        Operator::check(self, step)?;
        let known = known_size(step).map(|volume| self.patch(volume)).transpose()?;
        change_size(step, |_| size.or(known.map(|patch| patch.size)));
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        move_volumes(sample, trace, |grid, _| Ok(self.patch(grid.size)?.of(grid, &self.fill)))
    }

    fn check_flat(&self) -> Outcome {
        check_two_sides(self.size, "size")
    }
}

impl RandomCrop {
    /// Of a mask with views, one of those gives it.
    fn draw_voxel(&self, sample: &mut Draw) -> Outcome<Option<[usize; 3]>> {
        let Some(containing) = self.containing.as_ref().filter(|one| one.applies(sample.keys.own)) else {
            return Ok(None);
        };
        let Draw { fields, touched, .. } = *sample;
        let masks = fields.leaves(containing.field());
        let Some(Value::Raster(mask)) = masks.get(sample.rng.below(masks.len())) else { return Ok(None) };
        let drawn = draw_voxel(sample, containing, &touched[containing.field()], mask);
        drawn.map_err(|fault| Problem::caused_by(fault, "the mask cannot be read"))
    }
}

impl VolumeForm for RandomCrop {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        refuse_for_volumes([
            ("height", self.height.is_some()),
            ("width", self.width.is_some()),
            ("max class fraction", self.max_class_fraction.is_some()),
        ])?;
        if self.size.is_unset() {
            return Err(Problem::new("`random crop` has no size", "give `size`"));
        }
        if let Some(containing) = &self.containing {
            step.report("containing", check_target(step, containing));
        }
        let size = check_crop(step, self.size, self.if_smaller, &self.fill_unless_for_margin())?;
        let margins = self.check_margins::<3>(step)?;
        change_size(step, |_| Some([0, 1, 2].map(|axis| size[axis] + 2 * margins[axis])));
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        let size = self.size.of_volume()?;
        let margins = self.margins::<3>();
        move_volumes(sample, trace, |grid, sample| {
            Patch { corner: [0; 3], size }.admit(self.if_smaller, grid.size)?;
            let target = self.draw_voxel(sample)?;
            let corner = [0, 1, 2].map(|axis| {
                let slack = grid.size[axis] as isize - size[axis] as isize;
                let room = [slack.min(0), slack.max(0)];
                let holding =
                    |voxel: [usize; 3]| [voxel[axis] as isize + 1 - size[axis] as isize, voxel[axis] as isize];
                let [low, high] = target.map_or(room, holding).map(|at| at.clamp(room[0], room[1]));
                low + sample.rng.integer(0, high.abs_diff(low)) as isize - margins[axis] as isize
            });
            Ok(Patch { corner, size: [0, 1, 2].map(|axis| size[axis] + 2 * margins[axis]) }.of(grid, &self.fill))
        })
    }

    fn check_flat(&self) -> Outcome {
        check_two_sides(Some(self.size), "size")
    }
}

impl Pad {
    /// The size with `padding` alone, and the final one.
    fn volume_sizes(&self, [depth, height, width]: [usize; 3]) -> Outcome<[[usize; 3]; 2]> {
        let [left, top, right, bottom] = self.padding.unwrap_or_default();
        let padded = [depth, height + top + bottom, width + left + right];
        let least = self.size.map_or(Ok([1; 3]), |size| sides(size, "size"))?;
        let multiple = self.multiple.map_or(Ok([1; 3]), |size| sides(size, "multiple"))?;
        Ok([padded, [0, 1, 2].map(|axis| padded[axis].max(least[axis]).next_multiple_of(multiple[axis]))])
    }
}

impl VolumeForm for Pad {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        self.volume_sizes([1; 3])?;
        Operator::check(self, step)?;
        change_size(step, |old| Some(self.volume_sizes(old?).ok()?[1]));
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        let [left, top, ..] = self.padding.unwrap_or_default();
        move_volumes(sample, trace, |grid, sample| {
            let [padded, size] = self.volume_sizes(grid.size)?;
            let corner = [0, 1, 2].map(|axis| {
                let before = match self.position {
                    Position::Center => (size[axis] - padded[axis]) / 2,
                    Position::TopLeft => 0,
                    Position::Random => sample.rng.integer(0, size[axis] - padded[axis]),
                };
                -(([0, top, left][axis] + before) as isize)
            });
            let (patch, one) = Patch { corner, size }.of(grid, &self.fill);
            Ok((patch, Move { border: self.border, ..one }))
        })
    }

    fn check_flat(&self) -> Outcome {
        check_two_sides(self.size, "size")?;
        check_two_sides(self.multiple, "multiple")
    }
}
