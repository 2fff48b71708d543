//! The `blured` extra.

use crate::graph::distribution::{Distribution, check_weights};
use crate::ops::prelude::*;
use crate::plan::image::filter::gaussian;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Name {
    #[default]
    #[serde(rename = "blured")]
    Blured,
}

/// `src` under a Gaussian blur of a drawn level, read at the points.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name", "min", "max", "N"]))]
#[non_exhaustive]
pub struct Blured {
    /// Says which extra this is.
    name: Name,
    /// The lowest level: a Gaussian's σ, in `src` pixels. 0 is no blur.
    #[schemars(range(min = 0))]
    pub min: f64,
    /// The span of the levels: the highest is `min + max`.
    #[schemars(range(min = 0))]
    pub max: f64,
    /// The number of evenly spaced levels.
    #[serde(rename = "N")]
    #[schemars(range(min = 1, max = 4096))]
    pub levels: usize,
    /// How a level is drawn: `choice` takes a weight for each level; any other is cut to 0..1 and scaled to the levels.
    #[default(Distribution::Uniform { min: None, max: None })]
    pub distribution: Distribution,
    /// One level for all the points of a sample.
    pub shared: bool,
    /// A cap on the kernel's radius, `ceil(3σ)`, in pixels.
    #[serde(rename = "max kernel")]
    pub max_kernel: Option<usize>,
    #[serde(skip)]
    kernels: OnceLock<Arc<[Vec<f32>]>>,
}

impl Blured {
    fn above_lowest(&self, level: usize) -> f64 {
        self.max * level as f64 / (self.levels - 1).max(1) as f64
    }

    pub(super) fn check(&self) -> Outcome {
        let radius = (3.0 * (self.min + self.max)).min(self.max_kernel.map_or(f64::INFINITY, |most| most as f64));
        if radius > limits::BLUR_RADIUS as f64 {
            let message = format!("the widest blur is past the limit of {} pixels in radius", limits::BLUR_RADIUS);
            return Err(Problem::new(message, "lower `max`, or set `max kernel`").at("max"));
        }
        let outcome = match &self.distribution {
            Distribution::Choice { values: None, weights, min: None, max: None } => {
                check_weights(weights.as_deref(), self.levels, "level")
            }
            Distribution::Choice { .. } => {
                Err(Problem::new("a choice of blur levels takes only `weights`", "give one weight for each level"))
            }
            continuous => continuous.check(UNIT),
        };
        outcome.map_err(|problem| problem.at("distribution"))
    }

    /// A level for each point.
    pub(super) fn draw(&self, rng: &mut Rng, points: usize) -> Arc<[u32]> {
        let is_even = matches!(
            self.distribution,
            Distribution::Choice { weights: None, .. } | Distribution::Uniform { min: None, max: None }
        );
        if is_even && !self.shared {
            return rng.many_below(self.levels as u32, points);
        }
        let mut level = || match &self.distribution {
            Distribution::Choice { weights: Some(weights), .. } => rng.weighted(weights) as u32,
            _ if is_even => rng.below(self.levels) as u32,
            continuous => ((continuous.draw(rng, UNIT) * self.levels as f64) as u32).min(self.levels as u32 - 1),
        };
        if self.shared {
            std::iter::repeat_n(level(), points).collect()
        } else {
            (0..points).map(|_| level()).collect()
        }
    }

    pub(super) fn kernels(&self) -> Arc<[Vec<f32>]> {
        let kernel = |level| gaussian(self.min + self.above_lowest(level), self.max_kernel.unwrap_or(usize::MAX));
        self.kernels.get_or_init(|| (0..self.levels).map(kernel).collect()).clone()
    }

    /// `blur R`, `[N, 1]`.
    pub(super) fn radii(&self, drawn: &[u32]) -> Tensor {
        let by_level: Vec<f32> = (0..self.levels).map(|level| self.above_lowest(level) as f32).collect();
        let mut radii = Tensor::zeros(DType::F32, vec![drawn.len(), 1]);
        let slots = radii.buffer.elements_mut().iter_mut();
        slots.zip(drawn).for_each(|(radius, &level)| *radius = by_level[level as usize]);
        radii
    }
}
