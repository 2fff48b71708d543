//! Keys that many value steps share. They act around the operator, which sees a range of 0..1, or a single channel.

use super::check::Check;
use super::distribution::UNIT;
use super::lower::{Keys, Lower};
use super::operator::AnyOperator;
use super::problem::{Outcome, Problem};
use super::random::hash_bytes;
use super::types::Types;
use crate::kernels::pixel::reduce::Moments;
use crate::plan::image::Image;
use crate::plan::image::channels::ChangedChannel;
use crate::plan::image::formulas::{Formula, Number};
use crate::plan::image::map::{Level, Map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::sync::Arc;

/// For steps that go by black and white.
pub const COLOUR_KEYS: &[&str] = &["range", "keep stats"];
/// For steps that work on a single channel as on several.
pub const CHANNEL_KEYS: &[&str] = &["per channel", "p per channel"];
pub const COLOUR_AND_CHANNEL_KEYS: &[&str] = &["range", "keep stats", "per channel", "p per channel"];

/// Keys that several value steps have. The reference lists them with each step that does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ValueKeys {
    /// What the step takes for black and white.
    pub range: ValueRange,
    /// Gives the image back the mean and the deviation that it had before the step. That is not clamped.
    #[serde(rename = "keep stats")]
    pub keep_stats: bool,
    /// Each channel has its own draws and statistics.
    #[serde(rename = "per channel")]
    pub per_channel: bool,
    /// The chance that a channel is changed, once the step applies. It implies `per channel`.
    #[serde(rename = "p per channel")]
    #[schemars(range(min = 0, max = 1))]
    pub p_per_channel: Option<f64>,
}

/// Where black and white come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ValueRange {
    /// The range of the image's type.
    #[default]
    Declared,
    /// The image's own lowest and highest value. It needs no range, so it also works after normalising.
    Sample,
}

impl ValueKeys {
    fn splits_channels(&self) -> bool {
        self.per_channel || self.p_per_channel.is_some()
    }

    /// Those that are set, for `explain`.
    #[doc(hidden)]
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let notes = [
            (self.range == ValueRange::Sample).then(|| "the sample's range".to_string()),
            self.keep_stats.then(|| "keep stats".to_string()),
            self.splits_channels().then(|| "per channel".to_string()),
            self.p_per_channel.map(|chance| format!("p {chance} for each")),
        ];
        notes.into_iter().flatten()
    }

    /// The fields as the operator sees them.
    fn as_seen(&self, types: &Types, is_touched: impl Fn(&String) -> bool) -> Types {
        let mut seen = types.clone();
        for (_, field) in seen.iter_mut().filter(|(name, _)| is_touched(name)) {
            if self.range == ValueRange::Sample {
                field.range = Some(UNIT);
                field.normalized = false;
            }
            if self.splits_channels() {
                field.channels = 1;
            }
        }
        seen
    }

    /// The operators that have these keys change no type, so they are checked on a copy.
    fn problems(&self, operator: &dyn AnyOperator, step: &Check) -> (Outcome, Vec<Problem>) {
        let types = &mut self.as_seen(step.types, |name| step.touched.contains(name));
        let mut seen = Check { types, touched: step.touched, shared: step.shared, problems: Vec::new() };
        (operator.check(&mut seen), seen.problems)
    }

    pub(crate) fn check(&self, operator: &dyn AnyOperator, step: &mut Check) -> Outcome {
        let mut outcome =
            if *self == ValueKeys::default() { operator.check(step) } else { self.check_around(operator, step) };
        if let Err(problem) = &mut outcome
            && operator.value_keys().contains(&"range")
            && step.needs_range().is_err_and(|lack| lack.message == problem.message)
        {
            problem.fix += ", or give the step `range: sample`";
        }
        outcome
    }

    fn check_around(&self, operator: &dyn AnyOperator, step: &mut Check) -> Outcome {
        let (outcome, mut problems) = self.problems(operator, step);
        let together = ValueKeys { per_channel: false, p_per_channel: None, ..*self };
        let (_, anyway) = together.problems(operator, step);
        for problem in problems.iter_mut().filter(|own| anyway.iter().all(|other| other.message != own.message)) {
            problem.message = "this needs the channels together, and `per channel` takes them apart".into();
            problem.fix = "move it to a step of its own".into();
        }
        step.problems.extend(problems);
        outcome
    }

    /// As `AnyOperator::apply`.
    #[doc(hidden)]
    pub fn apply(&self, operator: &dyn AnyOperator, sample: &mut Lower, trace: Option<&mut Vec<Json>>) -> Outcome {
        if *self == ValueKeys::default() {
            return operator.apply(sample, trace);
        }
        let mut gate = sample.keys.own.part(hash_bytes(b"p per channel")).generator();
        let chance = self.p_per_channel.unwrap_or(1.0);
        let channels = Channels {
            chosen: (0..sample.draw().channels()).map(|_| gate.chance(chance)).collect(),
            are_apart: self.splits_channels() || operator.is_per_channel(),
        };
        if !channels.chosen.contains(&true) {
            trace.into_iter().for_each(|trace| trace.push(vec![Json::Null; channels.chosen.len()].into()));
            return Ok(());
        }
        let by_sample = self.range == ValueRange::Sample;
        let mut originals = Vec::new();
        sample.images_by_statistics(|image, measured, _| {
            originals.push(measured.clone());
            if by_sample { channels.to_fractions(image, measured) } else { image.clone() }
        })?;
        let seen = self.as_seen(sample.touched, |_| true);
        if self.splits_channels() {
            apply_to_each(operator, sample, &seen, &channels.chosen, trace)?;
        } else {
            operator.apply(&mut Lower::new(sample.fields, [&seen, sample.types], sample.keys, sample.peers), trace)?;
        }
        let mut originals = originals.into_iter();
        sample.images_by_statistics(|image, measured, _| match originals.next() {
            // The statistics bring it back from fractions too.
            Some(original) if self.keep_stats => {
                let standard = channels.level(image, measured, standardise);
                channels.level(&standard, &original, |of| Level::linear(of.variance().sqrt(), of.mean))
            }
            Some(original) if by_sample => {
                channels.level(image, &original, |of| Level::linear(of.max - of.min, of.min))
            }
            _ => image.clone(),
        })
    }
}

