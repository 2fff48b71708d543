//! The inverse transform in 13-bit fixed point, of four blocks that lie side by side.

use super::integers::Integers;

/// How many blocks are transformed together.
pub const GROUP: usize = 4;
/// How far apart the blocks of a group start.
pub const BLOCK_STEP: usize = 8;
/// The coefficients of a group, each at `BLOCK_STEP * block + slot(row, column)`.
pub type Group = [i16; 64 * GROUP];
/// With larger quantisation steps, the test for overflow would overflow.
pub const LARGEST_STEP: u16 = 8191;

/// The order puts frequencies that are multiplied and added together next to each other, in both passes.
#[inline]
pub const fn slot(row: usize, column: usize) -> usize {
    const RANK: [usize; 8] = [0, 4, 2, 5, 1, 6, 3, 7];
    let (row, column) = (RANK[row], RANK[column]);
    (column / 4 * 4 + row / 2) * GROUP * BLOCK_STEP + column % 4 * 2 + row % 2
}

/// The weights of frequencies 2 and 6 in the first two samples.
const EVEN: [[i16; 2]; 2] = [[10703, 4433], [4433, -10704]];
/// The weights of frequencies 1, 3, 5 and 7 in the first four samples.
const ODD: [[i16; 4]; 4] =
    [[11363, 9633, 6437, 2260], [9633, -2259, -11362, -6436], [6437, -11362, 2261, 9633], [2260, -6436, 9633, -11363]];
/// What each pass adds, and its shift. The first keeps two more bits; the second also adds the level 128.
const DOWN: (i32, i32) = (1 << 10, 11);
const ACROSS: (i32, i32) = (257 << 17, 18);

/// One pass over eight lines at once. Sums wrap, which only those of damaged files do.
#[inline(always)]
fn plain_pass(lines: &[[i32; 8]; 8], (bias, shift): (i32, i32)) -> [[i32; 8]; 8] {
    use std::num::Wrapping;
    let mut out = [[0; 8]; 8];
    for i in 0..8 {
        let term = |frequency: usize, weight: i16| Wrapping(lines[frequency][i]) * Wrapping(i32::from(weight));
        let level = term(0, 8192) + Wrapping(bias);
        let sum = level + term(4, 8192);
        let difference = level - term(4, 8192);
        let outer = term(2, EVEN[0][0]) + term(6, EVEN[0][1]);
        let inner = term(2, EVEN[1][0]) + term(6, EVEN[1][1]);
        let even = [sum + outer, difference + inner, difference - inner, sum - outer];
        for n in 0..4 {
            let odd = term(1, ODD[n][0]) + term(3, ODD[n][1]) + term(5, ODD[n][2]) + term(7, ODD[n][3]);
            out[n][i] = (even[n] + odd).0 >> shift;
            out[7 - n][i] = (even[n] - odd).0 >> shift;
        }
    }
    out
}

#[inline(always)]
fn transposed(lines: &[[i32; 8]; 8]) -> [[i32; 8]; 8] {
    std::array::from_fn(|i| std::array::from_fn(|j| lines[j][i]))
}

#[inline(never)]
fn plain(group: &Group, steps: &Group, out: &mut [u8], stride: usize) {
    for block in 0..GROUP {
        let mut lines = [[0; 8]; 8];
        for row in 0..8 {
            for column in 0..8 {
                let at = slot(row, column);
                lines[row][column] = i32::from(group[BLOCK_STEP * block + at]) * i32::from(steps[at]);
            }
        }
        let samples = if lines.as_flattened()[1..].iter().fold(0, |any, value| any | value) == 0 {
            [[(lines[0][0] + 1028) >> 3; 8]; 8]
        } else {
            transposed(&plain_pass(&transposed(&plain_pass(&lines, DOWN)), ACROSS))
        };
        for y in 0..8 {
            out[y * stride + 8 * block..][..8].copy_from_slice(&samples[y].map(|sample| sample.clamp(0, 255) as u8));
        }
    }
}

