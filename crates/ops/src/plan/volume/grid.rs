//! What a volume has beside its voxels, and what a step does to it.

use super::affine::Affine;
use super::shifts::Shifts;
use crate::kernels::sample::warp::Border;
use crate::plan::image::filter::Interpolation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub size: [usize; 3],
    /// From one voxel to the next, if that is known.
    pub spacing: Option<[f64; 3]>,
}

#[derive(Clone)]
pub struct Volume {
    pub grid: Grid,
    /// Since it was input. `None` if a step of the user's may have moved it.
    pub moves: Option<Vec<Move>>,
}

/// One step's geometry.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: Grid,
    pub to: Grid,
    /// From a place in the result to the place in the input.
    pub back: Affine,
    /// In place of `back`. The flag says that they are undone.
    pub shifts: Option<(Shifts, bool)>,
    /// For images. Masks and maps have their own.
    pub interpolation: Interpolation,
    /// It picks voxels of the volume as it stands, of masks and maps too.
    pub picks: bool,
    pub border: Border,
    /// For images: one value, or one for each channel.
    pub fill: Vec<f32>,
}

impl Move {
    pub fn new(from: Grid, to: Grid, back: Affine) -> Move {
        let interpolation = Interpolation::Bilinear;
        let back = back.tidied();
        Move { from, to, back, shifts: None, interpolation, picks: false, border: Border::Constant, fill: vec![0.0] }
    }

    /// It may reach outside.
    pub fn window(from: Grid, corner: [isize; 3], size: [usize; 3]) -> Move {
        Move::new(from, Grid { size, ..from }, Affine::shift(corner.map(|at| at as f64)))
    }

    /// Each axis of the result is the one that `axes` names, backwards where `flips` says so.
    pub fn orient(from: Grid, axes: [usize; 3], flips: [bool; 3]) -> Move {
        let mut linear = [[0.0; 4]; 3];
        (0..3).for_each(|axis| linear[axes[axis]][axis] = if flips[axis] { -1.0 } else { 1.0 });
        let spacing = from.spacing.map(|spacing| axes.map(|axis| spacing[axis]));
        let to = Grid { size: axes.map(|axis| from.size[axis]), spacing };
        Move::new(from, to, Affine(linear).between_centres(to.size, from.size))
    }

    pub fn resize(from: Grid, size: [usize; 3]) -> Move {
        let factors = [0, 1, 2].map(|axis| from.size[axis] as f64 / size[axis] as f64);
        let spacing = from.spacing.map(|spacing| [0, 1, 2].map(|axis| spacing[axis] * factors[axis]));
        let back = Affine::scaling(factors).between_centres(size, from.size);
        Move { border: Border::Edge, ..Move::new(from, Grid { size, spacing }, back) }
    }

    pub fn inverse(&self) -> Move {
        let shifts = self.shifts.map(|(shifts, is_undone)| (shifts, !is_undone));
        Move { shifts, ..Move::new(self.to, self.from, self.back.inverse()) }
    }
}

/// From the last result to the first input, unless a move has bent the volume.
pub fn matrix_back(moves: &[Move]) -> Option<Affine> {
    moves.iter().rev().try_fold(Affine::IDENTITY, |back, one| one.shifts.is_none().then(|| back.then(one.back)))
}
