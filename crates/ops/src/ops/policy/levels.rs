//! timm's changes, and the amounts that its levels stand for.

use super::changes::Change::{self, *};
use crate::ops::prelude::*;

/// A change, with one of the ways in which timm's level becomes its amount.
#[derive(Clone, Copy)]
pub enum Scale {
    /// As in TensorFlow's AutoAugment, where a higher level may be milder.
    Plain(Change),
    /// A higher level is always stronger.
    Rising(Change),
    /// Posterizing to 4 bits or more, as in the paper.
    FewBitsLost,
    Desaturate,
    /// A blur whose σ is drawn up to the level's.
    DrawnBlur,
}

impl Scale {
    /// `level` is timm's over 10, and `shift` the pixels that level 1 moves along x and y.
    pub fn draw_amount(self, rng: &mut Rng, level: f64, shift: [f64; 2]) -> (Change, f64) {
        let signed = if rng.chance(0.5) { -level } else { level };
        let bits = (level * 4.0).trunc();
        let threshold = (level * 256.0).trunc().min(256.0);
        let (change, is_rising) = match self {
            Scale::Plain(change) => (change, false),
            Scale::Rising(change) => (change, true),
            Scale::FewBitsLost => return (Posterize, (4.0 + bits).min(8.0)),
            Scale::Desaturate => return (Color, 0.5 - 0.5 * level.min(1.0)),
            Scale::DrawnBlur => return (Blur, rng.between(0.1, 2.0 * level.min(1.0))),
        };
        let amount = match change {
            ShearX | ShearY => signed * 0.3,
            TranslateX | TranslateY => signed * shift[usize::from(change == TranslateY)],
            Rotate => signed * 30.0,
            Brightness | Color | Contrast | Sharpness if is_rising => (1.0 + signed * 0.9).max(0.1),
            Brightness | Color | Contrast | Sharpness => 0.1 + level * 1.8,
            Posterize => if is_rising { 4.0 - bits } else { bits }.clamp(0.0, 8.0),
            Solarize => (if is_rising { 256.0 - threshold } else { threshold }) / 255.0,
            SolarizeAdd => (level * 110.0).trunc().min(128.0),
            Blur => 0.1 + 1.9 * level.min(1.0),
            Identity | AutoContrast | Equalize | Invert => 0.0,
        };
        (change, amount)
    }
}

/// RandAugment's. AugMix has all but the last two.
pub const USUAL: [Change; 15] = [
    AutoContrast,
    Equalize,
    Rotate,
    Posterize,
    Solarize,
    Color,
    Contrast,
    Brightness,
    Sharpness,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Invert,
    SolarizeAdd,
];

/// The weights of `USUAL` under `tweights`.
pub const WEIGHTS: [f64; 15] = [0.25, 0.05, 3.0, 0.05, 0.05, 0.25, 0.05, 0.05, 0.25, 2.0, 2.0, 1.0, 1.0, 0.05, 0.05];

/// DeiT III's 3-Augment.
pub const THREE: [Scale; 3] = [Scale::Rising(Solarize), Scale::Desaturate, Scale::Plain(Blur)];

/// The weights of `USUAL` under `t3aw`, where each of `THREE` has 6.
pub const WEIGHTS_BESIDE_THREE: [f64; 15] = [1.0, 1.0, 3.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 0.0, 0.0, 1.0, 0.0];
