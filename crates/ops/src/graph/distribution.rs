//! Parameters that are drawn.

use super::problem::{Outcome, Problem, counted};
use super::random::{RandomKey, Rng};
use rand_distr::{Beta, Distribution as _, Exp1, StandardNormal};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A named distribution. `min` and `max` truncate it: no mass piles up at them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Distribution {
    /// Even between `min` and `max`.
    Uniform {
        /// The lowest value. Default: 0.
        min: Option<f64>,
        /// The highest value. Default: 1.
        max: Option<f64>,
    },
    /// Even in the logarithm: each factor of two is equally likely.
    #[serde(rename = "log uniform")]
    LogUniform {
        /// The lowest value.
        #[schemars(extend("exclusiveMinimum" = 0))]
        min: f64,
        /// The highest value.
        #[schemars(extend("exclusiveMinimum" = 0))]
        max: f64,
    },
    /// A coin picks the side of `middle`, and the value is even on that side. So a factor is as often below 1 as above.
    #[serde(rename = "two sided")]
    TwoSided {
        /// The lowest value.
        min: f64,
        /// The highest value.
        max: f64,
        /// Half of the draws lie below it. Default: 1.
        middle: Option<f64>,
    },
    /// The bell curve.
    Normal {
        /// Its centre.
        mean: f64,
        /// Its standard deviation.
        #[schemars(range(min = 0))]
        std: f64,
        /// Lower values are drawn again.
        min: Option<f64>,
        /// Higher values are drawn again.
        max: Option<f64>,
    },
    /// Falls off from 0.
    Exponential {
        /// The inverse of its mean.
        #[schemars(extend("exclusiveMinimum" = 0))]
        rate: f64,
        /// Lower values are drawn again.
        min: Option<f64>,
        /// Higher values are drawn again.
        max: Option<f64>,
    },
    /// In 0..1, with mean `alpha / (alpha + beta)`.
    Beta {
        /// Pulls toward 1.
        #[schemars(extend("exclusiveMinimum" = 0))]
        alpha: f64,
        /// Pulls toward 0.
        #[schemars(extend("exclusiveMinimum" = 0))]
        beta: f64,
        /// Lower values are drawn again.
        min: Option<f64>,
        /// Higher values are drawn again.
        max: Option<f64>,
    },
    /// One of a list.
    Choice {
        /// The values to pick from. Blur levels need none.
        #[schemars(length(min = 1))]
        values: Option<Vec<f64>>,
        /// Their relative chances. Default: equal.
        #[schemars(inner(range(min = 0)))]
        weights: Option<Vec<f64>>,
        /// Lower values are left out.
        min: Option<f64>,
        /// Higher values are left out.
        max: Option<f64>,
    },
}

/// The values that make sense for a parameter, ends included.
pub type Domain = [f64; 2];
pub const ANY: Domain = [f64::NEG_INFINITY, f64::INFINITY];
pub const UNIT: Domain = [0.0, 1.0];
pub const NOT_NEGATIVE: Domain = [0.0, f64::INFINITY];
pub const POSITIVE: Domain = [f64::MIN_POSITIVE, f64::INFINITY];
pub const SIGMA: Domain = [0.0, (super::limits::BLUR_RADIUS / 3) as f64];
pub const KERNEL_SIDE: Domain = [1.0, (2 * super::limits::BLUR_RADIUS + 1) as f64];

fn check_inside(value: f64, domain: Domain) -> Outcome {
    let allowed = match domain {
        _ if (domain[0]..=domain[1]).contains(&value) => return Ok(()),
        POSITIVE => "above 0".to_string(),
        [low, f64::INFINITY] => format!("of {low} or more"),
        [low, high] => format!("from {low} to {high}"),
    };
    Err(Problem::new(format!("{value} is out of range"), format!("use values {allowed}")))
}

pub fn check_order([low, high]: [f64; 2]) -> Outcome {
    if low > high {
        return Err(Problem::new(format!("the range runs backwards, from {low} to {high}"), "put the lower end first"));
    }
    Ok(())
}

