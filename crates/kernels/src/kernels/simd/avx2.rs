//! The vector as two AVX2 registers.

use super::{LANES, Lanes, Vector};
use bytemuck::cast;
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Avx2([__m256; 2]);

macro_rules! avx2 {
    ($($code:tt)*) => {
        // SAFETY: only code that `kernel!` has checked for AVX2, FMA and F16C names this type, and no pointer is
        // involved.
        unsafe { $($code)* }
    };
}

/// Evaluates the expression for each half.
macro_rules! halves {
    ($half:ident => $code:expr) => {
        avx2!([
            {
                let $half = 0;
                $code
            },
            {
                let $half = 1;
                $code
            }
        ])
    };
}

arithmetic! { Avx2, a, b:
    Add add halves!(h => _mm256_add_ps(a.0[h], b.0[h])),
    Sub sub halves!(h => _mm256_sub_ps(a.0[h], b.0[h])),
    Mul mul halves!(h => _mm256_mul_ps(a.0[h], b.0[h])),
    Div div halves!(h => _mm256_div_ps(a.0[h], b.0[h])),
}

/// For a byte shuffle: the byte from bit `first` of each of four words, and zeros above it.
#[inline(always)]
pub(super) fn byte_of_each_word(first: u32) -> [u32; 4] {
    let order = 0x8080_8000 + first / 8;
    [order, order + 4, order + 8, order + 12]
}

