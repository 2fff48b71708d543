//! Four floats: adjacent channels of one pixel, for kernels that work a point at a time.

pub trait Quad: Copy {
    fn load(values: [f32; 4]) -> Self;
    fn values(self) -> [f32; 4];
    fn from_u8(values: [u8; 4]) -> Self;
    fn from_u16(values: [u16; 4]) -> Self;
    fn from_i16(values: [i16; 4]) -> Self;
    /// `self + other * weight`, rounded once.
    fn add_scaled(self, other: Self, weight: f32) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::load([0.0; 4])
    }
}

impl Quad for [f32; 4] {
    #[inline]
    fn load(values: [f32; 4]) -> Self {
        values
    }
    #[inline]
    fn values(self) -> [f32; 4] {
        self
    }
    #[inline]
    fn from_u8(values: [u8; 4]) -> Self {
        values.map(f32::from)
    }
    #[inline]
    fn from_u16(values: [u16; 4]) -> Self {
        values.map(f32::from)
    }
    #[inline]
    fn from_i16(values: [i16; 4]) -> Self {
        values.map(f32::from)
    }
    #[inline(never)]
    fn add_scaled(self, other: Self, weight: f32) -> Self {
        std::array::from_fn(|i| super::fused::mul_add(other[i], weight, self[i]))
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::Sse;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use bytemuck::cast;
    use std::arch::x86_64::*;

    #[derive(Clone, Copy)]
    pub struct Sse(__m128);

    macro_rules! sse {
        ($code:expr) => {
            // SAFETY: this type is reached only through the AVX2 and AVX-512 vectors, whose features include
            // SSE4.1 and FMA, and no pointer is involved.
            unsafe { $code }
        };
    }

    impl super::Quad for Sse {
        #[inline(always)]
        fn load(values: [f32; 4]) -> Self {
            Self(cast(values))
        }
        #[inline(always)]
        fn values(self) -> [f32; 4] {
            cast(self.0)
        }
        #[inline(always)]
        fn from_u8(values: [u8; 4]) -> Self {
            Self(sse!(_mm_cvtepi32_ps(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(cast(values))))))
        }
        #[inline(always)]
        fn from_u16(values: [u16; 4]) -> Self {
            Self(sse!(_mm_cvtepi32_ps(_mm_cvtepu16_epi32(_mm_cvtsi64_si128(cast(values))))))
        }
        #[inline(always)]
        fn from_i16(values: [i16; 4]) -> Self {
            Self(sse!(_mm_cvtepi32_ps(_mm_cvtepi16_epi32(_mm_cvtsi64_si128(cast(values))))))
        }
        #[inline(always)]
        fn add_scaled(self, other: Self, weight: f32) -> Self {
            Self(sse!(_mm_fmadd_ps(other.0, _mm_set1_ps(weight), self.0)))
        }
    }
}
