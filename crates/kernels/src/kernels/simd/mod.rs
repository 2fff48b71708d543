//! One vector type of 16 floats, whatever the hardware's width, so that sums have one order everywhere.

/// Implements a vector's operators. Each expression gives the lanes of the result from the operands, `a` and `b`.
macro_rules! arithmetic {
    ($vector:ty, $a:ident, $b:ident: $($trait:ident $method:ident $lanes:expr,)*) => {$(
        impl std::ops::$trait for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                Self($lanes)
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
mod fused;
#[cfg(target_arch = "aarch64")]
pub(super) mod neon;
pub(super) mod portable;
mod quad;

pub use quad::Quad;
use std::ops::{Add, Div, Mul, Sub};

pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];

/// A kernel's working memory, where no vector straddles two cache lines. With one on the stack, the compiler also
/// aligns the registers that it spills.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Aligned<T>(pub T);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tier {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(pub(super) Tier);

impl Isa {
    /// From the slowest to the fastest.
    pub fn available() -> Vec<Isa> {
        #[allow(unused_mut)]
        let mut found = vec![Isa(Tier::Portable)];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") {
                found.push(Isa(Tier::Avx2));
                if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                    found.push(Isa(Tier::Avx512));
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        found.push(Isa(Tier::Neon));
        found
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Tier::Portable => "scalar",
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            Tier::Neon => "neon",
        }
    }

    /// The one that `AUGSPEC_SIMD` names, else the fastest.
    pub fn from_environment() -> Result<Isa, String> {
        let available = Isa::available();
        let wanted = std::env::var_os("AUGSPEC_SIMD").unwrap_or_default();
        let found = available.iter().rfind(|isa| wanted.is_empty() || wanted.eq_ignore_ascii_case(isa.name()));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|isa| isa.name()).collect();
            format!("AUGSPEC_SIMD is {wanted:?}; unset it, or use one that this processor has: {}", names.join(", "))
        })
    }
}

