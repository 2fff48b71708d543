//! The vector as four NEON registers. Every 64-bit Arm has them.
// Whether an intrinsic needs `unsafe` depends on the compiler's version.
#![allow(unused_unsafe)]

use super::portable::Portable;
use super::{LANES, Lanes, Quad, Vector};
use bytemuck::cast;
use std::arch::aarch64::*;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Neon([float32x4_t; 4]);

macro_rules! neon {
    ($($code:tt)*) => {
        // SAFETY: NEON is part of the architecture that this file is compiled for, and no pointer is involved.
        unsafe { $($code)* }
    };
}

/// Evaluates the expression for each quarter.
macro_rules! quarters {
    ($quarter:ident => $code:expr) => {
        from_fn::<_, 4, _>(
            #[inline(always)]
            |$quarter| neon!($code),
        )
    };
}

arithmetic! { Neon, a, b:
    Add add quarters!(q => vaddq_f32(a.0[q], b.0[q])),
    Sub sub quarters!(q => vsubq_f32(a.0[q], b.0[q])),
    Mul mul quarters!(q => vmulq_f32(a.0[q], b.0[q])),
    Div div quarters!(q => vdivq_f32(a.0[q], b.0[q])),
}

#[inline(always)]
fn transpose4([a, b, c, d]: [float32x4_t; 4]) -> [float32x4_t; 4] {
    neon! {
        let (low, high) = ([vzip1q_f32(a, c), vzip1q_f32(b, d)], [vzip2q_f32(a, c), vzip2q_f32(b, d)]);
        [vzip1q_f32(low[0], low[1]), vzip2q_f32(low[0], low[1]), vzip1q_f32(high[0], high[1]), vzip2q_f32(high[0], high[1])]
    }
}

/// Four of the twelve floats.
#[inline(always)]
fn pick(from: [float32x4_t; 3], places: [u32; 4]) -> float32x4_t {
    let order = from_fn::<_, 4, _>(|i| 0x0302_0100 + 0x0404_0404 * places[i]);
    cast(neon!(vqtbl3q_u8(cast(from), cast(order))))
}

