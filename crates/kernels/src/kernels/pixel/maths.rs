//! Functions of one value, in plain arithmetic that the compiler vectorises and every processor rounds alike.

use crate::kernels::simd::Lanes;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for k in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[k]);
    }
    sum
}

/// For positive normal numbers, by the series of `atanh`.
#[inline(always)]
pub fn log2(value: f32) -> f32 {
    let exponent = (value.to_bits() as i32).wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(
        ratio * ratio,
        [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0].map(|term| term * 2.0 * std::f32::consts::LOG2_E),
    );
    series.mul_add(ratio, exponent as f32)
}

/// Adding and subtracting it rounds to a whole number, ties to even.
const ROUNDER: f32 = (3 << 22) as f32;

/// For powers from -126 to 127, by Taylor's series.
#[inline(always)]
pub fn exp2(power: f32) -> f32 {
    let shifted = power + ROUNDER;
    let rest = (power - (shifted - ROUNDER)) * std::f32::consts::LN_2;
    let series = polynomial(rest, [1.0, 1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0]);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// A function that treats every channel alike.
#[derive(Clone, Copy, Debug)]
pub enum Curve {
    /// Of values from 0 up; lower ones count as 0.
    Power(f64),
    /// Rounds to a whole number, then down to a multiple of this.
    Quantise(f64),
    /// From `threshold` up, `mirror - value`.
    Fold { threshold: f64, mirror: f64 },
    /// 0 for values of at most this size.
    Gate(f64),
    /// The weights of the value, its square and its cube.
    Cubic([f64; 3]),
}

impl Curve {
    /// The definition.
    #[inline]
    pub fn at(self, value: f64) -> f64 {
        match self {
            Curve::Power(_) if value <= 0.0 => 0.0,
            Curve::Power(power) => libm::pow(value, power),
            Curve::Quantise(step) => (value.round_ties_even() / step).floor() * step,
            Curve::Fold { threshold, mirror } if value >= threshold => mirror - value,
            Curve::Gate(size) if value.abs() <= size => 0.0,
            Curve::Cubic([a, b, c]) => ((c * value + b) * value + a) * value,
            Curve::Fold { .. } | Curve::Gate(_) => value,
        }
    }
}

kernel! {
    pub fn apply_curve(curve: Curve, vectors: &mut [Lanes]) {
        macro_rules! each {
            ($value:ident => $result:expr) => {
                for slot in vectors.as_flattened_mut() {
                    let $value = *slot;
                    *slot = $result;
                }
            };
        }
        match curve {
            Curve::Power(0.5) => each!(value => if value <= 0.0 { 0.0 } else { value.sqrt() }),
            Curve::Power(power) => each!(value => {
                let exponent = log2(value) * power as f32;
                let raised = exp2(exponent.clamp(-126.0, 127.0));
                if value > 0.0 { raised } else if value <= 0.0 { 0.0 } else { value }
            }),
            Curve::Quantise(step) => {
                each!(value => ((value + ROUNDER - ROUNDER) * (1.0 / step) as f32).floor() * step as f32)
            }
            Curve::Fold { threshold, mirror } => {
                each!(value => if value >= threshold as f32 { mirror as f32 - value } else { value })
            }
            Curve::Gate(size) => each!(value => if value.abs() <= size as f32 { 0.0 } else { value }),
            Curve::Cubic([a, b, c]) => each!(value => polynomial(value, [0.0, a as f32, b as f32, c as f32])),
        }
    }
}

/// The 32-bit finaliser of MurmurHash3.
#[inline(always)]
fn mix(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85EB_CA6B);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xC2B2_AE35);
    bits ^ (bits >> 16)
}

kernel! {
    /// Value `i` depends only on the key and on `first + i`. It is standard normal, or else even in 0..1.
    pub fn fill_noise(key: u64, first: u32, normal: bool, vectors: &mut [Lanes]) {
        let bits = |i: usize| mix(mix(first.wrapping_add(i as u32) ^ key as u32).wrapping_add((key >> 32) as u32));
        for (i, slot) in vectors.as_flattened_mut().iter_mut().enumerate() {
            *slot = ((bits(i) >> 9) as i32 as f32 + 0.5) * (1.0 / (1 << 23) as f32);
        }
        for slot in vectors.as_flattened_mut().iter_mut().take(if normal { usize::MAX } else { 0 }) {
            // The normal quantile, by formula 26.2.23 of Abramowitz and Stegun, which is good to 4.5e-4.
            let is_low = *slot < 0.5;
            let t = (log2(if is_low { *slot } else { 1.0 - *slot }) * (-2.0 * std::f32::consts::LN_2)).sqrt();
            let distance = t - polynomial(t, [2.515_517, 0.802_853, 0.010_328])
                / polynomial(t, [1.0, 1.432_788, 0.189_269, 0.001_308]);
            *slot = if is_low { -distance } else { distance };
        }
    }
}
