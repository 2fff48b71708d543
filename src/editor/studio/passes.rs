//! The time of each pass, on the samples that are shown.

use crate::engine::DataError;
use crate::loader::dataset::Dataset;
use crate::loader::timings::{PassTiming, Timings};
use crate::pipeline::Pipeline;
use crate::preview::order::BatchSlot;
use crate::preview::selection::Selection;
use crate::profile::timed;
use serde::Serialize;
use std::time::{Duration, Instant};

/// The fastest counts, as others may have been disturbed.
const MOST_RUNS: usize = 3;
/// No further run begins after this, as a slider may be waiting.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Serialize)]
struct Pass {
    name: String,
    seconds: f64,
}

/// Reading and decoding are left out: the studio's cache makes them unlike a loader's.
#[derive(Serialize)]
pub struct Passes {
    samples: usize,
    /// The slowest first.
    passes: Vec<Pass>,
}

impl Passes {
    fn of(timings: &Timings) -> Passes {
        let pass = |PassTiming { steps, seconds, .. }: &PassTiming| {
            let name = if steps.is_empty() { "copy or convert".to_string() } else { steps.join(" + ") };
            Pass { name, seconds: *seconds }
        };
        let mut passes: Vec<Pass> = timings.passes.iter().map(pass).collect();
        passes.push(Pass { name: "draw and plan".to_string(), seconds: timings.plan });
        passes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Passes { samples: timings.samples, passes }
    }

    /// Each slot has its epoch. Bad samples are left out, unless all are bad.
    pub fn measure(pipeline: &Pipeline, dataset: &Dataset, slots: &[(BatchSlot, u64)]) -> Result<Passes, DataError> {
        let mut parts: Vec<_> = slots.iter().map(|(one, epoch)| (one, vec![one.slot], *epoch)).collect();
        if pipeline.reads_batch() {
            // Its samples share their work, so only a whole batch tells what one costs.
            parts.truncate(1);
            parts[0].1 = (0..parts[0].0.batch.len()).collect();
        }
        let mut sound = Vec::new();
        let mut failure = None;
        for (batch, slots, epoch) in parts {
            let selection = Selection::in_batch(pipeline, dataset, batch, &slots);
            match selection.and_then(|selection| selection.compute(pipeline, epoch).map(|_| selection)) {
                Ok(selection) => sound.push((selection, epoch)),
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure.filter(|_| sound.is_empty()) {
            return Err(error);
        }
        let samples = sound.iter().map(|(selection, _)| selection.sources().count()).sum();
        let work = || sound.iter().for_each(|(selection, epoch)| _ = selection.compute(pipeline, *epoch));
        let start = Instant::now();
        let runs = (0..MOST_RUNS).take_while(|&run| run == 0 || start.elapsed() < PATIENCE);
        let timings = runs.map(|_| timed(pipeline, samples, work).1);
        Ok(Passes::of(&timings.min_by(|a, b| a.total().total_cmp(&b.total())).unwrap_or_default()))
    }
}
