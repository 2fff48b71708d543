//! Between stored elements and floats.

use super::row::Row;
use crate::array::{DType, ViewMut};
use crate::kernels::memory::prefetch;
use crate::kernels::simd::{Isa, Lanes, Vector};
use bytemuck::cast;

/// How far ahead of the stores their cache lines are requested.
pub const STORE_AHEAD: usize = 2048;

/// `N` bytes from the start of `bytes`, with zeros past their end.
#[inline(always)]
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    #[cold]
    fn short<const N: usize>(bytes: &[u8]) -> [u8; N] {
        let mut whole = [0; N];
        whole[..bytes.len()].copy_from_slice(bytes);
        whole
    }
    match bytes.first_chunk() {
        Some(whole) => *whole,
        None => short(bytes),
    }
}

#[inline(always)]
fn read_each<const N: usize>(bytes: &[u8], out: &mut [Lanes], convert: impl Fn([u8; N]) -> Lanes) {
    let whole = bytes.as_chunks().0;
    for (lanes, chunk) in out.iter_mut().zip(whole) {
        *lanes = convert(*chunk);
    }
    if let Some(last) = out.get_mut(whole.len()) {
        *last = convert(padded(&bytes[whole.len() * N..]));
    }
}

kernel! {
    /// Reads elements until `bytes` or `out` ends.
    pub fn widen(dtype: DType, bytes: &[u8], out: &mut [Lanes]) {
        match dtype {
            DType::U8 => read_each(bytes, out, |chunk| V::from_u8(&chunk).lanes()),
            DType::U16 => read_each::<32>(bytes, out, |chunk| V::from_u16(&cast(chunk)).lanes()),
            DType::I16 => read_each::<32>(bytes, out, |chunk| V::from_i16(&cast(chunk)).lanes()),
            _ => read_each(bytes, out, |chunk| V::from_bits(&chunk).lanes()),
        }
    }
}

#[inline(always)]
fn write_each<const N: usize>(values: &[Lanes], bytes: &mut [u8], convert: impl Fn(&Lanes) -> [u8; N]) {
    let (whole, rest) = bytes.as_chunks_mut::<N>();
    for (chunk, lanes) in whole.iter_mut().zip(values) {
        prefetch(chunk, STORE_AHEAD);
        *chunk = convert(lanes);
    }
    if !rest.is_empty() {
        let len = rest.len();
        rest.copy_from_slice(&convert(&values[whole.len()])[..len]);
    }
}

kernel! {
    /// Fills `bytes`. Integers are rounded, ties to even, and saturated; NaN becomes 0.
    pub fn narrow(dtype: DType, values: &[Lanes], bytes: &mut [u8]) {
        let zero = V::splat(0.0);
        let up_to = |lanes: &Lanes, high: f32| V::load(lanes).max(zero).min(V::splat(high));
        match dtype {
            DType::U8 => write_each(values, bytes, |lanes| up_to(lanes, 255.0).to_u8()),
            DType::U16 => write_each::<32>(values, bytes, |lanes| cast(up_to(lanes, 65535.0).to_16_bits())),
            DType::I16 => write_each::<32>(values, bytes, |lanes| {
                let negative = V::load(lanes).min(zero).max(V::splat(-32768.0));
                cast((up_to(lanes, 32767.0) + negative).to_16_bits())
            }),
            DType::F16 => write_each::<32>(values, bytes, |lanes| cast(V::load(lanes).to_f16_bits())),
            _ => write_each::<64>(values, bytes, |lanes| cast(V::load(lanes).lanes())),
        }
    }
}

/// Writes `row` as row `y` of `out`, in its dtype and layout.
pub fn store_row(isa: Isa, row: &mut Row, out: &mut ViewMut, y: usize) {
    let format = out.format;
    row.arrange(isa, format.is_planar());
    let start = y * format.row_stride;
    let len = row.width * format.pixel_stride();
    match format.plane_stride {
        None => narrow(isa, format.dtype, row.vectors(), &mut out.bytes[start..][..len]),
        Some(stride) => {
            for (channel, plane) in
                (0..row.channels).map(|channel| (channel, &row.vectors()[channel * row.plane_len()..]))
            {
                narrow(isa, format.dtype, plane, &mut out.bytes[start + channel * stride..][..len]);
            }
        }
    }
}
