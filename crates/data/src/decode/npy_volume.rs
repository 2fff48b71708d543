//! A large `.npy` as a volume, of which only the rows under a box are read.

use super::conversion::{Conversion, retyped};
use super::decoder::Destination;
use super::encoded::Located;
use super::npy::{LONGEST_HEADER, NPY, NpyHeader};
use crate::array::{Cuboid, DeferredVolume, Fault, Tensor, TensorView};
use crate::store::file::ReadAt;
use std::sync::Arc;

/// Reading so many bytes between two rows costs less than another call.
const SHORT_GAP: usize = 4 << 10;

struct NpyVolume<'a> {
    file: Located<'a>,
    header: NpyHeader,
    conversion: Conversion,
}

impl NpyVolume<'_> {
    fn as_declared(&self, stored: Tensor) -> Result<Tensor, Fault> {
        let converted = retyped(&stored.view(), self.conversion.purpose, self.conversion.dtype)?;
        Ok(converted.unwrap_or(stored))
    }
}

impl DeferredVolume for NpyVolume<'_> {
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        let NpyHeader { shape, dtype, elements, .. } = &self.header;
        let voxel = shape[3..].iter().product::<usize>() * dtype.size();
        let stride = shape[2] * voxel;
        let row_len = wanted.size[2] * voxel;
        let rows_at_once = if stride - row_len <= SHORT_GAP { wanted.size[1] } else { 1 };
        let mut span = vec![0; (rows_at_once - 1) * stride + row_len];
        let start = |row: usize| (elements.start + row * stride + wanted.corner[2] * voxel) as u64;
        let starts = || wanted.rows(shape[1]).step_by(rows_at_once).map(start);
        let reader = self.file.open()?;
        let _fetched = reader.fetch(starts().map(|start| start..start + span.len() as u64))?;
        let mut buffer = self.conversion.pool.take(wanted.size[0] * wanted.size[1] * row_len);
        for (start, out) in starts().zip(buffer.bytes_mut().chunks_exact_mut(rows_at_once * row_len)) {
            reader.read_into(start, &mut span)?;
            let rows = out.chunks_exact_mut(row_len).zip(span.chunks(stride));
            rows.for_each(|(out, row)| out.copy_from_slice(&row[..row_len]));
        }
        self.as_declared(self.header.arranged(&[&wanted.size[..], &shape[3..]].concat(), buffer))
    }
}

/// One in Fortran's order, or with other axes than a volume has, is read whole.
pub fn open<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let reader = file.open()?;
    let header = NpyHeader::parse(&reader.read_up_to(0, LONGEST_HEADER as u64)?, reader.len() as usize)?;
    if header.fortran || !matches!(header.shape.len(), 3 | 4) {
        return (NPY.decode)(&reader.read(0, reader.len())?, to);
    }
    drop(reader);
    let shape = header.shape.clone();
    let volume = NpyVolume { file, header, conversion: to.conversion.clone() };
    // One blank voxel shows what the conversion makes of any box.
    let dtype = volume.as_declared(Tensor::zeros(volume.header.dtype, vec![1]))?.dtype;
    Ok(TensorView::deferred_volume(dtype, shape, Arc::new(volume)))
}
