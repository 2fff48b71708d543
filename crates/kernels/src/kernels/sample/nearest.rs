//! A warp that copies the pixel under each place, whatever its type.

use super::bilinear::offsets_of;
use super::warp::{Along, Sampling, WarpInput};
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

/// The offset of a place that shows the fill.
const OUTSIDE: u32 = u32::MAX;

pub struct Nearest<'a> {
    source: &'a WarpInput<'a>,
    /// One pixel.
    fill: Vec<u8>,
    offsets: Vec<[u32; LANES]>,
}

impl<'a> Nearest<'a> {
    /// `None` if the warp blends, or the source's dtype cannot hold the fill.
    pub fn new(source: &'a WarpInput, width: usize) -> Option<Nearest<'a>> {
        let format = source.view.format;
        if source.sampling != Sampling::Nearest || !source.fill.iter().all(|&value| format.dtype.holds(value.into())) {
            return None;
        }
        let mut fill = vec![0; format.pixel_stride()];
        source
            .fill
            .iter()
            .enumerate()
            .for_each(|(channel, &value)| format.dtype.write(&mut fill, channel, value.into()));
        Some(Nearest { source, fill, offsets: vec![[0; LANES]; width.div_ceil(LANES)] })
    }

    pub fn read_row(&mut self, isa: Isa, at: &[Vec<Lanes>; 2], out: &mut [u8]) {
        locate(isa, self.source, at, &mut self.offsets);
        let bytes = self.source.view.bytes;
        let offsets = self.offsets.as_flattened();
        let fill = &self.fill[..];
        match fill.len() {
            1 => copy(bytes, offsets, &fill[..1], out),
            2 => copy(bytes, offsets, &fill[..2], out),
            3 => copy(bytes, offsets, &fill[..3], out),
            4 => copy(bytes, offsets, &fill[..4], out),
            12 => copy(bytes, offsets, &fill[..12], out),
            _ => copy(bytes, offsets, fill, out),
        }
    }
}

#[inline(always)]
fn copy(bytes: &[u8], offsets: &[u32], fill: &[u8], out: &mut [u8]) {
    // No source reaches `OUTSIDE`, so the test of the bounds also picks the fill.
    let bytes = &bytes[..bytes.len().min(OUTSIDE as usize)];
    for (pixel, &offset) in out.chunks_exact_mut(fill.len()).zip(offsets) {
        pixel.copy_from_slice(bytes.get(offset as usize..offset as usize + fill.len()).unwrap_or(fill));
    }
}

kernel! {
    fn locate(source: &WarpInput, at: &[Vec<Lanes>; 2], offsets: &mut [[u32; LANES]]) {
        let (rows, columns) = (Along::<V>::of(source, 0), Along::<V>::of(source, 1));
        for ((x, y), offsets) in at[0].iter().zip(&at[1]).zip(offsets) {
            let (row, down) = rows.taps(V::load(y));
            let (column, across) = columns.taps(V::load(x));
            let found = offsets_of(source.view.format, [(row + down[1]).to_i32(), (column + across[1]).to_i32()]);
            let inside = ((down[0] + down[1]) * (across[0] + across[1])).to_i32();
            for lane in 0..LANES {
                offsets[lane] = if inside[lane] == 0 { OUTSIDE } else { found[lane] };
            }
        }
    }
}
