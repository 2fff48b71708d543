//! The first steps of a config, to show the picture on its way.

use crate::config::Config;
use crate::ops::{Op, Step};

/// A config that ends early.
pub struct Stage {
    /// Its last step.
    pub step: String,
    pub config: Config,
}

/// With no step at all.
pub fn input_of(config: &Config) -> Config {
    let mut input = with_steps(config, Vec::new());
    input.cropping = None;
    input
}

fn with_steps(config: &Config, steps: Vec<Step>) -> Config {
    let mut config = config.clone();
    config.steps = steps;
    config.outputs.clear();
    config.keep = None;
    config
}

/// The steps of a container that always runs them all, in order.
fn inner_steps(step: &mut Step) -> Option<&mut Vec<Step>> {
    let always_applies = step.options.p.is_none_or(|p| p == 1.0) && step.options.epochs.is_none();
    match &mut step.op {
        Op::Sequence(container) if always_applies => Some(&mut container.steps),
        Op::Views(container) if always_applies => Some(&mut container.steps),
        _ => None,
    }
}

/// Each beginning of the list that ends in an enabled step, with that step's name.
fn beginnings(steps: &[Step], enters_containers: bool) -> Vec<(String, Vec<Step>)> {
    let mut found = Vec::new();
    for (place, step) in steps.iter().enumerate().filter(|(_, step)| step.options.enabled) {
        let mut list = steps[..=place].to_vec();
        let inner = inner_steps(&mut list[place]).filter(|_| enters_containers);
        let inside = inner.map(|inner| beginnings(inner, true)).unwrap_or_default();
        if inside.is_empty() {
            found.push((step.op.name().to_string(), list.clone()));
        }
        for (name, beginning) in inside {
            if let Some(inner) = inner_steps(&mut list[place]) {
                *inner = beginning;
            }
            found.push((name, list.clone()));
        }
    }
    found
}

/// One after each step. If it `enters_containers`, also after each one inside `sequence` and `views`.
pub fn stages(config: &Config, enters_containers: bool) -> Vec<Stage> {
    let short_form = config.cropping.iter().map(|_| ("cropping".to_string(), Vec::new()));
    let all = short_form.chain(beginnings(&config.steps, enters_containers));
    all.map(|(step, steps)| Stage { step, config: with_steps(config, steps) }).collect()
}
