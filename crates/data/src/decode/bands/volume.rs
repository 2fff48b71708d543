//! A volume that has a file for each channel, as the contrasts of an MRI scan have.

use super::interleave::{Held, interleave};
use crate::array::{Cuboid, DeferredVolume, Fault, Region, Tensor, TensorView, VoxelGrid, stacked};
use crate::graph::show_sides;
use std::sync::Arc;

/// Each with its file's name. They have one size and one dtype.
struct Contrasts(Vec<(String, TensorView<'static>)>);

impl DeferredVolume for Contrasts {
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        let [depth, height, width] = wanted.size;
        let dtype = self.0[0].1.dtype;
        let mut voxels = Tensor::zeros(dtype, vec![depth * height, width, self.0.len()]);
        let region = Region::whole(stacked(wanted.size));
        let read = |(name, array): &(String, TensorView)| {
            Ok(Held { pixels: array.read_box(wanted).map_err(|fault| fault.in_field(name))?.into(), region })
        };
        interleave(&self.0, read, region, &mut voxels)?;
        Ok(Tensor { shape: vec![depth, height, width, self.0.len()], ..voxels })
    }
}

fn size_of(array: &TensorView) -> [usize; 3] {
    [0, 1, 2].map(|axis| array.shape[axis])
}

fn grid_of(array: &TensorView) -> VoxelGrid {
    array.alignment.as_ref().map(|told| told.voxels).unwrap_or_default()
}

/// `bands` is not empty, and each has one channel.
pub fn joined(bands: Vec<(String, TensorView<'static>)>) -> Result<TensorView<'static>, Fault> {
    let (first_name, first) = bands[0].clone();
    let size = size_of(&first);
    for (name, array) in &bands[1..] {
        if size_of(array) != size {
            let [size, other] = [size, size_of(array)].map(show_sides);
            let message = format!("`{first_name}` is {size} and `{name}` is {other}; resample them to one grid");
            return Err(Fault::mismatch(message));
        }
        VoxelGrid::check_same([(&first_name, grid_of(&first)), (name, grid_of(array))], size)?;
    }
    let shape = [&size[..], &[bands.len()]].concat();
    let mut volume = TensorView::deferred_volume(first.dtype, shape, Arc::new(Contrasts(bands)));
    volume.alignment = first.alignment;
    Ok(volume.with_nodata(first.nodata))
}
