//! Arithmetic that reads the same for one float64 and for a vector, so that a formula is written once.

use super::maths;
use crate::kernels::simd::{
    LANES, {self},
};
use std::ops::{Add, Div, Mul, Sub};

pub trait Number: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    fn of(constant: f32) -> Self;
    /// `self * factor + term`
    fn times_plus(self, factor: Self, term: Self) -> Self;
    /// `other` where either is NaN.
    fn least(self, other: Self) -> Self;
    /// `other` where either is NaN.
    fn most(self, other: Self) -> Self;
    /// `yes` where `self < bound`, else `no`.
    fn below(self, bound: Self, yes: Self, no: Self) -> Self;
    fn whole(self) -> Self;
    fn root(self) -> Self;
    /// To base 2, of positive normal numbers.
    fn logarithm(self) -> Self;
    /// 2 to this power, which must lie in -126..127.
    fn exponential(self) -> Self;

    #[inline(always)]
    fn scaled(self, gain: f32, bias: f32) -> Self {
        self.times_plus(Self::of(gain), Self::of(bias))
    }

    /// NaN stays NaN.
    #[inline(always)]
    fn within(self, low: f32, high: f32) -> Self {
        Self::of(high).least(Self::of(low).most(self))
    }

    #[inline(always)]
    fn raised(self, power: f32) -> Self {
        (self.logarithm() * Self::of(power)).exponential()
    }

    /// `e` to the power of minus this.
    #[inline(always)]
    fn decay(self) -> Self {
        (self * Self::of(-std::f32::consts::LOG2_E)).within(-126.0, 126.0).exponential()
    }
}

impl Number for f64 {
    fn of(constant: f32) -> f64 {
        constant.into()
    }
    fn times_plus(self, factor: f64, term: f64) -> f64 {
        self * factor + term
    }
    fn least(self, other: f64) -> f64 {
        self.below(other, self, other)
    }
    fn most(self, other: f64) -> f64 {
        other.below(self, self, other)
    }
    fn below(self, bound: f64, yes: f64, no: f64) -> f64 {
        if self < bound { yes } else { no }
    }
    fn whole(self) -> f64 {
        self.floor()
    }
    fn root(self) -> f64 {
        self.sqrt()
    }
    fn logarithm(self) -> f64 {
        libm::log2(self)
    }
    fn exponential(self) -> f64 {
        libm::exp2(self)
    }
}

macro_rules! each_lane {
    ($vector:ident, $function:path) => {{
        let mut lanes = $vector.lanes();
        for i in 0..LANES {
            lanes[i] = $function(lanes[i]);
        }
        V::load(&lanes)
    }};
}

impl<V: simd::Vector> Number for V {
    #[inline(always)]
    fn of(constant: f32) -> V {
        V::splat(constant)
    }
    #[inline(always)]
    fn times_plus(self, factor: V, term: V) -> V {
        self.mul_add(factor, term)
    }
    #[inline(always)]
    fn least(self, other: V) -> V {
        self.min(other)
    }
    #[inline(always)]
    fn most(self, other: V) -> V {
        self.max(other)
    }
    #[inline(always)]
    fn below(self, bound: V, yes: V, no: V) -> V {
        self.if_below(bound, yes, no)
    }
    #[inline(always)]
    fn whole(self) -> V {
        self.floor()
    }
    #[inline(always)]
    fn root(self) -> V {
        each_lane!(self, f32::sqrt)
    }
    #[inline(always)]
    fn logarithm(self) -> V {
        each_lane!(self, maths::log2)
    }
    #[inline(always)]
    fn exponential(self) -> V {
        each_lane!(self, maths::exp2)
    }
}

#[inline(always)]
pub fn dot<N: Number>(weights: [f32; 3], [a, b, c]: [N; 3]) -> N {
    c.times_plus(N::of(weights[2]), b.times_plus(N::of(weights[1]), a * N::of(weights[0])))
}

#[inline(always)]
pub fn transform<N: Number>(rows: &[[f32; 3]; 3], values: [N; 3]) -> [N; 3] {
    [dot(rows[0], values), dot(rows[1], values), dot(rows[2], values)]
}
