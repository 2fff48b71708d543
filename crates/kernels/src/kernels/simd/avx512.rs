//! The vector as one AVX-512 register.

use super::{LANES, Lanes, Vector};
use std::arch::x86_64::*;
use std::mem::transmute;

#[derive(Clone, Copy)]
pub struct Avx512(__m512);

macro_rules! avx512 {
    ($($code:tt)*) => {
        // SAFETY: only code that `kernel!` has checked for AVX-512 names this type. The transmutes are between
        // plain numbers of one size, and no pointer is involved.
        unsafe { $($code)* }
    };
}

arithmetic! { Avx512, a, b:
    Add add avx512!(_mm512_add_ps(a.0, b.0)),
    Sub sub avx512!(_mm512_sub_ps(a.0, b.0)),
    Mul mul avx512!(_mm512_mul_ps(a.0, b.0)),
    Div div avx512!(_mm512_div_ps(a.0, b.0)),
}

/// The lanes whose number is 0, 1 and 2 modulo 3.
const THIRDS: [u16; 3] = [0x9249, 0x2492, 0x4924];

/// Lane `i` of the result is lane `(factor * i + offset) % 16`.
#[inline(always)]
fn stride(vector: __m512, factor: usize, offset: usize) -> __m512 {
    let mut order = [0; LANES];
    for (i, lane) in order.iter_mut().enumerate() {
        *lane = ((factor * i + offset) % LANES) as i32;
    }
    avx512!(_mm512_permutexvar_ps(transmute::<[i32; LANES], __m512i>(order), vector))
}

/// Lane `i` comes from the vector `k` for which `i % 3 == thirds[k]`.
#[inline(always)]
fn weave(vectors: [__m512; 3], thirds: [usize; 3]) -> __m512 {
    let two = avx512!(_mm512_mask_blend_ps(THIRDS[thirds[1]], vectors[0], vectors[1]));
    avx512!(_mm512_mask_blend_ps(THIRDS[thirds[2]], two, vectors[2]))
}

/// Transposes each quarter's 4×4.
#[inline(always)]
fn transpose4([a, b, c, d]: [Avx512; 4]) -> [Avx512; 4] {
    avx512! {
        let low_ab = _mm512_unpacklo_ps(a.0, b.0);
        let high_ab = _mm512_unpackhi_ps(a.0, b.0);
        let low_cd = _mm512_unpacklo_ps(c.0, d.0);
        let high_cd = _mm512_unpackhi_ps(c.0, d.0);
        [
            Avx512(_mm512_shuffle_ps::<0x44>(low_ab, low_cd)),
            Avx512(_mm512_shuffle_ps::<0xEE>(low_ab, low_cd)),
            Avx512(_mm512_shuffle_ps::<0x44>(high_ab, high_cd)),
            Avx512(_mm512_shuffle_ps::<0xEE>(high_ab, high_cd)),
        ]
    }
}

