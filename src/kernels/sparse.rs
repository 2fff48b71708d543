//! Two-tap resampling that reads only the four pixels under each output, wherever they lie.
//!
//! It suits strong shrinking without antialiasing, and tiles, which it reads in place. Its sums are those of the
//! separable filter, in the same order.

use super::dtype::DType;
use super::memory::prefetch;
use super::points::read_quad;
use super::simd::{Quad, Vector};

/// One output's two pixels along a row: their bytes from the start of their tiles' rows, and their weights.
#[derive(Clone, Copy)]
pub struct Pair {
    pub offsets: [u32; 2],
    pub weights: [f32; 2],
}

/// Adjacent outputs whose first pixels lie in one tile, as do their second ones.
pub struct Stretch {
    pub tiles: [usize; 2],
    pairs: Vec<Pair>,
    /// The largest of each offset.
    farthest: [u32; 2],
}

pub fn stretches(pairs: impl Iterator<Item = ([usize; 2], Pair)>) -> Vec<Stretch> {
    let (mut found, len) = (Vec::<Stretch>::new(), pairs.size_hint().0);
    for (tiles, pair) in pairs {
        match found.last_mut().filter(|last| last.tiles == tiles) {
            Some(last) => {
                last.pairs.push(pair);
                last.farthest = [0, 1].map(|side| last.farthest[side].max(pair.offsets[side]));
            }
            None => {
                let mut pairs = Vec::with_capacity(if tiles[0] == tiles[1] { len.min(64) } else { 1 });
                pairs.push(pair);
                found.push(Stretch { tiles, pairs, farthest: pair.offsets });
            }
        }
    }
    found
}

/// For each tile across, its bytes from the start of a row.
pub type Rows<'a> = [&'a [u8]];

#[inline(always)]
fn blend<V: Vector>(
    dtype: DType,
    stretches: &[Stretch],
    rows: [&Rows; 4],
    weights: [f32; 2],
    channels: usize,
    out: &mut [f32],
) {
    let (zero, quad_len, mut at) = (V::Quad::zero(), 4 * dtype.size(), 0);
    for Stretch { tiles: [left, right], pairs, farthest } in stretches {
        let (corners, next) =
            ([rows[0][*left], rows[0][*right], rows[1][*left], rows[1][*right]], [rows[2][*left], rows[3][*left]]);
        let out = &mut out[at..][..pairs.len() * channels + 4];
        macro_rules! outputs {
            ($corner:ident, $offset:ident => $bytes:expr) => {
                for (i, pair) in pairs.iter().enumerate() {
                    prefetch(next[0], pair.offsets[0] as usize);
                    prefetch(next[1], pair.offsets[0] as usize);
                    let mut lines = [zero; 2];
                    for k in 0..4 {
                        let ($corner, $offset) = (corners[k], pair.offsets[k % 2] as usize);
                        lines[k / 2] = lines[k / 2].add_scaled(read_quad::<V>(dtype, $bytes), pair.weights[k % 2]);
                    }
                    let sum = zero.add_scaled(lines[0], weights[0]).add_scaled(lines[1], weights[1]);
                    out[i * channels..][..4].copy_from_slice(&sum.values());
                }
            };
        }
        if (0..4).all(|k| farthest[k % 2] as usize + quad_len <= corners[k].len()) {
            // SAFETY: no offset is above `farthest`, and a quad from there lies in each row.
            outputs!(corner, offset => unsafe { corner.get_unchecked(offset..offset + quad_len) });
        } else {
            outputs!(corner, offset => &corner[offset..]);
        }
        at += pairs.len() * channels;
    }
}

kernel! {
    /// `rows` are the upper and lower source rows, then those of the next output row. `dtype` is an integer type,
    /// there are at most 4 channels, and `out` has room for a quad more.
    pub fn blend_row(dtype: DType, stretches: &[Stretch], rows: [&Rows; 4], weights: [f32; 2], channels: usize, out: &mut [f32]) {
        match dtype {
            DType::U8 if channels == 3 => blend::<V>(DType::U8, stretches, rows, weights, 3, out),
            DType::U8 => blend::<V>(DType::U8, stretches, rows, weights, channels, out),
            DType::U16 => blend::<V>(DType::U16, stretches, rows, weights, channels, out),
            _ => blend::<V>(DType::I16, stretches, rows, weights, channels, out),
        }
    }
}
