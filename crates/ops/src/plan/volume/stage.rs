//! One step of a volume's geometry, as the way from its result back to its input.

use super::affine::Affine;
use super::shifts::Shifts;
use crate::kernels::sample::warp::Border;

#[derive(Clone, Debug)]
pub struct Stage {
    /// They move a place of the result first. The flag says that they are undone.
    pub shifts: Option<(Shifts, bool)>,
    pub back: Affine,
    /// The size of its input.
    pub from: [usize; 3],
    pub border: Border,
    /// One value for each channel.
    pub fill: Vec<f32>,
}

impl Stage {
    /// Each voxel of its result is one of its input's.
    pub fn is_exact(&self) -> bool {
        self.shifts.is_none() && self.back.is_exact()
    }

    pub fn fills_like(&self, other: &Stage) -> bool {
        let bits = |stage: &Stage| stage.fill.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
        [self.border, other.border] == [Border::Constant; 2] && bits(self) == bits(other)
    }
}