impl Vector for Avx512 {
    type Quad = super::quad::Sse;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx512!(_mm512_set1_ps(value)))
    }
    #[inline(always)]
    fn load(lanes: &Lanes) -> Self {
        Self(avx512!(transmute::<Lanes, __m512>(*lanes)))
    }
    #[inline(always)]
    fn lanes(self) -> Lanes {
        avx512!(transmute::<__m512, Lanes>(self.0))
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(avx512!(_mm512_fmadd_ps(self.0, factor.0, term.0)))
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(avx512!(_mm512_min_ps(self.0, other.0)))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(avx512!(_mm512_max_ps(self.0, other.0)))
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(avx512!(_mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(self.0)))
    }
    #[inline(always)]
    fn if_below(self, bound: Self, yes: Self, no: Self) -> Self {
        Self(avx512!(_mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, bound.0), no.0, yes.0)))
    }
    #[inline(always)]
    fn all_within(self, low: Self, high: Self) -> bool {
        let from = avx512!(_mm512_cmp_ps_mask::<_CMP_GE_OQ>(self.0, low.0));
        avx512!(_mm512_mask_cmp_ps_mask::<_CMP_LT_OQ>(from, self.0, high.0)) == u16::MAX
    }

    #[inline(always)]
    fn from_u8(values: &[u8; LANES]) -> Self {
        Self(avx512!(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytemuck::cast(*values)))))
    }
    #[inline(always)]
    fn from_u16(values: &[u16; LANES]) -> Self {
        Self(avx512!(_mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(bytemuck::cast(*values)))))
    }
    #[inline(always)]
    fn from_i16(values: &[i16; LANES]) -> Self {
        Self(avx512!(_mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(bytemuck::cast(*values)))))
    }
    #[inline(always)]
    fn to_u8(self) -> [u8; LANES] {
        bytemuck::cast(avx512!(_mm512_cvtepi32_epi8(_mm512_cvtps_epi32(self.0))))
    }
    #[inline(always)]
    fn planes_from_u8(pixels: &[u8; 3 * LANES]) -> [Self; 3] {
        // Four pixels go to each quarter of the register, within which bytes can move.
        const QUARTERS: [i32; LANES] = [0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 16, 0, 17, 18, 19, 0];
        let [a, b, c]: [[u8; LANES]; 3] = bytemuck::cast(*pixels);
        avx512! {
            let head = _mm512_zextsi256_si512(bytemuck::cast([a, b]));
            let tail = _mm512_zextsi128_si512(bytemuck::cast(c));
            let quarters = _mm512_permutex2var_epi32(head, transmute::<[i32; LANES], __m512i>(QUARTERS), tail);
            let mut planes = [Self::splat(0.0); 3];
            for k in 0..3 {
                // A place whose top bit is set gives 0.
                let places = _mm512_add_epi32(_mm512_set4_epi32(9, 6, 3, 0), _mm512_set1_epi32(k as i32 - 256));
                planes[k] = Self(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, places)));
            }
            planes
        }
    }
    #[inline(always)]
    fn planes_to_u8(planes: [Self; 3]) -> [u8; 3 * LANES] {
        const WOVEN: [[u8; 16]; 4] = [[0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0]; 4];
        const GAPLESS: [i32; LANES] = [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0];
        let [a, b, c, _]: [[u8; LANES]; 4] = avx512! {
            let mut levels = [_mm512_setzero_si512(); 3];
            for k in 0..3 {
                // NaN passes, and becomes the lowest integer. Packing makes what is negative 0.
                levels[k] = _mm512_cvtps_epi32(_mm512_min_ps(_mm512_set1_ps(255.0), planes[k].0));
            }
            let [red, green, blue] = levels;
            let bytes = _mm512_packus_epi16(_mm512_packus_epi32(red, green), _mm512_packus_epi32(blue, blue));
            let woven = _mm512_shuffle_epi8(bytes, transmute::<[[u8; 16]; 4], __m512i>(WOVEN));
            transmute::<__m512i, [[u8; LANES]; 4]>(_mm512_permutexvar_epi32(transmute::<[i32; LANES], __m512i>(GAPLESS), woven))
        };
        bytemuck::cast([a, b, c])
    }
    #[inline(always)]
    fn to_16_bits(self) -> [u16; LANES] {
        bytemuck::cast(avx512!(_mm512_cvtepi32_epi16(_mm512_cvtps_epi32(self.0))))
    }
    #[inline(always)]
    fn to_f16_bits(self) -> [u16; LANES] {
        bytemuck::cast(avx512!(_mm512_cvtps_ph::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(self.0)))
    }
    #[inline(always)]
    fn to_i32(self) -> [i32; LANES] {
        avx512!(transmute::<__m512i, [i32; LANES]>(_mm512_cvtps_epi32(self.0)))
    }
    #[inline(always)]
    fn shuffle(bytes: [u8; 16], order: [u8; 16]) -> [u8; 16] {
        super::avx2::Avx2::shuffle(bytes, order)
    }
    #[inline(always)]
    fn look_up(table: &[u8; 256], bytes: &[u8; 64]) -> [u8; 64] {
        // The table as 128 words. The upper seven bits of a byte pick the word, and the lowest picks its half.
        avx512! {
            let [a, b, c, d] = transmute::<[u8; 256], [__m512i; 4]>(*table);
            let pairs = transmute::<[u8; 64], __m512i>(*bytes);
            let mut found = [pairs, _mm512_srli_epi16::<8>(pairs)];
            for byte in &mut found {
                let word = _mm512_srli_epi16::<1>(*byte);
                let lower = _mm512_permutex2var_epi16(a, word, b);
                let upper = _mm512_permutex2var_epi16(c, word, d);
                let both = _mm512_mask_blend_epi16(_mm512_test_epi16_mask(*byte, _mm512_set1_epi16(0x80)), lower, upper);
                *byte = _mm512_srlv_epi16(both, _mm512_and_si512(_mm512_slli_epi16::<3>(*byte), _mm512_set1_epi16(8)));
            }
            let joined = _mm512_mask_blend_epi8(0xAAAA_AAAA_AAAA_AAAA, found[0], _mm512_slli_epi16::<8>(found[1]));
            transmute::<__m512i, [u8; 64]>(joined)
        }
    }
    #[inline(always)]
    fn from_bits(bytes: &[u8; 4 * LANES]) -> Self {
        Self(avx512!(transmute::<[u8; 64], __m512>(*bytes)))
    }
    #[inline(always)]
    fn words(windows: [&[u8; 16]; LANES]) -> [Self; 4] {
        let mut rows = [Self::splat(0.0); 4];
        for i in 0..4 {
            rows[i].0 = avx512! {
                let row = _mm512_castps128_ps512(bytemuck::cast(*windows[i]));
                let row = _mm512_insertf32x4::<1>(row, bytemuck::cast(*windows[i + 4]));
                let row = _mm512_insertf32x4::<2>(row, bytemuck::cast(*windows[i + 8]));
                _mm512_insertf32x4::<3>(row, bytemuck::cast(*windows[i + 12]))
            };
        }
        transpose4(rows)
    }
    #[inline(always)]
    fn bit_field(self, first: u32, width: u32, signed: bool) -> Self {
        avx512! {
            if (width, signed) == (8, false) {
                let order = transmute::<[[u32; 4]; 4], __m512i>([super::avx2::byte_of_each_word(first); 4]);
                return Self(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(_mm512_castps_si512(self.0), order)));
            }
            let top = _mm512_sll_epi32(_mm512_castps_si512(self.0), _mm_cvtsi32_si128((32 - first - width) as i32));
            let down = _mm_cvtsi32_si128((32 - width) as i32);
            Self(_mm512_cvtepi32_ps(if signed { _mm512_sra_epi32(top, down) } else { _mm512_srl_epi32(top, down) }))
        }
    }
    #[inline(always)]
    fn unzip(values: [Self; 2]) -> [Self; 2] {
        avx512! {
            let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
            let [low, high] = values;
            [Self(_mm512_permutex2var_ps(low.0, even, high.0)), Self(_mm512_permutex2var_ps(low.0, odd, high.0))]
        }
    }
    #[inline(always)]
    fn zip([a, b]: [Self; 2]) -> [Self; 2] {
        avx512! {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [Self(_mm512_permutex2var_ps(a.0, low, b.0)), Self(_mm512_permutex2var_ps(a.0, high, b.0))]
        }
    }
    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        let mut quads = rows;
        let mut columns = rows;
        avx512! {
            for first in [0, 4, 8, 12] {
                let four = transpose4([rows[first], rows[first + 1], rows[first + 2], rows[first + 3]]);
                quads[first..first + 4].copy_from_slice(&four);
            }
            for first in 0..4 {
                let [a, b, c, d] = [quads[first].0, quads[first + 4].0, quads[first + 8].0, quads[first + 12].0];
                let even_ab = _mm512_shuffle_f32x4::<0x88>(a, b);
                let odd_ab = _mm512_shuffle_f32x4::<0xDD>(a, b);
                let even_cd = _mm512_shuffle_f32x4::<0x88>(c, d);
                let odd_cd = _mm512_shuffle_f32x4::<0xDD>(c, d);
                columns[first].0 = _mm512_shuffle_f32x4::<0x88>(even_ab, even_cd);
                columns[first + 4].0 = _mm512_shuffle_f32x4::<0x88>(odd_ab, odd_cd);
                columns[first + 8].0 = _mm512_shuffle_f32x4::<0xDD>(even_ab, even_cd);
                columns[first + 12].0 = _mm512_shuffle_f32x4::<0xDD>(odd_ab, odd_cd);
            }
        }
        columns
    }
    // 3 and 16 share no factor, so a channel occupies each lane in exactly one of the three vectors.
    #[inline(always)]
    fn split3([a, b, c]: [Self; 3]) -> [Self; 3] {
        let pixels = [a.0, b.0, c.0];
        [
            Self(stride(weave(pixels, [0, 2, 1]), 3, 0)),
            Self(stride(weave(pixels, [1, 0, 2]), 3, 1)),
            Self(stride(weave(pixels, [2, 1, 0]), 3, 2)),
        ]
    }
    #[inline(always)]
    fn join3([red, green, blue]: [Self; 3]) -> [Self; 3] {
        let placed = [stride(red.0, 11, 0), stride(green.0, 11, 5), stride(blue.0, 11, 10)];
        [Self(weave(placed, [0, 1, 2])), Self(weave(placed, [2, 0, 1])), Self(weave(placed, [1, 2, 0]))]
    }
}
