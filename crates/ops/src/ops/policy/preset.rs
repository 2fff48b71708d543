//! timm's policy strings, such as `rand-m9-mstd0.5-inc1`.

use super::changes::Change;
use super::levels::{Scale, THREE, USUAL, WEIGHTS, WEIGHTS_BESIDE_THREE};
use super::searched::{EFFICIENTNET, IMAGENET, Pairs};
use crate::graph::listed;
use crate::ops::Distribution;
use crate::ops::prelude::*;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// AugMix's. Below it, both of the Beta distribution's parts round to 0.
pub const ALPHA: Domain = [0.001, 1e6];
/// A larger `mstd` draws the level evenly from 0 up.
const MOST_DEVIATION: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Rand,
    Auto,
    Augmix,
}

impl Family {
    /// What its strings start with, and the parts that may follow.
    fn grammar(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Family::Rand => (&["rand"], &["m", "mstd", "mmax", "n", "p", "inc", "t"]),
            Family::Auto => (&["original", "originalr", "v0", "v0r", "3a"], &["mstd"]),
            Family::Augmix => (&["augmix"], &["m", "mstd", "w", "d", "a", "b"]),
        }
    }
}

/// timm draws the interpolation and fills with grey, unless it is told otherwise.
pub fn imply_timms_warping(keys: &mut serde_json::Value) {
    if !keys["preset"].is_string() {
        return;
    }
    if keys["interpolation"].is_null() && keys["random interpolation"].is_null() {
        keys["random interpolation"] = true.into();
    }
    if keys["fill"].is_null() {
        keys["fill"] = 128.0.into();
    }
}

fn within<T: FromStr + PartialOrd>(text: &str, allowed: RangeInclusive<T>) -> Option<T> {
    text.parse().ok().filter(|number| allowed.contains(number))
}

pub struct Preset<'a> {
    family: Family,
    /// The string's start, or what `t` names.
    set: &'a str,
    level: f64,
    deviation: f64,
    most_level: f64,
    /// Of changes in a row. AugMix draws it if it is 0.
    count: usize,
    chance: f64,
    is_rising: bool,
    pub width: usize,
    pub alpha: f64,
}

impl<'a> Preset<'a> {
    /// `given` says which of the keys that a preset replaces have a value of their own.
    pub fn check(step: &mut Check, text: Option<&str>, family: Family, given: &[(&str, bool)]) {
        let Some(text) = text else { return };
        step.report("preset", Preset::parse(text, family).map(drop));
        given.iter().filter(|(_, is_given)| *is_given).for_each(|(key, _)| step.warn_unused(key, "beside `preset`"));
    }

    pub fn parse(text: &'a str, family: Family) -> Outcome<Preset<'a>> {
        let mut parts = text.split('-');
        let set = parts.next().unwrap_or_default();
        let is_mix = family == Family::Augmix;
        if !family.grammar().0.contains(&set) {
            let owners = [(Family::Rand, "rand augment"), (Family::Auto, "auto augment"), (Family::Augmix, "augmix")];
            let fix = match owners.iter().find(|(other, _)| other.grammar().0.contains(&set)) {
                Some((_, step)) => format!("give it to `{step}`"),
                None => format!("this step has {}", listed(family.grammar().0)),
            };
            return Err(Problem::new(format!("no preset of this step starts with `{set}`"), fix));
        }
        let mut preset = Preset {
            family,
            set,
            level: if is_mix { 3.0 } else { 10.0 },
            deviation: if is_mix { f64::INFINITY } else { 0.0 },
            most_level: 10.0,
            count: if is_mix { 0 } else { 2 },
            chance: if is_mix { 1.0 } else { 0.5 },
            is_rising: is_mix,
            width: 3,
            alpha: 1.0,
        };
        parts.try_for_each(|part| preset.read(part))?;
        let choices = preset.choices();
        if choices.iter().any(|(_, weight)| *weight != 1.0) && preset.count > choices.len() {
            let message = format!("`t{}` takes no change twice, and has only {}", preset.set, choices.len());
            return Err(Problem::new(message, "lower `n`"));
        }
        Ok(preset)
    }

    fn read(&mut self, part: &'a str) -> Outcome {
        let keys = self.family.grammar().1;
        let letters = part.find(|letter: char| !letter.is_alphabetic()).unwrap_or(part.len());
        let (key, value) = part.split_at(if part.starts_with('t') { 1 } else { letters });
        let wrong = |wanted: String| {
            Problem::new(format!("`{part}` has no usable value"), format!("follow `{key}` with {wanted}"))
        };
        let number = |[low, high]: Domain| {
            within(value, low..=high).ok_or_else(|| wrong(format!("a number from {low} to {high}")))
        };
        let whole = |low: usize, high: usize| {
            within(value, low..=high).ok_or_else(|| wrong(format!("a whole number from {low} to {high}")))
        };
        match if keys.contains(&key) { key } else { "" } {
            "m" => self.level = number([0.0, 1000.0])?,
            "mstd" => self.deviation = number([0.0, 1e9])?,
            "mmax" => self.most_level = number([1.0, 1000.0])?,
            "n" | "d" => self.count = whole(0, 16)?,
            "p" => self.chance = number(UNIT)?,
            "inc" => self.is_rising = whole(0, 1)? == 1,
            "w" => self.width = whole(1, 16)?,
            "a" => self.alpha = number(ALPHA)?,
            // It chooses between two ways to compute one blend.
            "b" => drop(whole(0, 1)?),
            "t" if ["weights", "3a", "3aw"].contains(&value) => self.set = value,
            "t" => return Err(wrong("`weights`, `3a` or `3aw`".to_string())),
            _ => {
                let message = format!("`{part}` is no part of this preset");
                return Err(Problem::new(message, format!("it has {}, each with a value", listed(keys))));
            }
        }
        Ok(())
    }

    /// What RandAugment and AugMix draw from, with weights.
    fn choices(&self) -> Vec<(Scale, f64)> {
        let weighted =
            |weights: [f64; 15]| USUAL.map(Scale::Rising).into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0);
        let scale = if self.is_rising { Scale::Rising } else { Scale::Plain };
        match self.set {
            "weights" => weighted(WEIGHTS).collect(),
            "3a" => THREE.map(|scale| (scale, 1.0)).into(),
            "3aw" => weighted(WEIGHTS_BESIDE_THREE).chain(THREE.map(|scale| (scale, 6.0))).collect(),
            "augmix" => USUAL[..USUAL.len() - 2].iter().map(|&change| (scale(change), 1.0)).collect(),
            _ => USUAL.map(|change| (scale(change), 1.0)).into(),
        }
    }