pub fn check_weights(weights: Option<&[f64]>, count: usize, noun: &str) -> Outcome {
    let problem = match weights {
        Some(weights) if weights.len() != count => {
            let message = format!("{} for {}", counted(weights.len(), "weight"), counted(count, noun));
            Problem::new(message, format!("give one weight for each {noun}"))
        }
        Some(weights) if weights.iter().all(|&weight| weight == 0.0) => {
            Problem::new("every weight is 0", "make one positive")
        }
        _ => return Ok(()),
    };
    Err(problem.at("weights"))
}

impl Distribution {
    fn bounds(&self) -> [f64; 2] {
        match *self {
            Self::Uniform { min, max } => [min.unwrap_or(0.0), max.unwrap_or(1.0)],
            Self::LogUniform { min, max } | Self::TwoSided { min, max, .. } => [min, max],
            Self::Normal { min, max, .. }
            | Self::Exponential { min, max, .. }
            | Self::Beta { min, max, .. }
            | Self::Choice { min, max, .. } => [min.unwrap_or(ANY[0]), max.unwrap_or(ANY[1])],
        }
    }

    /// One try, which may fall outside the bounds.
    fn attempt(&self, rng: &mut Rng, domain: Domain) -> Option<f64> {
        let [low, high] = self.bounds();
        let value = match self {
            Self::Uniform { .. } => rng.between(low, high).clamp(low, high),
            Self::LogUniform { .. } => libm::exp(rng.between(libm::log(low), libm::log(high))).clamp(low, high),
            Self::TwoSided { middle, .. } => {
                let end = if rng.chance(0.5) { low } else { high };
                rng.between(middle.unwrap_or(1.0), end).clamp(low, high)
            }
            Self::Normal { mean, std, .. } => {
                let standard: f64 = StandardNormal.sample(rng.stream());
                mean + std * standard
            }
            // It has no memory, so starting at the lower bound is the same as drawing again.
            Self::Exponential { rate, .. } => {
                let standard: f64 = Exp1.sample(rng.stream());
                low.max(0.0) + standard / rate
            }
            Self::Beta { alpha, beta, .. } => Beta::new(*alpha, *beta).ok()?.sample(rng.stream()),
            Self::Choice { values, weights, .. } => {
                let values = values.as_ref()?;
                values[match weights {
                    Some(weights) => rng.weighted(weights),
                    None => rng.below(values.len()),
                }]
            }
        };
        (value.is_finite() && (low.max(domain[0])..=high.min(domain[1])).contains(&value)).then_some(value)
    }

    /// Truncated to `domain` as well as to its own bounds. It must have passed `check`.
    #[doc(hidden)]
    pub fn draw(&self, rng: &mut Rng, domain: Domain) -> f64 {
        loop {
            if let Some(value) = self.attempt(rng, domain) {
                return value;
            }
        }
    }

    pub(crate) fn check(&self, domain: Domain) -> Outcome {
        check_order(self.bounds())?;
        if let Self::TwoSided { min, max, middle } = *self
            && let middle = middle.unwrap_or(1.0)
            && !(min..=max).contains(&middle)
        {
            let message = format!("the middle is {middle}, which does not lie between {min} and {max}");
            return Err(Problem::new(message, "give a `middle` between `min` and `max`"));
        }
        if let Self::Choice { values, weights, .. } = self {
            let values =
                values.as_ref().ok_or(Problem::new("`choice` has no `values`", "list the values to pick from"))?;
            check_weights(weights.as_deref(), values.len(), "value")?;
            values.iter().try_for_each(|&value| check_inside(value, domain)).map_err(|problem| problem.at("values"))?;
        }
        let mut rng = RandomKey { seed: 0, epoch: 0, index: 0, step: 0, view: 0 }.generator();
        if (0..100_000).filter_map(|_| self.attempt(&mut rng, domain)).nth(9).is_none() {
            let fix = "widen `min` and `max`, or move the distribution toward the values that this key allows";
            return Err(Problem::new("fewer than one draw in 10,000 is usable", fix));
        }
        Ok(())
    }
}