/// Takes frequencies in the pairs (0, 4), (2, 6), (1, 3) and (5, 7).
#[inline(always)]
fn pass<V: Integers>(pairs: [V::I; 4], (bias, shift): (i32, i32)) -> [V::I; 8] {
    let sum = V::add32(V::dot(pairs[0], V::pairs(8192, 8192)), V::splat32(bias));
    let difference = V::add32(V::dot(pairs[0], V::pairs(8192, -8192)), V::splat32(bias));
    let outer = V::dot(pairs[1], V::pairs(EVEN[0][0], EVEN[0][1]));
    let inner = V::dot(pairs[1], V::pairs(EVEN[1][0], EVEN[1][1]));
    let even = [V::add32(sum, outer), V::add32(difference, inner), V::sub32(difference, inner), V::sub32(sum, outer)];
    let mut out = [sum; 8];
    for n in 0..4 {
        let [a, b, c, d] = ODD[n];
        let odd = V::add32(V::dot(pairs[2], V::pairs(a, b)), V::dot(pairs[3], V::pairs(c, d)));
        out[n] = V::shift_right32(V::add32(even[n], odd), shift);
        out[7 - n] = V::shift_right32(V::sub32(even[n], odd), shift);
    }
    out
}

/// The pairs of columns in four rows, as the second pass takes them.
#[inline(always)]
fn paired<V: Integers>(rows: &[V::I]) -> [V::I; 2] {
    V::unzip32(V::narrow_to_i16(rows[0], rows[1]), V::narrow_to_i16(rows[2], rows[3]))
}

/// Four columns of four rows, as bytes, row by row.
#[inline(always)]
fn by_rows<V: Integers>(columns: &[V::I]) -> V::I {
    let bytes = V::narrow_to_u8(V::narrow_to_i16(columns[0], columns[1]), V::narrow_to_i16(columns[2], columns[3]));
    V::shuffle8(bytes, V::in_each_lane([0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15]))
}

trait Transform {
    fn transform(group: &Group, steps: &Group, out: &mut [u8], stride: usize);
}

impl Transform for crate::kernels::simd::portable::Portable {
    fn transform(group: &Group, steps: &Group, out: &mut [u8], stride: usize) {
        plain(group, steps, out, stride);
    }
}

impl<V: Integers> Transform for V {
    #[inline(always)]
    fn transform(group: &Group, steps: &Group, out: &mut [u8], stride: usize) {
        /// A column whose magnitudes add up to no more than this stays within 16 bits. Those of pictures do.
        const SAFE_SUM: i32 = 32767 * 2048 / 11363 - 1;
        let (quantised, factors): (&[u8], &[u8]) = (bytemuck::cast_slice(group), bytemuck::cast_slice(steps));
        for part in 0..64 / V::BYTES {
            let mut halves = [[V::splat32(0); 8]; 2];
            for half in 0..2 {
                let mut pairs = [V::splat32(0); 4];
                let mut sum = V::splat32(0);
                for n in 0..4 {
                    let at = 64 * (4 * half + n) + part * V::BYTES;
                    let values = V::load(&quantised[at..]);
                    let factors = V::load(&factors[at..]);
                    pairs[n] = V::mul16(values, factors);
                    sum = V::add32(sum, V::dot(V::abs16(values), factors));
                }
                if V::any_above32(sum, SAFE_SUM) {
                    return plain(group, steps, out, stride);
                }
                halves[half] = pass::<V>(pairs, DOWN);
            }
            for half in 0..2 {
                let top = 4 * half;
                let [a, b] = paired::<V>(&halves[0][top..]);
                let [c, d] = paired::<V>(&halves[1][top..]);
                let columns = pass::<V>([a, b, c, d], ACROSS);
                let [upper, lower] = V::zip32(by_rows::<V>(&columns), by_rows::<V>(&columns[4..]));
                let out = &mut out[top * stride + part * V::BYTES / 2..];
                V::store_halves(upper, out, stride);
                V::store_halves(lower, &mut out[2 * stride..], stride);
            }
        }
    }
}

kernel! {
    /// Multiplies each group by `steps`, writes its 8 rows of 32 samples, and clears it. No value may be `i16::MIN`.
    pub fn inverse_transform(groups: &mut [Group], steps: &Group, out: &mut [u8], stride: usize) {
        for n in 0..groups.len() {
            V::transform(&groups[n], steps, &mut out[8 * GROUP * n..], stride);
            groups[n] = [0; 64 * GROUP];
        }
    }
}
