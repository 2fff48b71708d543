//! Reading an image at scattered points. The cost follows the points, not the image.

use crate::array::{DType, View};
use crate::kernels::memory::prefetch_all;
use crate::kernels::pixel::convert::{STORE_AHEAD, padded};
use crate::kernels::resample::taps::Taps;
use crate::kernels::simd::{LANES, Lanes, Quad, Vector};
use bytemuck::cast;

/// Along one axis, the two pixels that each of 16 positions lies between. One that is outside has weight 0.
#[derive(Clone, Copy)]
pub(super) struct Between<V> {
    /// The index of the second, in `0..=len`.
    pub second: V,
    pub weights: [V; 2],
}

/// `[vertical, horizontal]`, for up to 16 of `(x, y)` in 0..1.
#[inline(always)]
pub(super) fn locate<V: Vector>(positions: &[[f32; 2]], size: [usize; 2]) -> [Between<V>; 2] {
    let zero = V::splat(0.0);
    let half = V::splat(0.5);
    let one = V::splat(1.0);
    let points = match positions.first_chunk::<LANES>() {
        Some(points) => points,
        None => &cast(padded::<128>(bytemuck::cast_slice(positions))),
    };
    let [x, y] = V::unzip([V::read(points.as_flattened()), V::read(&points.as_flattened()[LANES..])]);
    let mut found = [Between { second: zero, weights: [zero; 2] }; 2];
    for (axis, between) in found.iter_mut().enumerate() {
        let position = [y, x][axis];
        let len = V::splat(size[axis] as f32);
        let second = position.mul_add(len, half).floor().max(zero).min(len);
        // One rounding, so the fraction is accurate however long the side.
        let fraction = position.mul_add(len, half - second);
        *between = Between {
            second,
            weights: [zero.if_below(second, one - fraction, zero), second.if_below(len, fraction, zero)],
        };
    }
    found
}

/// Index `i` of `0..len` mirrored without repeating the edge, however far outside it lies.
#[inline]
pub fn mirror(i: isize, len: usize) -> usize {
    if (0..len as isize).contains(&i) {
        return i as usize;
    }
    let period = (2 * len as isize - 2).max(1);
    let folded = i.rem_euclid(period);
    folded.min(period - folded) as usize
}

/// The four elements from the start of `bytes`.
#[inline(always)]
pub(super) fn read_quad<V: Vector>(dtype: DType, bytes: &[u8]) -> V::Quad {
    match dtype {
        DType::U8 => Quad::from_u8(padded(bytes)),
        DType::U16 => Quad::from_u16(cast(padded::<8>(bytes))),
        DType::I16 => Quad::from_i16(cast(padded::<8>(bytes))),
        _ => Quad::load(cast(padded::<16>(bytes))),
    }
}

/// Writes as many of `values` as fit. Callers write in rising order, so what spills over is overwritten.
#[inline(always)]
pub(super) fn spill<const N: usize>(values: [f32; N], out: &mut [f32]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => out.copy_from_slice(&values[..out.len()]),
    }
}

/// Interleaves the planes of up to 16 points, as many as `out` holds.
#[inline(always)]
pub(super) fn write_pixels<V: Vector>(planes: &[Lanes], out: &mut [f32]) {
    let (whole, rest) = out.as_chunks_mut::<LANES>();
    if rest.is_empty() {
        prefetch_all(bytemuck::cast_slice(whole), STORE_AHEAD..STORE_AHEAD + size_of_val(planes));
        match (planes, whole) {
            ([plane], [out]) => return *out = *plane,
            ([a, b], [first, second]) => {
                let pixels = V::zip([V::load(a), V::load(b)]);
                return (*first, *second) = (pixels[0].lanes(), pixels[1].lanes());
            }
            ([a, b, c], out @ [_, _, _]) => {
                let pixels = V::join3([V::load(a), V::load(b), V::load(c)]);
                return out.copy_from_slice(&[pixels[0].lanes(), pixels[1].lanes(), pixels[2].lanes()]);
            }
            ([a, b, c, d, e, f], out @ [_, _, _, _, _, _]) => {
                let even = V::join3([V::load(a), V::load(c), V::load(e)]);
                let odd = V::join3([V::load(b), V::load(d), V::load(f)]);
                for k in 0..3 {
                    let pixels = V::zip([even[k], odd[k]]);
                    out[2 * k] = pixels[0].lanes();
                    out[2 * k + 1] = pixels[1].lanes();
                }
                return;
            }
            _ => {}
        }
    }
    for (lane, pixel) in out.chunks_exact_mut(planes.len()).enumerate() {
        pixel.iter_mut().zip(planes).for_each(|(slot, plane)| *slot = plane[lane % LANES]);
    }
}

kernel! {
    /// Pixel `i` is the interleaved view under span `i` of the taps down and across.
    pub fn filter_pixels(view: &View, taps: &[Taps; 2], out: &mut [f32]) {
        let [down, across] = taps;
        let format = view.format;
        for (i, (&rows, &columns)) in down.spans.iter().zip(&across.spans).enumerate() {
            for first in (0..format.channels).step_by(4) {
                let mut sum = <V as Vector>::Quad::zero();
                for (y, row_weight) in rows.inputs().zip(down.weights_of(rows)) {
                    for (x, weight) in columns.inputs().zip(across.weights_of(columns)) {
                        let bytes = &view.bytes[format.offset(y, x) + first * format.dtype.size()..];
                        sum = sum.add_scaled(read_quad::<V>(format.dtype, bytes), row_weight * weight);
                    }
                }
                spill(sum.values(), &mut out[i * format.channels + first..]);
            }
        }
    }
}