/// Defines `fn name(isa: Isa, ...)`. The body is compiled once for each instruction set, with `V` as its
/// [`Vector`]. Helpers that it calls must be `#[inline(always)]`, or they lose the instruction set.
/// Generic parameters go in square brackets.
macro_rules! kernel {
    ($(#[$meta:meta])* $visibility:vis fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$meta])*
        $visibility fn $name$(<$($generics)*>)?(isa: $crate::kernels::simd::Isa, $($argument: $type),*) $(-> $result)? {
            use $crate::kernels::simd;
            fn portable$(<$($generics)*>)?($($argument: $type),*) $(-> $result)? {
                #[allow(dead_code)]
                type V = simd::portable::Portable;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,f16c")]
            fn avx2$(<$($generics)*>)?($($argument: $type),*) $(-> $result)? {
                #[allow(dead_code)]
                type V = simd::avx2::Avx2;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")]
            fn avx512$(<$($generics)*>)?($($argument: $type),*) $(-> $result)? {
                #[allow(dead_code)]
                type V = simd::avx512::Avx512;
                $body
            }
            #[cfg(target_arch = "aarch64")]
            fn neon$(<$($generics)*>)?($($argument: $type),*) $(-> $result)? {
                #[allow(dead_code)]
                type V = simd::neon::Neon;
                $body
            }
            match isa.0 {
                simd::Tier::Portable => portable($($argument),*),
                #[cfg(target_arch = "aarch64")]
                simd::Tier::Neon => neon($($argument),*),
                #[cfg(target_arch = "x86_64")]
                // SAFETY: `Isa::available` makes this level only when the processor has its features.
                simd::Tier::Avx2 => unsafe { avx2($($argument),*) },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as above.
                simd::Tier::Avx512 => unsafe { avx512($($argument),*) },
            }
        }
    };
}

/// Sixteen floats. The x86 implementations are named by [`kernel!`] alone, behind its feature check.
pub trait Vector: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    type Quad: Quad;

    fn splat(value: f32) -> Self;
    fn load(lanes: &Lanes) -> Self;
    fn lanes(self) -> Lanes;
    /// `self * factor + term`, rounded once.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// `other` where either is NaN.
    fn min(self, other: Self) -> Self;
    /// `other` where either is NaN.
    fn max(self, other: Self) -> Self;
    fn floor(self) -> Self;
    /// `yes` where `self < bound`, else `no`.
    fn if_below(self, bound: Self, yes: Self, no: Self) -> Self;

    /// Whether every lane lies in `low..high`. NaN does not.
    fn all_within(self, low: Self, high: Self) -> bool;
    fn from_u8(values: &[u8; LANES]) -> Self;
    fn from_u16(values: &[u16; LANES]) -> Self;
    fn from_i16(values: &[i16; LANES]) -> Self;
    /// Rounds ties to even. The lanes must lie in 0..=255.
    fn to_u8(self) -> [u8; LANES];
    /// Rounds ties to even and keeps the low 16 bits. The lanes must fit `i16` or `u16`.
    fn to_16_bits(self) -> [u16; LANES];
    fn to_f16_bits(self) -> [u16; LANES];
    /// Rounds ties to even. The lanes must fit.
    fn to_i32(self) -> [i32; LANES];
    /// Byte `i` of the result is `bytes[order[i]]`. The order must be below 16.
    fn shuffle(bytes: [u8; 16], order: [u8; 16]) -> [u8; 16];

    #[inline(always)]
    fn look_up(table: &[u8; 256], bytes: &[u8; 64]) -> [u8; 64] {
        bytes.map(|byte| table[usize::from(byte)])
    }

    /// The bytes as they are, to be moved by `transpose` and read by `bit_field`.
    fn from_bits(bytes: &[u8; 4 * LANES]) -> Self;
    /// Lane `i` of vector `k` holds bytes `4 * k..4 * k + 4` of window `i`, to be read by `bit_field`.
    fn words(windows: [&[u8; 16]; LANES]) -> [Self; 4];
    /// The integer in `width` bits of each lane, from bit `first` up.
    fn bit_field(self, first: u32, width: u32, signed: bool) -> Self;
    /// The even and the odd ones of 32 values.
    fn unzip(values: [Self; 2]) -> [Self; 2];
    /// The lanes of both in turn.
    fn zip(values: [Self; 2]) -> [Self; 2];
    fn transpose(rows: [Self; LANES]) -> [Self; LANES];
    /// Sixteen interleaved pixels of three channels, as three planes.
    fn split3(pixels: [Self; 3]) -> [Self; 3];
    fn join3(planes: [Self; 3]) -> [Self; 3];

    /// Sixteen pixels of three bytes, as three planes.
    #[inline(always)]
    fn planes_from_u8(pixels: &[u8; 3 * LANES]) -> [Self; 3] {
        let [a, b, c]: [[u8; LANES]; 3] = bytemuck::cast(*pixels);
        Self::split3([Self::from_u8(&a), Self::from_u8(&b), Self::from_u8(&c)])
    }

    /// The way back. It clamps to 0..255, and makes NaN 0.
    #[inline(always)]
    fn planes_to_u8(mut planes: [Self; 3]) -> [u8; 3 * LANES] {
        for plane in &mut planes {
            *plane = plane.max(Self::splat(0.0)).min(Self::splat(255.0));
        }
        let [a, b, c] = Self::join3(planes);
        bytemuck::cast([a.to_u8(), b.to_u8(), c.to_u8()])
    }

    #[inline(always)]
    fn store(self, lanes: &mut Lanes) {
        *lanes = self.lanes();
    }

    /// The first 16 of `values`.
    #[inline(always)]
    fn read(values: &[f32]) -> Self {
        Self::load(values.first_chunk().expect("rows are padded to whole vectors"))
    }

    #[inline(always)]
    fn write(self, values: &mut [f32]) {
        self.store(values.first_chunk_mut().expect("rows are padded to whole vectors"));
    }

    /// NaN stays NaN.
    #[inline(always)]
    fn clamp(self, low: Self, high: Self) -> Self {
        high.min(low.max(self))
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let mut lanes = self.lanes();
        for half in [8, 4, 2, 1] {
            for i in 0..half {
                lanes[i] += lanes[i + half];
            }
        }
        lanes[0]
    }
}

/// Lane `i` holds `i`.
pub const COUNTING: Lanes = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