/// A number that is drawn anew for each sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Random {
    /// Always this.
    Constant(f64),
    /// Even between the two.
    Between([f64; 2]),
    /// From a named distribution.
    From(Distribution),
}

impl Random {
    #[doc(hidden)]
    pub fn draw(&self, rng: &mut Rng, domain: Domain) -> f64 {
        match self {
            Random::Constant(value) => *value,
            Random::Between([low, high]) => rng.between(*low, *high),
            Random::From(distribution) => distribution.draw(rng, domain),
        }
    }

    /// A range gives each of its whole numbers the same chance; anything else is rounded.
    pub(crate) fn draw_whole(&self, rng: &mut Rng, domain: Domain) -> usize {
        match self {
            Random::Between([low, high]) => rng.integer(low.round() as usize, high.round() as usize),
            other => other.draw(rng, domain).round() as usize,
        }
    }

    /// As `draw_whole`, for numbers of either sign.
    #[doc(hidden)]
    pub fn draw_integer(&self, rng: &mut Rng, domain: Domain) -> i64 {
        match self {
            Random::Between([low, high]) => *low as i64 + rng.integer(0, (high - low) as usize) as i64,
            other => other.draw(rng, domain).round() as i64,
        }
    }

    /// As `draw_whole`, for the side of a square around a pixel. An even side becomes the next odd one.
    pub(crate) fn draw_odd(&self, rng: &mut Rng, domain: Domain) -> usize {
        match self {
            Random::Between([low, high]) => {
                2 * rng.integer(*low as usize / 2, ((*high as usize - 1) / 2).max(*low as usize / 2)) + 1
            }
            other => other.draw_whole(rng, domain) | 1,
        }
    }

    /// A range is drawn evenly in the logarithm.
    pub(crate) fn draw_in_logarithm(&self, rng: &mut Rng) -> f64 {
        match self {
            Random::Between([low, high]) => libm::exp(rng.between(libm::log(*low), libm::log(*high))),
            other => other.draw(rng, POSITIVE),
        }
    }

    pub(crate) fn check_whole(&self, domain: Domain) -> Outcome {
        self.check(domain)?;
        match self.bounds().into_iter().find(|end| end.fract() != 0.0 && !matches!(self, Random::From(_))) {
            Some(end) => Err(Problem::new(format!("{end} is no whole number"), "give whole numbers")),
            None => Ok(()),
        }
    }

    pub(crate) fn check_odd(&self, domain: Domain) -> Outcome {
        self.check_whole(domain)?;
        match self.bounds() {
            [low, high] if low == high && low % 2.0 == 0.0 => {
                Err(Problem::new(format!("a side of {low} has no middle pixel"), "give an odd number"))
            }
            _ => Ok(()),
        }
    }

    /// No draw lies outside these. They may be infinite.
    pub(crate) fn bounds(&self) -> [f64; 2] {
        match self {
            Random::Constant(value) => [*value; 2],
            Random::Between(ends) => *ends,
            Random::From(Distribution::Choice { values: Some(values), .. }) => {
                values.iter().fold([ANY[1], ANY[0]], |[low, high], &value| [low.min(value), high.max(value)])
            }
            Random::From(distribution) => distribution.bounds(),
        }
    }

    pub(crate) fn check(&self, domain: Domain) -> Outcome {
        if let Random::From(distribution) = self {
            distribution.check(domain)?;
            use Distribution::{LogUniform, TwoSided, Uniform};
            if !matches!(distribution, Uniform { .. } | LogUniform { .. } | TwoSided { .. }) {
                return Ok(());
            }
        }
        let ends = self.bounds();
        check_order(ends)?;
        ends.iter().try_for_each(|&end| check_inside(end, domain))
    }
}

impl JsonSchema for Random {
    fn schema_name() -> Cow<'static, str> {
        "Random".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "number"},
            {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2},
            generator.subschema_for::<Distribution>(),
        ]})
    }
}
