//! Vectors of integers in NEON.
// Whether an intrinsic needs `unsafe` depends on the compiler's version.
#![allow(unused_unsafe)]

use super::integers::Integers;
use crate::kernels::simd::neon::Neon;
use bytemuck::cast;
use std::arch::aarch64::*;

#[rustfmt::skip]
impl Integers for Neon {
    type I = int16x8_t;
    const BYTES: usize = 16;

    binary!(or = vorrq_s16, add16 = vaddq_s16, mul16 = vmulq_s16, mul_fraction16 = vqrdmulhq_s16);

    methods! {
        fn load(bytes: &[u8]) -> Self::I { bytemuck::pod_read_unaligned(&bytes[..16]) }
        fn load_lanes(lanes: [&[u8; 16]; 4]) -> Self::I { cast(*lanes[0]) }
        fn in_each_lane(bytes: [u8; 16]) -> Self::I { cast(bytes) }
        fn splat32(value: i32) -> Self::I { cast([value; 4]) }
        fn add32(a: Self::I, b: Self::I) -> Self::I { cast(vaddq_s32(cast(a), cast(b))) }
        fn sub32(a: Self::I, b: Self::I) -> Self::I { cast(vsubq_s32(cast(a), cast(b))) }
        fn abs16(a: Self::I) -> Self::I { vabsq_s16(a) }
        fn dot(a: Self::I, b: Self::I) -> Self::I {
            // Parting the pairs costs nothing for constants, and is shared among the products of one vector.
            let (a, b): (int32x4_t, int32x4_t) = (cast(a), cast(b));
            cast(vmlal_s16(vmull_s16(vmovn_s32(a), vmovn_s32(b)), vshrn_n_s32::<16>(a), vshrn_n_s32::<16>(b)))
        }
        fn shift_right32(a: Self::I, bits: i32) -> Self::I { cast(vshlq_s32(cast(a), vdupq_n_s32(-bits))) }
        fn any_above32(a: Self::I, bound: i32) -> bool { vmaxvq_s32(cast(a)) > bound }
        fn narrow_to_i16(a: Self::I, b: Self::I) -> Self::I { vqmovn_high_s32(vqmovn_s32(cast(a)), cast(b)) }
        fn narrow_to_u8(a: Self::I, b: Self::I) -> Self::I { cast(vqmovun_high_s16(vqmovun_s16(a), b)) }
        fn shuffle8(a: Self::I, order: Self::I) -> Self::I { cast(vqtbl1q_u8(cast(a), cast(order))) }
        fn zip8(a: Self::I, b: Self::I) -> [Self::I; 2] { cast(vzipq_u8(cast(a), cast(b))) }
        fn zip16(a: Self::I, b: Self::I) -> [Self::I; 2] { cast(vzipq_s16(a, b)) }
        fn zip32(a: Self::I, b: Self::I) -> [Self::I; 2] { cast(vzipq_s32(cast(a), cast(b))) }
        fn unzip32(a: Self::I, b: Self::I) -> [Self::I; 2] { cast(vuzpq_s32(cast(a), cast(b))) }
        fn store_halves(a: Self::I, out: &mut [u8], stride: usize) {
            let [first, second]: [[u8; 8]; 2] = cast(a);
            out[..8].copy_from_slice(&first);
            out[stride..stride + 8].copy_from_slice(&second);
        }
        fn store_lanes_in_turn(vectors: [Self::I; 3], out: &mut [u8]) {
            out[..48].copy_from_slice(bytemuck::cast_slice(&vectors));
        }
    }
}
