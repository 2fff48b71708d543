//! Searches in runs of 64 values, with one bit of the result for each place.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// Gathers the top bit of each of eight bytes. The product lays them side by side in its highest byte.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn top_bits(bytes: &[u8; 64]) -> u64 {
    let mut places = 0;
    for (n, &part) in bytes.as_chunks::<8>().0.iter().enumerate() {
        let tops = u64::from_le_bytes(part) & 0x8080_8080_8080_8080;
        places |= tops.wrapping_mul(0x0002_0408_1020_4081) >> 56 << (8 * n);
    }
    places
}

/// The places that hold `value`.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn places_of(value: u8, bytes: &[u8; 64]) -> u64 {
    top_bits(&bytes.map(|byte| if byte == value { 0xFF } else { 0 }))
}

/// The places whose bit 7 is set.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn places_of_bit_7(words: &[u32; 64]) -> u64 {
    top_bits(&words.map(|word| word as u8))
}

/// The places that hold `value`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn places_of(value: u8, bytes: &[u8; 64]) -> u64 {
    let mut places = 0;
    for (n, &part) in bytes.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 has SSE2.
        let found = unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(bytemuck::cast(part), _mm_set1_epi8(value as i8))) };
        places |= u64::from(found as u16) << (16 * n);
    }
    places
}

/// The places whose bit 7 is set.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn places_of_bit_7(words: &[u32; 64]) -> u64 {
    let mut places = 0;
    for (n, &part) in words.as_chunks::<16>().0.iter().enumerate() {
        let [a, b, c, d]: [__m128i; 4] = bytemuck::cast(part);
        // SAFETY: every x86-64 has SSE2.
        let found = unsafe {
            let first = _mm_packs_epi32(_mm_slli_epi32::<24>(a), _mm_slli_epi32::<24>(b));
            let second = _mm_packs_epi32(_mm_slli_epi32::<24>(c), _mm_slli_epi32::<24>(d));
            _mm_movemask_epi8(_mm_packs_epi16(first, second))
        };
        places |= u64::from(found as u16) << (16 * n);
    }
    places
}
