//! Vectors of integers. Every operation but the stores acts on each 16-byte lane by itself.

/// Implemented for the types that `kernel!` calls `V`, where the processor has vectors.
pub trait Integers {
    type I: Copy;
    const BYTES: usize;

    /// The first `BYTES` of `bytes`.
    fn load(bytes: &[u8]) -> Self::I;
    /// One of these for each lane that there is.
    fn load_lanes(lanes: [&[u8; 16]; 4]) -> Self::I;
    fn in_each_lane(bytes: [u8; 16]) -> Self::I;
    fn splat32(value: i32) -> Self::I;
    fn or(a: Self::I, b: Self::I) -> Self::I;
    fn add16(a: Self::I, b: Self::I) -> Self::I;
    fn add32(a: Self::I, b: Self::I) -> Self::I;
    fn sub32(a: Self::I, b: Self::I) -> Self::I;
    fn abs16(a: Self::I) -> Self::I;
    fn mul16(a: Self::I, b: Self::I) -> Self::I;
    /// `(a * b + 2^14) >> 15`
    fn mul_fraction16(a: Self::I, b: Self::I) -> Self::I;
    /// The 32-bit dot products of pairs of 16-bit values.
    fn dot(a: Self::I, b: Self::I) -> Self::I;
    fn shift_right32(a: Self::I, bits: i32) -> Self::I;
    fn any_above32(a: Self::I, bound: i32) -> bool;
    /// Saturates.
    fn narrow_to_i16(a: Self::I, b: Self::I) -> Self::I;
    /// Saturates.
    fn narrow_to_u8(a: Self::I, b: Self::I) -> Self::I;
    /// An index of 128 gives zero.
    fn shuffle8(a: Self::I, order: Self::I) -> Self::I;
    fn zip8(a: Self::I, b: Self::I) -> [Self::I; 2];
    fn zip16(a: Self::I, b: Self::I) -> [Self::I; 2];
    fn zip32(a: Self::I, b: Self::I) -> [Self::I; 2];
    fn unzip32(a: Self::I, b: Self::I) -> [Self::I; 2];
    /// Writes the first halves of all lanes at the start of `out`, and the second halves `stride` further.
    fn store_halves(a: Self::I, out: &mut [u8], stride: usize);
    /// Writes lane 0 of each vector, then lane 1 of each, and so on.
    fn store_lanes_in_turn(vectors: [Self::I; 3], out: &mut [u8]);

    #[inline(always)]
    fn pairs(first: i16, second: i16) -> Self::I {
        Self::splat32(i32::from(second) << 16 | i32::from(first as u16))
    }
}

#[allow(unused_macros)]
macro_rules! methods {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: every 64-bit Arm has NEON, and only `kernel!` names the x86 types, after it has checked their
            // features. Memory is reached through checked slices alone.
            unsafe { $body }
        }
    )*};
}

#[allow(unused_macros)]
macro_rules! binary {
    ($($name:ident = $intrinsic:ident),*) => {
        methods! { $(fn $name(a: Self::I, b: Self::I) -> Self::I { $intrinsic(a, b) })* }
    };
}
