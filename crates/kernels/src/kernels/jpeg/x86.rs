//! Vectors of integers in AVX2 and AVX-512.

use super::integers::Integers;
use crate::kernels::simd::avx2::Avx2;
use crate::kernels::simd::avx512::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;

#[inline(always)]
fn put<T: bytemuck::Pod>(out: &mut [u8], at: usize, value: T) {
    out[at..at + size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
}

#[rustfmt::skip]
impl Integers for Avx2 {
    type I = __m256i;
    const BYTES: usize = 32;

    binary!(
        or = _mm256_or_si256, add16 = _mm256_add_epi16, add32 = _mm256_add_epi32, sub32 = _mm256_sub_epi32,
        mul16 = _mm256_mullo_epi16, mul_fraction16 = _mm256_mulhrs_epi16, dot = _mm256_madd_epi16,
        narrow_to_i16 = _mm256_packs_epi32, narrow_to_u8 = _mm256_packus_epi16, shuffle8 = _mm256_shuffle_epi8
    );

    methods! {
        fn load(bytes: &[u8]) -> __m256i { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
        fn load_lanes(lanes: [&[u8; 16]; 4]) -> __m256i { _mm256_set_m128i(cast(*lanes[1]), cast(*lanes[0])) }
        fn in_each_lane(bytes: [u8; 16]) -> __m256i { _mm256_broadcastsi128_si256(cast(bytes)) }
        fn splat32(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn abs16(a: __m256i) -> __m256i { _mm256_abs_epi16(a) }
        fn shift_right32(a: __m256i, bits: i32) -> __m256i { _mm256_sra_epi32(a, _mm_cvtsi32_si128(bits)) }
        fn any_above32(a: __m256i, bound: i32) -> bool {
            _mm256_movemask_epi8(_mm256_cmpgt_epi32(a, _mm256_set1_epi32(bound))) != 0
        }
        fn zip8(a: __m256i, b: __m256i) -> [__m256i; 2] { [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)] }
        fn zip16(a: __m256i, b: __m256i) -> [__m256i; 2] { [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)] }
        fn zip32(a: __m256i, b: __m256i) -> [__m256i; 2] { [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)] }
        fn unzip32(a: __m256i, b: __m256i) -> [__m256i; 2] {
            let a = _mm256_castsi256_ps(a);
            let b = _mm256_castsi256_ps(b);
            let (even, odd) = (_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xDD>(a, b));
            [_mm256_castps_si256(even), _mm256_castps_si256(odd)]
        }
        fn store_halves(a: __m256i, out: &mut [u8], stride: usize) {
            let sorted = _mm256_permute4x64_epi64::<0xD8>(a);
            put(out, 0, _mm256_castsi256_si128(sorted));
            put(out, stride, _mm256_extracti128_si256::<1>(sorted));
        }
        fn store_lanes_in_turn(vectors: [__m256i; 3], out: &mut [u8]) {
            let [a, b, c] = vectors;
            put(out, 0, _mm256_permute2x128_si256::<0x20>(a, b));
            put(out, 32, _mm256_permute2x128_si256::<0x30>(c, a));
            put(out, 64, _mm256_permute2x128_si256::<0x31>(b, c));
        }
    }
}

#[rustfmt::skip]
impl Integers for Avx512 {
    type I = __m512i;
    const BYTES: usize = 64;

    binary!(
        or = _mm512_or_si512, add16 = _mm512_add_epi16, add32 = _mm512_add_epi32, sub32 = _mm512_sub_epi32,
        mul16 = _mm512_mullo_epi16, mul_fraction16 = _mm512_mulhrs_epi16, dot = _mm512_madd_epi16,
        narrow_to_i16 = _mm512_packs_epi32, narrow_to_u8 = _mm512_packus_epi16, shuffle8 = _mm512_shuffle_epi8
    );

    methods! {
        fn load(bytes: &[u8]) -> __m512i { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
        fn load_lanes(lanes: [&[u8; 16]; 4]) -> __m512i {
            let lower = _mm512_castsi256_si512(_mm256_set_m128i(cast(*lanes[1]), cast(*lanes[0])));
            _mm512_inserti64x4::<1>(lower, _mm256_set_m128i(cast(*lanes[3]), cast(*lanes[2])))
        }
        fn in_each_lane(bytes: [u8; 16]) -> __m512i { _mm512_broadcast_i32x4(cast(bytes)) }
        fn splat32(value: i32) -> __m512i { _mm512_set1_epi32(value) }
        fn abs16(a: __m512i) -> __m512i { _mm512_abs_epi16(a) }
        fn shift_right32(a: __m512i, bits: i32) -> __m512i { _mm512_sra_epi32(a, _mm_cvtsi32_si128(bits)) }
        fn any_above32(a: __m512i, bound: i32) -> bool { _mm512_cmpgt_epi32_mask(a, _mm512_set1_epi32(bound)) != 0 }
        fn zip8(a: __m512i, b: __m512i) -> [__m512i; 2] { [_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)] }
        fn zip16(a: __m512i, b: __m512i) -> [__m512i; 2] { [_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)] }
        fn zip32(a: __m512i, b: __m512i) -> [__m512i; 2] { [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)] }
        fn unzip32(a: __m512i, b: __m512i) -> [__m512i; 2] {
            let a = _mm512_castsi512_ps(a);
            let b = _mm512_castsi512_ps(b);
            let (even, odd) = (_mm512_shuffle_ps::<0x88>(a, b), _mm512_shuffle_ps::<0xDD>(a, b));
            [_mm512_castps_si512(even), _mm512_castps_si512(odd)]
        }
        fn store_halves(a: __m512i, out: &mut [u8], stride: usize) {
            let sorted = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), a);
            put(out, 0, _mm512_castsi512_si256(sorted));
            put(out, stride, _mm512_extracti64x4_epi64::<1>(sorted));
        }
        fn store_lanes_in_turn(vectors: [__m512i; 3], out: &mut [u8]) {
            let [a, b, c] = vectors;
            let first = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 1, 8, 9, 0, 0, 2, 3), b);
            let second = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(10, 11, 0, 0, 4, 5, 12, 13), b);
            let third = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 0, 6, 7, 14, 15, 0, 0), b);
            let out = out[..192].as_mut_ptr();
            _mm512_storeu_si512(out.cast(), _mm512_mask_shuffle_i64x2::<0x00>(first, 0x30, c, c));
            _mm512_storeu_si512(out.add(64).cast(), _mm512_mask_shuffle_i64x2::<0x55>(second, 0x0C, c, c));
            _mm512_storeu_si512(out.add(128).cast(), _mm512_mask_shuffle_i64x2::<0xFA>(third, 0xC3, c, c));
        }
    }
}