    /// The changes to try, each with its chance and its level.
    fn draw_row(&self, rng: &mut Rng) -> Vec<(Scale, f64, f64)> {
        let mut pair = |pairs: &Pairs, posterize: Scale| {
            let scale = |change| if change == Change::Posterize { posterize } else { Scale::Plain(change) };
            pairs[rng.below(pairs.len())]
                .map(|(change, chance, level)| (scale(change), chance, f64::from(level)))
                .into()
        };
        match (self.family, self.set) {
            (Family::Auto, "original") => pair(&IMAGENET, Scale::FewBitsLost),
            (Family::Auto, "originalr") => pair(&IMAGENET, Scale::Rising(Change::Posterize)),
            (Family::Auto, "v0") => pair(&EFFICIENTNET, Scale::Plain(Change::Posterize)),
            (Family::Auto, "v0r") => pair(&EFFICIENTNET, Scale::Rising(Change::Posterize)),
            (Family::Auto, _) => {
                let three = [
                    (Scale::Plain(Change::Solarize), 1.0, 5.0),
                    (Scale::Desaturate, 1.0, 10.0),
                    (Scale::DrawnBlur, 1.0, 10.0),
                ];
                vec![three[rng.below(three.len())]]
            }
            (Family::Rand | Family::Augmix, _) => {
                let (scales, mut weights): (Vec<Scale>, Vec<f64>) = self.choices().into_iter().unzip();
                let may_repeat = weights.iter().all(|&weight| weight == 1.0);
                let count =
                    if self.family == Family::Augmix && self.count == 0 { rng.integer(1, 3) } else { self.count };
                let pick = |_| {
                    let picked = rng.weighted(&weights);
                    weights[picked] *= f64::from(may_repeat);
                    (scales[picked], self.chance, self.level)
                };
                (0..count).map(pick).collect()
            }
        }
    }

    /// The changes for one picture, or for one of AugMix's chains.
    pub fn draw(&self, rng: &mut Rng, [height, width]: [usize; 2]) -> Vec<(Change, f64)> {
        let shift = [width, height].map(|side| side as f64 * if self.family == Family::Augmix { 0.3 } else { 0.45 });
        let row = self.draw_row(rng);
        let change = |(scale, chance, mean): (Scale, f64, f64)| {
            let level = match self.deviation {
                std if std > MOST_DEVIATION => rng.between(0.0, mean),
                std => Distribution::Normal { mean, std, min: None, max: None }.draw(rng, ANY),
            };
            // Unlike a key's bounds, these clip.
            rng.chance(chance).then(|| scale.draw_amount(rng, level.clamp(0.0, self.most_level) / 10.0, shift))
        };
        row.into_iter().filter_map(change).collect()
    }
}
