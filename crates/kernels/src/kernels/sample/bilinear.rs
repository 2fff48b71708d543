//! Bilinear reading at any places, 16 at a time.
//!
//! A tight scalar loop copies 8 bytes from each of a place's two rows, and vectors do the rest. Gather
//! instructions would save little, and many processors run them slowly.

use crate::array::{DType, Format, View};
use crate::kernels::pixel::convert::padded;
use crate::kernels::simd::{LANES, Lanes, Vector};

/// The places that are fetched before any is blended, so that their cache misses overlap.
pub const GROUPS: usize = 4;

type Fetched = [[u8; 8]; LANES];

/// The first and the last four of each place's bytes.
#[inline(always)]
pub fn words<V: Vector>(fetched: &Fetched) -> [V; 2] {
    let halves: &[[u8; 64]; 2] = bytemuck::cast_ref(fetched);
    V::unzip([V::from_bits(&halves[0]), V::from_bits(&halves[1])])
}

/// The element that starts at `byte` of the eight.
#[inline(always)]
pub fn element<V: Vector>(words: [V; 2], dtype: DType, byte: usize) -> V {
    let word = if byte < 4 { words[0] } else { words[1] };
    let bit = byte as u32 % 4 * 8;
    match dtype {
        DType::U8 => word.bit_field(bit, 8, false),
        DType::U16 => word.bit_field(bit, 16, false),
        DType::I16 => word.bit_field(bit, 16, true),
        _ => word,
    }
}

/// A NaN that has no weight must not spread.
#[inline(always)]
pub fn unless_weightless<V: Vector>(dtype: DType, value: V, weight: V) -> V {
    if dtype == DType::F32 { V::splat(0.0).if_below(weight, value, V::splat(0.0)) } else { value }
}

/// Two indices below `len`, at most one apart, as the first of two adjacent pixels and the weights of those.
#[inline(always)]
pub fn adjacent<V: Vector>(indices: [V; 2], weights: [V; 2], len: usize) -> (V, [V; 2]) {
    let zero = V::splat(0.0);
    let first = indices[0].min(indices[1]).min(V::splat(len.saturating_sub(2) as f32));
    let left = first.if_below(indices[0], zero, weights[0]) + first.if_below(indices[1], zero, weights[1]);
    let right = first.if_below(indices[0], weights[0], zero) + first.if_below(indices[1], weights[1], zero);
    (first, [left, right])
}

/// The offsets of pixels from their rows and columns. The image must be below 4 GiB.
#[inline(always)]
pub fn offsets_of(format: Format, [rows, columns]: [[i32; LANES]; 2]) -> [u32; LANES] {
    let mut offsets = [0; LANES];
    let down = format.row_stride as u32;
    let across = format.pixel_stride() as u32;
    for lane in 0..LANES {
        offsets[lane] =
            (rows[lane] as u32).wrapping_mul(down).wrapping_add((columns[lane] as u32).wrapping_mul(across));
    }
    offsets
}

