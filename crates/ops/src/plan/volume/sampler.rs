//! Stages as a short program over rows of places. Matrices merge wherever no place meets the border between them.

use super::affine::{Affine, Bounds, bounds_of};
use super::shifts::Shifts;
use super::stage::Stage;
use crate::array::Cuboid;
use crate::kernels::sample::voxel_places::TIE;
use crate::kernels::sample::warp::Border;

/// How a value is found at a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampling {
    /// Every place is a voxel's centre.
    Exact,
    Nearest,
    Trilinear,
    /// The id with the most trilinear weight.
    Smooth,
}

#[derive(Clone, Debug)]
pub enum Leg {
    Transform(Affine),
    /// The places that `matrix` takes outside a volume of `size` get the fill of that stage. No place moves.
    Cut {
        matrix: Affine,
        size: [usize; 3],
        stage: usize,
    },
    /// Into a volume of `size`, at its edge or by its mirror image.
    Fold {
        size: [usize; 3],
        mirrors: bool,
    },
    /// `bounds` holds the places that count.
    Shift {
        shifts: Shifts,
        is_undone: bool,
        bounds: Bounds,
    },
}

pub struct Sampler {
    /// What it stands for, the first step first.
    pub stages: Vec<Stage>,
    /// The same, from the result's places to those in `read`.
    pub legs: Vec<Leg>,
    /// The box of the first stage's input that has any weight.
    pub read: Cuboid,
    /// The size of the volume that the primitive is given, and the corner of `read` in it.
    pub held: ([usize; 3], [usize; 3]),
    /// Of the result.
    pub size: [usize; 3],
    pub sampling: Sampling,
    /// Outside `read` lies its edge, and not the first stage's fill.
    pub clamps: bool,
}

/// More than float32 moves a place by.
const SLACK: f64 = 0.01;

fn lies_within(bounds: Bounds, size: [usize; 3], margin: f64) -> bool {
    (0..3).all(|axis| bounds[axis][0] >= -margin && bounds[axis][1] <= (size[axis] - 1) as f64 + margin)
}

/// Where the places of `bounds` end up that are not cut off.
fn bordered(bounds: Bounds, size: [usize; 3], border: Border, margin: f64) -> Bounds {
    [0, 1, 2].map(|axis| {
        let [low, high] = bounds[axis];
        let last = (size[axis] - 1) as f64;
        match border {
            Border::Constant => [low, high].map(|end| end.clamp(-margin, last + margin)),
            Border::Edge => [low, high].map(|end| end.clamp(0.0, last)),
            _ => [low.min(2.0 * last - high), high.max(-low)].map(|end| end.clamp(0.0, last)),
        }
    })
}

fn common(a: Bounds, b: Bounds) -> Bounds {
    [0, 1, 2].map(|axis| a[axis].map(|end| end.max(b[axis][0]).min(b[axis][1])))
}

impl Sampler {
    /// With `blends`, the first stage's constant border mixes with the voxels at its edge. Later ones cut sharply.
    pub fn new(stages: Vec<Stage>, size: [usize; 3], sampling: Sampling, blends: bool) -> Sampler {
        let mut legs = Vec::new();
        // The places that the legs so far leave, and what is still to be done to them.
        let mut places = bounds_of(Cuboid::whole(size));
        let mut pending = Affine::IDENTITY;
        // Those that are not cut off, in the stage that the walk has reached.
        let mut shown = places;
        for (number, stage) in stages.iter().enumerate().rev() {
            if let Some((shifts, is_undone)) = stage.shifts {
                legs.push(Leg::Transform(pending));
                legs.push(Leg::Shift {
                    shifts,
                    is_undone,
                    bounds: if is_undone { shifts.around(shown) } else { shown },
                });
                places = shifts.around(pending.bounds(places));
                pending = Affine::IDENTITY;
                shown = shifts.around(shown);
            }
            pending = pending.then(stage.back);
            let reached = common(stage.back.bounds(shown), pending.bounds(places));
            let size = stage.from;
            let is_left_to_taps =
                number == 0 && (stage.border == Border::Edge || (blends && stage.border == Border::Constant));
            shown = bordered(reached, size, stage.border, if is_left_to_taps { 1.0 } else { 0.5 });
            match stage.border {
                _ if is_left_to_taps => {}
                Border::Constant if lies_within(reached, size, 0.5 - SLACK) => {}
                Border::Constant => legs.push(Leg::Cut { matrix: pending, size, stage: number }),
                _ if lies_within(reached, size, 0.0) => {}
                _ => {
                    legs.push(Leg::Transform(pending));
                    legs.push(Leg::Fold { size, mirrors: stage.border == Border::Mirror });
                    places = bounds_of(Cuboid::whole(size));
                    pending = Affine::IDENTITY;
                }
            }
        }
        let slack = if sampling == Sampling::Exact { 0.0 } else { SLACK + f64::from(TIE) };
        let read = Cuboid::spanning([0, 1, 2].map(|axis| {
            let [first, last] = [(shown[axis][0] - slack).floor(), (shown[axis][1] + slack).ceil()]
                .map(|end| (end as usize).min(stages[0].from[axis] - 1));
            first..last + 1
        }));
        legs.push(Leg::Transform(pending.then(Affine::shift(read.corner.map(|at| -(at as f64))))));
        legs.retain(|leg| !matches!(leg, Leg::Transform(matrix) if *matrix == Affine::IDENTITY));
        let clamps = !blends || stages[0].border != Border::Constant;
        Sampler { stages, legs, read, held: (read.size, [0; 3]), size, sampling, clamps }
    }

    pub fn fills(&self) -> impl Iterator<Item = f32> + '_ {
        self.stages.iter().filter(|stage| stage.border == Border::Constant).flat_map(|stage| stage.fill.iter().copied())
    }
}
