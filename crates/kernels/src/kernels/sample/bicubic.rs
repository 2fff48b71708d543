//! Bicubic reading at any places, 16 at a time. Each of a place's four rows is fetched as four adjacent pixels.

use super::bilinear::{element, offsets_of, words_at};
use super::warp::{Border, FARTHEST, WarpInput};
use crate::array::{DType, View};
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{LANES, Lanes, Vector};

/// The cubic's slope at a distance of 1, as in OpenCV and PyTorch.
pub const SLOPE: f32 = -0.75;

/// Along one axis, for 16 places.
struct Taps<V> {
    /// The first of four adjacent pixels, counted in the region.
    first: V,
    weights: [V; 4],
    /// The weight that falls on a constant border.
    outside: V,
}

/// For places that lie `past` the second of four pixels.
#[inline(always)]
fn cubic_weights<V: Vector>(past: V) -> [V; 4] {
    let one = V::splat(1.0);
    let before = V::splat(1.0) - past;
    let cube = V::splat(SLOPE + 2.0);
    let square = V::splat(-SLOPE - 3.0);
    let lobe = V::splat(SLOPE) * past * before;
    [
        lobe * before,
        past.mul_add(cube, square).mul_add(past * past, one),
        before.mul_add(cube, square).mul_add(before * before, one),
        lobe * past,
    ]
}

/// `yes` where `value` is not 0, and otherwise 0.
#[inline(always)]
fn unless_zero<V: Vector>(value: V, yes: V) -> V {
    let zero = V::splat(0.0);
    zero.if_below(value.max(zero - value), yes, zero)
}

#[inline(always)]
fn taps<V: Vector>(source: &WarpInput, axis: usize, at: V) -> Taps<V> {
    let zero = V::splat(0.0);
    let one = V::splat(1.0);
    let held = source.region.along(axis);
    let start = V::splat(held.start as f32);
    let last_first = V::splat(held.end as f32 - 4.0);
    let at = at.max(V::splat(-FARTHEST)).min(V::splat(FARTHEST)) - V::splat(0.5);
    let first = at.floor() - one;
    let mut weights = cubic_weights(at - at.floor());
    if first.all_within(start, last_first + one) {
        return Taps { first: first - start, weights, outside: zero };
    }
    let last = V::splat((source.size[axis] - 1) as f32);
    let mut pixels = [zero; 4];
    let mut outside = zero;
    for k in 0..4 {
        let mut pixel = first + V::splat(k as f32);
        if source.border == Border::Mirror {
            let period = (last + last).max(one);
            pixel = pixel - period * (pixel / period).floor();
            pixel = pixel.min(period - pixel);
        }
        pixels[k] = pixel.max(zero).min(last);
        if source.border == Border::Constant {
            let lost = unless_zero(pixel - pixels[k], weights[k]);
            weights[k] = weights[k] - lost;
            outside = outside + lost;
        }
    }
    // Whatever the border, the four pixels lie among four adjacent ones.
    let first = pixels[0].min(pixels[1]).min(pixels[2]).min(pixels[3]).min(last_first).max(start);
    let mut gathered = [zero; 4];
    for slot in 0..4 {
        for k in 0..4 {
            let distance = pixels[k] - first - V::splat(slot as f32);
            gathered[slot] = gathered[slot] + (distance * distance).if_below(one, weights[k], zero);
        }
    }
    Taps { first: first - start, weights: gathered, outside }
}

/// Copies 16 bytes from each offset, with zeros past the end.
#[cold]
fn fetch_near_end(bytes: &[u8], from: usize, offsets: &[u32; LANES]) -> [[u8; 16]; LANES] {
    offsets.map(|offset| padded(bytes.get(from + offset as usize..).unwrap_or_default()))
}

/// Adds the 16 pixels of each place to `sums`, which has a vector for each channel.
#[inline(always)]
fn add_pixels<V: Vector>(view: &View, dtype: DType, [down, across]: &[Taps<V>; 2], sums: &mut [V]) {
    let channels = sums.len();
    let each = 16 / dtype.size();
    let offsets = offsets_of(view.format, [down.first.to_i32(), across.first.to_i32()]);
    let windows = (4 * channels).div_ceil(each);
    let mut farthest = 0;
    for offset in offsets {
        farthest = farthest.max(offset);
    }
    let is_inside = farthest as usize + 3 * view.format.row_stride + 16 * windows <= view.bytes.len();
    for row in 0..4 {
        let mut words = [V::splat(0.0); 4];
        // By pixel and channel, since the compiler unrolls these short loops and then keeps the sums in registers.
        for pixel in 0..4 {
            let weight = down.weights[row] * across.weights[pixel];
            for channel in 0..channels {
                let place = pixel * channels + channel;
                if place.is_multiple_of(each) {
                    let from = row * view.format.row_stride + 16 * (place / each);
                    words = if is_inside {
                        // SAFETY: the last window of the last row lies in the bytes, for the farthest offset.
                        unsafe { words_at::<V>(&view.bytes[from..], &offsets) }
                    } else {
                        V::words(fetch_near_end(view.bytes, from, &offsets).each_ref())
                    };
                }
                let byte = place % each * dtype.size();
                let value = element([words[byte / 4]; 2], dtype, byte % 4);
                // A NaN that has no weight must not spread.
                let value = if dtype == DType::F32 { unless_zero(weight, value) } else { value };
                sums[channel] = value.mul_add(weight, sums[channel]);
            }
        }
    }
}

#[inline(always)]
fn read_as<V: Vector>(source: &WarpInput, dtype: DType, at: &[Vec<Lanes>; 2], sums: &mut [V], planes: &mut [Lanes]) {
    for (group, (x, y)) in at[0].iter().zip(&at[1]).enumerate() {
        let taps = [taps(source, 0, V::load(y)), taps(source, 1, V::load(x))];
        let outside = (V::splat(1.0) - taps[0].outside).mul_add(taps[1].outside, taps[0].outside);
        for channel in 0..sums.len() {
            sums[channel] = unless_zero(outside, outside * V::splat(source.fill[channel]));
        }
        add_pixels(&source.view, dtype, &taps, sums);
        for channel in 0..sums.len() {
            sums[channel].store(&mut planes[channel * at[0].len() + group]);
        }
    }
}

kernel! {
    /// Reads one row into planes.
    pub fn read_row(source: &WarpInput, at: &[Vec<Lanes>; 2], planes: &mut [Lanes]) {
        let zero = V::splat(0.0);
        match (source.view.format.dtype, source.view.format.channels) {
            (DType::U8, 1) => read_as(source, DType::U8, at, &mut [zero], planes),
            (DType::U8, 3) => read_as(source, DType::U8, at, &mut [zero; 3], planes),
            (DType::F32, 1) => read_as(source, DType::F32, at, &mut [zero], planes),
            (DType::F32, 3) => read_as(source, DType::F32, at, &mut [zero; 3], planes),
            (dtype, channels) => read_as(source, dtype, at, &mut vec![zero; channels], planes),
        }
    }
}