#[inline(always)]
fn blend_as<'a, V: Vector>(
    dtype: DType,
    channels: usize,
    row_stride: usize,
    place: impl Fn(usize) -> (&'a [u8], u32),
    weights: &[[Lanes; 4]],
    out: &mut [Lanes],
    plane_len: usize,
) {
    let size = channels * dtype.size();
    let each = 8 / dtype.size();
    // A small pixel's right neighbour comes with it.
    let sides = if size <= 4 { 1 } else { 2 };
    let zero = V::splat(0.0);
    let mut fetched = [[[[0; 8]; LANES]; GROUPS]; 4];
    for first in (0..channels.div_ceil(each)).map(|chunk| chunk * each) {
        for group in 0..weights.len().min(GROUPS) {
            for lane in 0..LANES {
                let (bytes, at) = place(group * LANES + lane);
                let at = at as usize + first * dtype.size();
                let is_inside = at + row_stride + size + 8 <= bytes.len();
                for corner in 0..2 * sides {
                    let from = at + corner % 2 * row_stride + corner / 2 * size;
                    fetched[corner][group][lane] = match is_inside {
                        // SAFETY: the farthest corner has 8 bytes in `bytes`, which need no alignment.
                        true => unsafe { *bytes.as_ptr().add(from).cast() },
                        false => padded(bytes.get(from..).unwrap_or_default()),
                    };
                }
            }
        }
        for (group, weights) in weights.iter().enumerate().take(GROUPS) {
            let upper = words::<V>(&fetched[0][group]);
            let lower = words::<V>(&fetched[1][group]);
            let right = if sides == 1 {
                [upper, lower]
            } else {
                [words::<V>(&fetched[2][group]), words::<V>(&fetched[3][group])]
            };
            for channel in 0..each.min(channels - first) {
                let mut sum = zero;
                let byte = channel * dtype.size();
                for (corner, words) in [upper, right[0], lower, right[1]].into_iter().enumerate() {
                    let value = element(words, dtype, byte + if sides == 1 { corner % 2 * size } else { 0 });
                    let weight = V::load(&weights[corner]);
                    sum = unless_weightless(dtype, value, weight).mul_add(weight, sum);
                }
                sum.store(&mut out[(first + channel) * plane_len + group]);
            }
        }
    }
}

/// Writes a vector to each plane for each group of weights, which go row by row. `place` gives the interleaved
/// image of each of the places, and the offset of its upper left pixel there.
#[inline(always)]
pub fn blend<'a, V: Vector>(
    format: Format,
    place: impl Fn(usize) -> (&'a [u8], u32),
    weights: &[[Lanes; 4]],
    out: &mut [Lanes],
    plane_len: usize,
) {
    macro_rules! blend {
        ($dtype:expr, $channels:expr) => {
            blend_as::<V>($dtype, $channels, format.row_stride, place, weights, out, plane_len)
        };
    }
    match (format.dtype, format.channels) {
        (DType::U8, 1) => blend!(DType::U8, 1),
        (DType::U8, 3) => blend!(DType::U8, 3),
        (DType::F32, channels) => blend!(DType::F32, channels),
        (dtype, channels) => blend!(dtype, channels),
    }
}

/// Copies the 8 bytes at each offset, and those a row below. Inlined, it would become slow gather instructions.
///
/// # Safety
/// `bytes` has 8 bytes from `row_stride` past each offset.
#[inline(never)]
unsafe fn fetch(bytes: &[u8], row_stride: usize, offsets: &[[u32; LANES]], fetched: &mut [[Fetched; 2]]) {
    let rows = [bytes.as_ptr(), bytes[row_stride..].as_ptr()];
    for (offsets, fetched) in offsets.iter().zip(fetched) {
        for lane in 0..LANES {
            for row in 0..2 {
                // SAFETY: the caller's promise. Bytes need no alignment.
                fetched[row][lane] = unsafe { *rows[row].add(offsets[lane] as usize).cast() };
            }
        }
    }
}

/// As `blend_as`, with the same sums, for pixels of up to 4 bytes.
#[inline(always)]
fn blend_fetched<V: Vector, const CHANNELS: usize>(
    dtype: DType,
    fetched: &[Fetched; 2],
    weights: &[Lanes; 4],
    out: &mut [Lanes],
    plane_len: usize,
) {
    let rows = [words::<V>(&fetched[0]), words::<V>(&fetched[1])];
    for channel in 0..CHANNELS {
        let mut sum = V::splat(0.0);
        for corner in 0..4 {
            let value = element(rows[corner / 2], dtype, (corner % 2 * CHANNELS + channel) * dtype.size());
            let weight = V::load(&weights[corner]);
            sum = unless_weightless(dtype, value, weight).mul_add(weight, sum);
        }
        sum.store(&mut out[channel * plane_len]);
    }
}

