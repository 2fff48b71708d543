//! The vector as a plain array: the reference for the others.
//!
//! A method that takes many instructions is not inlined. A call adds little to it, and copies in every kernel would
//! double the time that they take to compile.

use super::fused::mul_add;
use super::{LANES, Lanes, Vector};
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Portable(Lanes);

arithmetic! { Portable, a, b:
    Add add from_fn(|i| a.0[i] + b.0[i]),
    Sub sub from_fn(|i| a.0[i] - b.0[i]),
    Mul mul from_fn(|i| a.0[i] * b.0[i]),
    Div div from_fn(|i| a.0[i] / b.0[i]),
}

impl Vector for Portable {
    type Quad = [f32; 4];

    #[inline]
    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }
    #[inline]
    fn load(lanes: &Lanes) -> Self {
        Self(*lanes)
    }
    #[inline]
    fn lanes(self) -> Lanes {
        self.0
    }
    #[inline(never)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(from_fn(|i| mul_add(self.0[i], factor.0[i], term.0[i])))
    }
    #[inline]
    fn min(self, other: Self) -> Self {
        self.if_below(other, self, other)
    }
    #[inline]
    fn max(self, other: Self) -> Self {
        other.if_below(self, self, other)
    }
    #[inline(never)]
    fn floor(self) -> Self {
        Self(self.0.map(f32::floor))
    }
    #[inline]
    fn if_below(self, bound: Self, yes: Self, no: Self) -> Self {
        Self(from_fn(|i| if self.0[i] < bound.0[i] { yes.0[i] } else { no.0[i] }))
    }
    #[inline(never)]
    fn all_within(self, low: Self, high: Self) -> bool {
        (0..LANES).all(|i| (low.0[i]..high.0[i]).contains(&self.0[i]))
    }

    #[inline]
    fn from_u8(values: &[u8; LANES]) -> Self {
        Self(values.map(f32::from))
    }
    #[inline]
    fn from_u16(values: &[u16; LANES]) -> Self {
        Self(values.map(f32::from))
    }
    #[inline]
    fn from_i16(values: &[i16; LANES]) -> Self {
        Self(values.map(f32::from))
    }
    #[inline(never)]
    fn to_u8(self) -> [u8; LANES] {
        self.0.map(|lane| lane.round_ties_even() as u8)
    }
    #[inline(never)]
    fn to_16_bits(self) -> [u16; LANES] {
        self.0.map(|lane| lane.round_ties_even() as i32 as u16)
    }
    #[inline]
    fn to_f16_bits(self) -> [u16; LANES] {
        self.0.map(|lane| half::f16::from_f32(lane).to_bits())
    }
    #[inline(never)]
    fn to_i32(self) -> [i32; LANES] {
        self.0.map(|lane| lane.round_ties_even() as i32)
    }
    #[inline(never)]
    fn shuffle(bytes: [u8; 16], order: [u8; 16]) -> [u8; 16] {
        order.map(|from| bytes[usize::from(from % 16)])
    }
    #[inline]
    fn from_bits(bytes: &[u8; 4 * LANES]) -> Self {
        Self(bytemuck::cast(*bytes))
    }
    #[inline(never)]
    fn words(windows: [&[u8; 16]; LANES]) -> [Self; 4] {
        from_fn(|word| Self(windows.map(|window| f32::from_le_bytes(window.as_chunks().0[word]))))
    }
    #[inline]
    fn bit_field(self, first: u32, width: u32, signed: bool) -> Self {
        Self(self.0.map(|lane| {
            let top = lane.to_bits() << (32 - first - width);
            if signed { (top as i32 >> (32 - width)) as f32 } else { (top >> (32 - width)) as f32 }
        }))
    }
    #[inline(never)]
    fn unzip(values: [Self; 2]) -> [Self; 2] {
        from_fn(|odd| Self(from_fn(|i| values[i / 8].0[2 * i % LANES + odd])))
    }
    #[inline(never)]
    fn zip(values: [Self; 2]) -> [Self; 2] {
        from_fn(|half| Self(from_fn(|i| values[i % 2].0[half * 8 + i / 2])))
    }
    #[inline(never)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        from_fn(|column| Self(from_fn(|row| rows[row].0[column])))
    }
    #[inline(never)]
    fn split3(pixels: [Self; 3]) -> [Self; 3] {
        from_fn(|channel| Self(from_fn(|x| pixels[(3 * x + channel) / LANES].0[(3 * x + channel) % LANES])))
    }
    #[inline(never)]
    fn join3(planes: [Self; 3]) -> [Self; 3] {
        from_fn(|part| Self(from_fn(|i| planes[(part * LANES + i) % 3].0[(part * LANES + i) / 3])))
    }
}
