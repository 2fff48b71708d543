//! Puts one band among the others.

use crate::array::{Element, Tensor};

/// Writes every `channels`th element of `out`, row by row.
pub fn interleave<'r, T: Element>(rows: impl Iterator<Item = &'r [u8]>, out: &mut Tensor, channel: usize) {
    let [width, channels] = [out.shape[1], out.shape[2]];
    for (row, out) in rows.zip(out.buffer.elements_mut::<T>().chunks_exact_mut(width * channels)) {
        for (pixel, value) in out.chunks_exact_mut(channels).zip(row.chunks_exact(size_of::<T>())) {
            pixel[channel] = bytemuck::pod_read_unaligned(value);
        }
    }
}
