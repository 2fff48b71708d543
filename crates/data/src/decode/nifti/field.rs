//! A NIfTI file as the volume of one field.

use super::volume::{Nifti, recognises};
use crate::array::{Alignment, Cuboid, DType, DeferredVolume, Fault, Tensor, TensorView, VoxelGrid};
use crate::decode::decoder::{Decoder, Destination, Frames};
use crate::decode::encoded::Located;
use std::sync::Arc;

pub const NIFTI: Decoder = Decoder {
    open: Some(open),
    reads_parts: true,
    frames: Some(Frames::OnFirstAxis),
    ..Decoder::new("NIfTI", &["nii"], recognises, decode)
};

struct AsDeclared<'a> {
    volume: Nifti<'a>,
    dtype: DType,
    /// Put before faults, since a sample is named after one of its files only.
    label: Option<String>,
}

impl DeferredVolume for AsDeclared<'_> {
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        self.volume.read(wanted.ranges(), self.dtype).map_err(|fault| self.label.iter().fold(fault, Fault::within))
    }
}

fn open<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let volume = Nifti::open(file)?;
    let Some(dtype) = to.conversion.dtype.filter(|_| to.is_volume()) else {
        return Err(Fault::mismatch(format!("it is a NIfTI volume; add `dimensions: 3` to `inputs.{}`", to.name)));
    };
    let mut shape = volume.shape.to_vec();
    shape.extend((volume.channels > 1).then_some(volume.channels));
    let [x, y, z, _] = volume.affine;
    let voxels = VoxelGrid { spacing: Some(volume.spacing), to_world: Some([x, y, z]), ..VoxelGrid::default() };
    let array = TensorView::deferred_volume(dtype, shape, Arc::new(AsDeclared { volume, dtype, label: to.label() }));
    Ok(array.aligned(Alignment { voxels, ..Alignment::default() }))
}

fn decode(file: &[u8], to: &Destination) -> Result<TensorView<'static>, Fault> {
    let array = open(Located::InMemory(file.into()), to)?;
    let mut whole = TensorView::from(array.decoded()?);
    whole.alignment = array.alignment;
    Ok(whole)
}