impl Vector for Neon {
    type Quad = float32x4_t;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(cast([value; LANES]))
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
        Self(quarters!(q => vfmaq_f32(term.0[q], self.0[q], factor.0[q])))
    }
    // NEON's own minimum and maximum treat NaN and the two zeros otherwise than x86's.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.if_below(other, self, other)
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_below(self, self, other)
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(quarters!(q => vrndmq_f32(self.0[q])))
    }
    #[inline(always)]
    fn if_below(self, bound: Self, yes: Self, no: Self) -> Self {
        Self(quarters!(q => vbslq_f32(vcltq_f32(self.0[q], bound.0[q]), yes.0[q], no.0[q])))
    }
    #[inline(always)]
    fn all_within(self, low: Self, high: Self) -> bool {
        let [a, b, c, d] = quarters!(q => vandq_u32(vcgeq_f32(self.0[q], low.0[q]), vcltq_f32(self.0[q], high.0[q])));
        neon!(vminvq_u32(vandq_u32(vandq_u32(a, b), vandq_u32(c, d)))) != 0
    }

    #[inline(always)]
    fn from_u8(values: &[u8; LANES]) -> Self {
        let [low, high]: [uint8x8_t; 2] = cast(*values);
        Self::from_u16(&cast(neon!([vmovl_u8(low), vmovl_u8(high)])))
    }
    #[inline(always)]
    fn from_u16(values: &[u16; LANES]) -> Self {
        Self(quarters!(q => Quad::from_u16(values.as_chunks().0[q])))
    }
    #[inline(always)]
    fn from_i16(values: &[i16; LANES]) -> Self {
        Self(quarters!(q => Quad::from_i16(values.as_chunks().0[q])))
    }
    #[inline(always)]
    fn to_u8(self) -> [u8; LANES] {
        let [low, high]: [uint16x8_t; 2] = cast(quarters!(q => vqmovn_u32(vcvtnq_u32_f32(self.0[q]))));
        cast(neon!([vqmovn_u16(low), vqmovn_u16(high)]))
    }
    #[inline(always)]
    fn to_16_bits(self) -> [u16; LANES] {
        cast(quarters!(q => vmovn_s32(vcvtnq_s32_f32(self.0[q]))))
    }
    /// The oldest supported Rust has no intrinsic for it, and `half` uses the instruction.
    #[inline(always)]
    fn to_f16_bits(self) -> [u16; LANES] {
        Portable::load(&self.lanes()).to_f16_bits()
    }
    #[inline(always)]
    fn to_i32(self) -> [i32; LANES] {
        cast(quarters!(q => vcvtnq_s32_f32(self.0[q])))
    }
    #[inline(always)]
    fn shuffle(bytes: [u8; 16], order: [u8; 16]) -> [u8; 16] {
        cast(neon!(vqtbl1q_u8(cast(bytes), cast(order))))
    }
    #[inline(always)]
    fn look_up(table: &[u8; 256], bytes: &[u8; 64]) -> [u8; 64] {
        let (parts, places): ([uint8x16x4_t; 4], [uint8x16_t; 4]) = (cast(*table), cast(*bytes));
        // A place outside one quarter of the table leaves its byte as it is.
        cast(quarters!(q => (0..4).fold(places[q], |found, part| {
            vqtbx4q_u8(found, parts[part], vsubq_u8(places[q], vdupq_n_u8(64 * part as u8)))
        })))
    }
    #[inline(always)]
    fn from_bits(bytes: &[u8; 4 * LANES]) -> Self {
        Self(cast(*bytes))
    }
    #[inline(always)]
    fn words(windows: [&[u8; 16]; LANES]) -> [Self; 4] {
        let blocks = quarters!(q => transpose4(from_fn(|i| cast(*windows[4 * q + i]))));
        quarters!(word => Self(from_fn(|q| blocks[q][word])))
    }
    #[inline(always)]
    fn bit_field(self, first: u32, width: u32, signed: bool) -> Self {
        let [up, down] = neon!([vdupq_n_s32((32 - first - width) as i32), vdupq_n_s32(width as i32 - 32)]);
        Self(quarters!(q => {
            let top = vshlq_u32(cast(self.0[q]), up);
            if signed { vcvtq_f32_s32(vshlq_s32(cast(top), down)) } else { vcvtq_f32_u32(vshlq_u32(top, down)) }
        }))
    }
    #[inline(always)]
    fn unzip([first, second]: [Self; 2]) -> [Self; 2] {
        let pairs: [[float32x4_t; 2]; 4] = cast([first.0, second.0]);
        [
            Self(quarters!(q => vuzp1q_f32(pairs[q][0], pairs[q][1]))),
            Self(quarters!(q => vuzp2q_f32(pairs[q][0], pairs[q][1]))),
        ]
    }
    #[inline(always)]
    fn zip([a, b]: [Self; 2]) -> [Self; 2] {
        let [low, high] = cast(quarters!(q => [vzip1q_f32(a.0[q], b.0[q]), vzip2q_f32(a.0[q], b.0[q])]));
        [Self(low), Self(high)]
    }
    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        let mut columns = rows;
        for down in 0..4 {
            for across in 0..4 {
                let block = transpose4(from_fn(|i| rows[4 * down + i].0[across]));
                for i in 0..4 {
                    columns[4 * across + i].0[down] = block[i];
                }
            }
        }
        columns
    }
    #[inline(always)]
    fn split3([a, b, c]: [Self; 3]) -> [Self; 3] {
        let fours: [[float32x4_t; 3]; 4] = cast([a.0, b.0, c.0]);
        let plane = |k: u32| Self(quarters!(q => pick(fours[q], [k, k + 3, k + 6, k + 9])));
        [plane(0), plane(1), plane(2)]
    }
    #[inline(always)]
    fn join3([red, green, blue]: [Self; 3]) -> [Self; 3] {
        let [a, b, c] = cast(quarters!(q => {
            let four = [red.0[q], green.0[q], blue.0[q]];
            [pick(four, [0, 4, 8, 1]), pick(four, [5, 9, 2, 6]), pick(four, [10, 3, 7, 11])]
        }));
        [Self(a), Self(b), Self(c)]
    }
}

impl Quad for float32x4_t {
    #[inline(always)]
    fn load(values: [f32; 4]) -> Self {
        cast(values)
    }
    #[inline(always)]
    fn values(self) -> [f32; 4] {
        cast(self)
    }
    #[inline(always)]
    fn from_u8(values: [u8; 4]) -> Self {
        Self::from_u16(cast(neon!(vget_low_u16(vmovl_u8(cast([values; 2]))))))
    }
    #[inline(always)]
    fn from_u16(values: [u16; 4]) -> Self {
        neon!(vcvtq_f32_u32(vmovl_u16(cast(values))))
    }
    #[inline(always)]
    fn from_i16(values: [i16; 4]) -> Self {
        neon!(vcvtq_f32_s32(vmovl_s16(cast(values))))
    }
    #[inline(always)]
    fn add_scaled(self, other: Self, weight: f32) -> Self {
        neon!(vfmaq_n_f32(self, other, weight))
    }
}