/// Transposes the low 4×4 and the high 4×4.
#[inline(always)]
fn transpose4([a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
    avx2! {
        let low_ab = _mm256_unpacklo_ps(a, b);
        let high_ab = _mm256_unpackhi_ps(a, b);
        let low_cd = _mm256_unpacklo_ps(c, d);
        let high_cd = _mm256_unpackhi_ps(c, d);
        [
            _mm256_shuffle_ps::<0x44>(low_ab, low_cd),
            _mm256_shuffle_ps::<0xEE>(low_ab, low_cd),
            _mm256_shuffle_ps::<0x44>(high_ab, high_cd),
            _mm256_shuffle_ps::<0xEE>(high_ab, high_cd),
        ]
    }
}

#[inline(always)]
fn transpose8(rows: [__m256; 8]) -> [__m256; 8] {
    let [a, b, c, d, e, f, g, h] = rows;
    let upper = transpose4([a, b, c, d]);
    let lower = transpose4([e, f, g, h]);
    let mut columns = rows;
    avx2! {
        for first in 0..4 {
            columns[first] = _mm256_permute2f128_ps::<0x20>(upper[first], lower[first]);
            columns[first + 4] = _mm256_permute2f128_ps::<0x31>(upper[first], lower[first]);
        }
    }
    columns
}

/// Lanes 0, 3 and 6 of `a`, lanes 1, 4 and 7 of `b`, and lanes 2 and 5 of `c`.
#[inline(always)]
fn weave(a: __m256, b: __m256, c: __m256) -> __m256 {
    avx2!(_mm256_blend_ps::<0x24>(_mm256_blend_ps::<0x92>(a, b), c))
}

#[inline(always)]
fn permute(vector: __m256, order: [i32; 8]) -> __m256 {
    avx2!(_mm256_permutevar8x32_ps(vector, cast(order)))
}

#[inline(always)]
fn split8(a: __m256, b: __m256, c: __m256) -> [__m256; 3] {
    [
        permute(weave(a, b, c), [0, 3, 6, 1, 4, 7, 2, 5]),
        permute(weave(c, a, b), [1, 4, 7, 2, 5, 0, 3, 6]),
        permute(weave(b, c, a), [2, 5, 0, 3, 6, 1, 4, 7]),
    ]
}

#[inline(always)]
fn join8(red: __m256, green: __m256, blue: __m256) -> [__m256; 3] {
    let red = permute(red, [0, 3, 6, 1, 4, 7, 2, 5]);
    let green = permute(green, [5, 0, 3, 6, 1, 4, 7, 2]);
    let blue = permute(blue, [2, 5, 0, 3, 6, 1, 4, 7]);
    [weave(red, green, blue), weave(blue, red, green), weave(green, blue, red)]
}

impl Vector for Avx2 {
    type Quad = super::quad::Sse;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([avx2!(_mm256_set1_ps(value)); 2])
    }
    #[inline(always)]
    fn load(lanes: &Lanes) -> Self {
        Self(cast(*lanes))
    }
    #[inline(always)]
    fn lanes(self) -> Lanes {
        cast(self.0)
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(halves!(h => _mm256_fmadd_ps(self.0[h], factor.0[h], term.0[h])))
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(halves!(h => _mm256_min_ps(self.0[h], other.0[h])))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(halves!(h => _mm256_max_ps(self.0[h], other.0[h])))
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(halves!(h => _mm256_floor_ps(self.0[h])))
    }
    #[inline(always)]
    fn if_below(self, bound: Self, yes: Self, no: Self) -> Self {
        Self(halves!(h => _mm256_blendv_ps(no.0[h], yes.0[h], _mm256_cmp_ps::<_CMP_LT_OQ>(self.0[h], bound.0[h]))))
    }
    #[inline(always)]
    fn all_within(self, low: Self, high: Self) -> bool {
        let [from, below] = [
            halves!(h => _mm256_cmp_ps::<_CMP_GE_OQ>(self.0[h], low.0[h])),
            halves!(h => _mm256_cmp_ps::<_CMP_LT_OQ>(self.0[h], high.0[h])),
        ];
        let [first, second] = halves!(h => _mm256_and_ps(from[h], below[h]));
        avx2!(_mm256_movemask_ps(_mm256_and_ps(first, second))) == 0xFF
    }

    #[inline(always)]
    fn from_u8(values: &[u8; LANES]) -> Self {
        let parts: [i64; 2] = cast(*values);
        Self(halves!(h => _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(parts[h])))))
    }
    #[inline(always)]
    fn from_u16(values: &[u16; LANES]) -> Self {
        let parts: [__m128i; 2] = cast(*values);
        Self(halves!(h => _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(parts[h]))))
    }
    #[inline(always)]
    fn from_i16(values: &[i16; LANES]) -> Self {
        let parts: [__m128i; 2] = cast(*values);
        Self(halves!(h => _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(parts[h]))))
    }
    #[inline(always)]
    fn to_u8(self) -> [u8; LANES] {
        let [low, high] = halves!(h => _mm256_cvtps_epi32(self.0[h]));
        let [low, high]: [__m128i; 2] = cast(avx2!(_mm256_permute4x64_epi64::<0xD8>(_mm256_packus_epi32(low, high))));
        cast(avx2!(_mm_packus_epi16(low, high)))
    }
    #[inline(always)]
    fn to_16_bits(self) -> [u16; LANES] {
        let [low, high] = halves!(h => _mm256_and_si256(_mm256_cvtps_epi32(self.0[h]), _mm256_set1_epi32(0xFFFF)));
        cast(avx2!(_mm256_permute4x64_epi64::<0xD8>(_mm256_packus_epi32(low, high))))
    }
    #[inline(always)]
    fn to_f16_bits(self) -> [u16; LANES] {
        cast(halves!(h => _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0[h])))
    }
    #[inline(always)]
    fn to_i32(self) -> [i32; LANES] {
        cast(halves!(h => _mm256_cvtps_epi32(self.0[h])))
    }
    #[inline(always)]
    fn shuffle(bytes: [u8; 16], order: [u8; 16]) -> [u8; 16] {
        cast(avx2!(_mm_shuffle_epi8(cast(bytes), cast(order))))
    }
    #[inline(always)]
    fn look_up(table: &[u8; 256], bytes: &[u8; 64]) -> [u8; 64] {
        let parts: [__m128i; 16] = cast(*table);
        let mut places: [__m256i; 2] = cast(*bytes);
        let mut found: [__m256i; 2] = cast([0u8; 64]);
        avx2! {
            for part in parts {
                for (found, place) in found.iter_mut().zip(&mut places) {
                    // A place outside this sixteenth of the table gets its top bit set, and so reads as 0.
                    let order = _mm256_adds_epu8(*place, _mm256_set1_epi8(0x70));
                    let picked = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(part), order);
                    *found = _mm256_or_si256(*found, picked);
                    *place = _mm256_sub_epi8(*place, _mm256_set1_epi8(16));
                }
            }
        }
        cast(found)
    }
    #[inline(always)]
    fn from_bits(bytes: &[u8; 4 * LANES]) -> Self {
        Self(cast(*bytes))
    }
    #[inline(always)]
    fn words(windows: [&[u8; 16]; LANES]) -> [Self; 4] {
        let mut rows = [[Self::splat(0.0).0[0]; 4]; 2];
        for i in 0..8 {
            let first = i / 4 * 8 + i % 4;
            rows[i / 4][i % 4] = avx2!(_mm256_set_m128(cast(*windows[first + 4]), cast(*windows[first])));
        }
        let (low, high) = (transpose4(rows[0]), transpose4(rows[1]));
        [Self([low[0], high[0]]), Self([low[1], high[1]]), Self([low[2], high[2]]), Self([low[3], high[3]])]
    }
    #[inline(always)]
    fn bit_field(self, first: u32, width: u32, signed: bool) -> Self {
        if (width, signed) == (8, false) {
            let order = cast([byte_of_each_word(first); 2]);
            return Self(halves!(h => _mm256_cvtepi32_ps(_mm256_shuffle_epi8(cast(self.0[h]), order))));
        }
        Self(halves!(h => {
            let top = _mm256_sll_epi32(cast(self.0[h]), _mm_cvtsi32_si128((32 - first - width) as i32));
            let down = _mm_cvtsi32_si128((32 - width) as i32);
            _mm256_cvtepi32_ps(if signed { _mm256_sra_epi32(top, down) } else { _mm256_srl_epi32(top, down) })
        }))
    }
    #[inline(always)]
    fn unzip(values: [Self; 2]) -> [Self; 2] {
        const IN_ORDER: [i32; 8] = [0, 1, 4, 5, 2, 3, 6, 7];
        [
            Self(halves!(h => permute(_mm256_shuffle_ps::<0x88>(values[h].0[0], values[h].0[1]), IN_ORDER))),
            Self(halves!(h => permute(_mm256_shuffle_ps::<0xDD>(values[h].0[0], values[h].0[1]), IN_ORDER))),
        ]
    }
    #[inline(always)]
    fn zip([a, b]: [Self; 2]) -> [Self; 2] {
        let low = halves!(h => _mm256_unpacklo_ps(a.0[h], b.0[h]));
        let high = halves!(h => _mm256_unpackhi_ps(a.0[h], b.0[h]));
        halves!(h => Self([
            _mm256_permute2f128_ps::<0x20>(low[h], high[h]),
            _mm256_permute2f128_ps::<0x31>(low[h], high[h]),
        ]))
    }
    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        let mut columns = rows;
        macro_rules! quarter {
            ($down:literal, $across:literal) => {
                let mut block = [rows[0].0[0]; 8];
                for i in 0..8 {
                    block[i] = rows[8 * $down + i].0[$across];
                }
                let block = transpose8(block);
                for i in 0..8 {
                    columns[8 * $across + i].0[$down] = block[i];
                }
            };
        }
        quarter!(0, 0);
        quarter!(0, 1);
        quarter!(1, 0);
        quarter!(1, 1);
        columns
    }
    #[inline(always)]
    fn split3([a, b, c]: [Self; 3]) -> [Self; 3] {
        let (low, high) = (split8(a.0[0], a.0[1], b.0[0]), split8(b.0[1], c.0[0], c.0[1]));
        [Self([low[0], high[0]]), Self([low[1], high[1]]), Self([low[2], high[2]])]
    }
    #[inline(always)]
    fn join3([red, green, blue]: [Self; 3]) -> [Self; 3] {
        let (low, high) = (join8(red.0[0], green.0[0], blue.0[0]), join8(red.0[1], green.0[1], blue.0[1]));
        [Self([low[0], low[1]]), Self([low[2], high[0]]), Self([high[1], high[2]])]
    }
}