/// The 16 bytes from each offset of `bytes`, as words.
///
/// # Safety
/// `bytes` has 16 bytes from each offset.
#[inline(always)]
pub unsafe fn words_at<V: Vector>(bytes: &[u8], offsets: &[u32; LANES]) -> [V; 4] {
    let mut windows = [&[0; 16]; LANES];
    for lane in 0..LANES {
        // SAFETY: the caller's promise. Bytes need no alignment.
        windows[lane] = unsafe { &*bytes.as_ptr().add(offsets[lane] as usize).cast() };
    }
    V::words(windows)
}

/// As `blend_as`, with the same sums, for three floats.
///
/// # Safety
/// The view has 28 bytes from a row below each offset.
#[inline(always)]
unsafe fn blend_floats<V: Vector>(
    view: &View,
    offsets: &[u32; LANES],
    weights: &[Lanes; 4],
    out: &mut [Lanes],
    plane_len: usize,
) {
    let mut sums = [V::splat(0.0); 3];
    for corner in 0..4 {
        let bytes = &view.bytes[corner / 2 * view.format.row_stride + corner % 2 * 12..];
        let weight = V::load(&weights[corner]);
        // SAFETY: the caller's promise covers the lower right pixel.
        let words = unsafe { words_at::<V>(bytes, offsets) };
        for channel in 0..3 {
            sums[channel] = unless_weightless(DType::F32, words[channel], weight).mul_add(weight, sums[channel]);
        }
    }
    for channel in 0..3 {
        sums[channel].store(&mut out[channel * plane_len]);
    }
}

/// The most vectors that `blend_near` takes. So many are placed before any is read, and read before any is blended,
/// that no load waits for a store.
pub const AT_ONCE: usize = 8;

/// Working memory of `blend_near`.
#[repr(align(64))]
pub struct Room([[Fetched; 2]; AT_ONCE]);

impl Room {
    #[inline(always)]
    pub fn new() -> Room {
        Room(bytemuck::Zeroable::zeroed())
    }
}

/// As `blend`, for places that lie near each other in one image.
#[inline(always)]
pub fn blend_near<V: Vector>(
    view: &View,
    offsets: &[[u32; LANES]],
    weights: &[[Lanes; 4]],
    room: &mut Room,
    out: &mut [Lanes],
    plane_len: usize,
) {
    let format = view.format;
    let mut farthest = 0;
    for &offset in offsets.as_flattened() {
        farthest = farthest.max(offset);
    }
    let spare = view.bytes.len().saturating_sub(farthest as usize + format.row_stride);
    macro_rules! small {
        ($dtype:expr, $channels:literal) => {{
            // SAFETY: `spare` is at least 8.
            unsafe { fetch(view.bytes, format.row_stride, offsets, &mut room.0) };
            for group in 0..offsets.len() {
                blend_fetched::<V, $channels>($dtype, &room.0[group], &weights[group], &mut out[group..], plane_len);
            }
        }};
    }
    match (format.dtype, format.channels, spare) {
        (DType::U8, 1, 8..) => small!(DType::U8, 1),
        (DType::U8, 3, 8..) => small!(DType::U8, 3),
        (DType::U8, 4, 8..) => small!(DType::U8, 4),
        (DType::U16, 1, 8..) => small!(DType::U16, 1),
        (DType::I16, 1, 8..) => small!(DType::I16, 1),
        (DType::F32, 1, 8..) => small!(DType::F32, 1),
        (DType::F32, 3, 28..) => {
            for group in 0..offsets.len() {
                // SAFETY: `spare` is at least 28.
                unsafe { blend_floats::<V>(view, &offsets[group], &weights[group], &mut out[group..], plane_len) };
            }
        }
        _ => {
            for first in (0..offsets.len()).step_by(GROUPS) {
                let place = |i| (view.bytes, offsets.as_flattened()[first * LANES + i]);
                let end = offsets.len().min(first + GROUPS);
                blend::<V>(format, place, &weights[first..end], &mut out[first..], plane_len);
            }
        }
    }
}