/// Runs the operator on each chosen channel, with draws of its own. The trace gets a list of those.
fn apply_to_each(
    operator: &dyn AnyOperator,
    sample: &mut Lower,
    seen: &Types,
    chosen: &[bool],
    trace: Option<&mut Vec<Json>>,
) -> Outcome {
    let mut all_draws = Vec::new();
    // For each channel, its part of every image.
    let mut parts: Vec<Vec<ChangedChannel>> = Vec::new();
    for (channel, &is_chosen) in chosen.iter().enumerate() {
        let own = sample.keys.own.part(hash_bytes(b"per channel")).part(channel as u64);
        let mut fields = sample.fields.clone();
        let mut single = Lower::new(&mut fields, [seen, sample.types], Keys { own, ..sample.keys }, sample.peers);
        let mut changed = Vec::new();
        single.images(|image, _| {
            // An image that lacks this channel makes no use of the result.
            let before = image.channel(channel.min(image.channels() - 1));
            changed.push(ChangedChannel { before: before.clone(), after: before.clone() });
            before
        })?;
        let mut draws = Vec::new();
        if is_chosen {
            operator.apply(&mut single, trace.is_some().then_some(&mut draws))?;
        }
        all_draws.push(draws.pop().unwrap_or_default());
        let mut places = changed.iter_mut();
        single.images(|image, _| {
            places.next().into_iter().for_each(|place| place.after = image.clone());
            image.clone()
        })?;
        parts.push(changed);
    }
    trace.into_iter().for_each(|trace| trace.push(std::mem::take(&mut all_draws).into()));
    let mut place = 0;
    sample.images(|image, _| {
        let channels: Vec<_> = parts[..image.channels()].iter().map(|part| part[place].clone()).collect();
        place += 1;
        image.with_channels(&channels)
    })
}

/// Which channels a step changes, and how they are measured.
#[derive(Clone)]
struct Channels {
    chosen: Arc<[bool]>,
    are_apart: bool,
}

impl Channels {
    /// The statistics that count for each channel. One that is left as it is has none.
    fn moments<'a>(&'a self, measured: &'a [Moments]) -> impl Iterator<Item = Option<Moments>> + 'a {
        let all = Moments::joined(measured);
        measured.iter().zip(self.chosen.iter()).map(move |(&own, &is_chosen)| {
            Some(if self.are_apart { own } else { all }).filter(|of| is_chosen && of.count > 0.0)
        })
    }

    fn level(&self, image: &Image, measured: &Image, level: fn(Moments) -> Level) -> Image {
        let channels = self.clone();
        image.map_by(measured, false, move |moments| {
            vec![Map::Levels(channels.moments(moments).map(|of| of.map_or(Level::linear(1.0, 0.0), level)).collect())]
        })
    }

    fn to_fractions(&self, image: &Image, measured: &Image) -> Image {
        let channels = self.clone();
        image.map_by(measured, false, move |moments| {
            let fraction = |of: Option<Moments>| {
                let [low, high] = of.map_or(UNIT, |of| [of.min, of.max]).map(|end| end as f32);
                Fraction { low, span: (high - low).max(f32::MIN_POSITIVE) }
            };
            vec![Map::formulas(channels.moments(moments).map(fraction))]
        })
    }
}

/// To a mean of 0 and a deviation of 1. A flat image becomes 0.
fn standardise(of: Moments) -> Level {
    let deviation = of.variance().sqrt();
    // Less than this is float32's rounding.
    let is_flat = deviation <= 1e-7 * of.mean.abs() + 1e-30;
    let gain = if is_flat { 0.0 } else { 1.0 / deviation };
    Level::linear(gain, -of.mean * gain)
}

/// Unlike a gain and a bias, it makes the extremes exactly 0 and 1, where a curve may be steep.
#[derive(Clone, Copy)]
struct Fraction {
    low: f32,
    span: f32,
}

impl Formula<1, 1> for Fraction {
    const NAME: &str = "own range";

    #[inline(always)]
    fn at<N: Number>(&self, [value]: [N; 1]) -> [N; 1] {
        [(value - N::of(self.low)) / N::of(self.span)]
    }
}
