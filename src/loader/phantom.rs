//! A generated volume: balls in a body, with their mask. Only the voxels that are asked for are painted.

use crate::array::{Alignment, Cuboid, DType, DeferredVolume, Fault, Tensor, TensorView, VoxelGrid};
use crate::graph::{FieldType, Kind, RandomKey};
use std::sync::Arc;

/// Tried in turn when the config leaves the size open.
pub const SIZES: [[usize; 3]; 3] = [[48, 64, 80], [144, 160, 176], [272, 288, 304]];

/// Its `[z, y, x]` and radius, in fractions of the volume's sides.
type Ball = ([f64; 3], f64);

const BODY: Ball = ([0.5; 3], 0.47);

struct Phantom {
    /// Each is smaller than the one before, and has the next id.
    balls: [Ball; 3],
    size: [usize; 3],
    field: FieldType,
}

fn holds((centre, radius): Ball, at: [f64; 3]) -> bool {
    (0..3).map(|axis| (at[axis] - centre[axis]).powi(2)).sum::<f64>() < radius * radius
}

impl Phantom {
    fn value(&self, voxel: [usize; 3], channel: usize) -> f64 {
        let at = [0, 1, 2].map(|axis| (voxel[axis] as f64 + 0.5) / self.size[axis] as f64);
        let id = self.balls.iter().rposition(|&ball| holds(ball, at)).map_or(0, |ball| ball + 1);
        if self.field.kind == Kind::Mask {
            return id as f64 * f64::from(self.field.threshold.unwrap_or(1));
        }
        // The checks and the slope show how it was turned.
        let is_dark = at.iter().map(|at| (at * 8.0) as usize).sum::<usize>() % 2 == 0;
        let level = match id {
            0 if !holds(BODY, at) => 0.0,
            0 => 0.2 + 0.25 * at[0] - if is_dark { 0.08 } else { 0.0 },
            _ => [0.6, 0.8, 1.0][(id - 1 + channel) % 3],
        };
        let white = if self.field.dtype == Some(DType::F32) { 1.0 } else { 1000.0 };
        let [black, white] = self.field.range.unwrap_or([0.0, white]);
        black + (white - black) * level
    }
}

impl DeferredVolume for Phantom {
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        let dtype = self.field.dtype.unwrap_or(DType::F32);
        let channels = self.field.channels;
        let mut voxels = Tensor::zeros(dtype, [&wanted.size[..], &[channels]].concat());
        let rows = wanted.along(0).flat_map(|z| wanted.along(1).map(move |y| [z, y]));
        for ([z, y], row) in rows.zip(voxels.bytes_mut().chunks_exact_mut(wanted.size[2] * channels * dtype.size())) {
            for i in 0..wanted.size[2] * channels {
                dtype.write(row, i, self.value([z, y, wanted.corner[2] + i / channels], i % channels));
            }
        }
        Ok(voxels)
    }
}

/// The volume of sample `index`, for one input.
pub fn phantom(index: u64, field: &FieldType, size: [usize; 3]) -> TensorView<'static> {
    let mut rng = RandomKey { seed: 0, epoch: 0, index, step: 0, view: 0 }.generator();
    let balls = [0.2, 0.14, 0.08].map(|radius| ([0; 3].map(|_| rng.between(0.36, 0.64)), radius));
    let volume = Arc::new(Phantom { balls, size, field: field.clone() });
    let array =
        TensorView::deferred_volume(field.dtype.unwrap_or(DType::F32), [&size[..], &[field.channels]].concat(), volume);
    array.aligned(Alignment {
        voxels: VoxelGrid { spacing: Some([1.0; 3]), ..VoxelGrid::default() },
        ..Alignment::default()
    })
}
