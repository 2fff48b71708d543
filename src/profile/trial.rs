//! Runs a pipeline as fast as it goes, for a while, and times every batch.

use super::timed;
use crate::decode::format::{has_extension, has_picture_name};
use crate::decode::index::Index;
use crate::engine::{DataError, Sample};
use crate::loader::LoaderBuilder;
use crate::loader::dataset::Dataset;
use crate::loader::scenes::Scenes;
use crate::loader::timed_batches::TimingBudget;
use crate::loader::timings::Timings;
use crate::pipeline::Pipeline;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A larger batch of scenes would take more memory, and tell no more.
const MOST_SCENES: usize = 64;

#[derive(Serialize)]
pub struct Trial {
    #[serde(flatten)]
    pub timings: Timings,
    /// Seconds by the clock.
    pub elapsed: f64,
    pub threads: usize,
    /// The samples were built-in scenes, in memory.
    pub scenes: bool,
    /// Why samples were left out.
    #[serde(skip)]
    pub skipped: Vec<DataError>,
    #[serde(skip)]
    pub has_jpegs_without_index: bool,
}

impl Trial {
    /// It makes at least one batch. Without an `input`, it takes the built-in scenes.
    pub fn run(pipeline: &Pipeline, input: Option<&Path>, epoch: u64, duration: Duration) -> Result<Trial, DataError> {
        match input.is_some() || pipeline.names_input() {
            true => Trial::on_input(pipeline, input, epoch, duration),
            false => Trial::on_scenes(pipeline, epoch, duration),
        }
    }

    fn new(pipeline: &Pipeline, timings: Timings, start: Instant) -> Trial {
        let elapsed = start.elapsed().as_secs_f64();
        Trial {
            timings,
            elapsed,
            threads: pipeline.threads().count(),
            scenes: false,
            skipped: Vec::new(),
            has_jpegs_without_index: false,
        }
    }

    fn on_input(pipeline: &Pipeline, input: Option<&Path>, epoch: u64, duration: Duration) -> Result<Trial, DataError> {
        let mut loader = LoaderBuilder::new(pipeline, input).rank(0).world_size(1).open()?;
        loader.maker.timing_budget = Arc::new(TimingBudget::unlimited());
        loader.set_epoch(epoch);
        let start = Instant::now();
        loop {
            let has_batch = loader.wait_for_next()?.batch.is_some();
            if has_batch && start.elapsed() >= duration {
                break;
            }
            // A small input comes round again, and must not reach another epoch's steps.
            if loader.epoch() != epoch && pipeline.depends_on_epoch() {
                loader.set_epoch(epoch);
            }
        }
        let trial = Trial::new(pipeline, loader.timings(), start);
        // A key in a shard does not tell the format.
        let name = PathBuf::from(loader.maker.dataset.name(0));
        let may_be_jpeg = !has_picture_name(&name) || has_extension(&name, &["jpg", "jpeg"]);
        let has_jpegs_without_index =
            may_be_jpeg && input.is_some_and(|input| Index::find(pipeline.settings(), input).is_none());
        Ok(Trial { skipped: loader.skipped().cloned().collect(), has_jpegs_without_index, ..trial })
    }

    /// Painting the scenes is no part of the pipeline, so it is done once, before the clock starts.
    fn on_scenes(pipeline: &Pipeline, epoch: u64, duration: Duration) -> Result<Trial, DataError> {
        let dataset = Dataset::open(pipeline, None)?;
        let indices = 0..dataset.len().min(Scenes::COUNT);
        let scenes = pipeline.threads().try_map(indices, |index| dataset.read(index))?;
        let batch_size = pipeline.config().data.batch_size.min(MOST_SCENES);
        let sample = |index: usize| Sample { index: index as u64, ..scenes[index % scenes.len()].clone() };

        let start = Instant::now();
        let mut done = 0;
        let run_batches = || -> Result<(), DataError> {
            while done == 0 || start.elapsed() < duration {
                pipeline.run(&(done..done + batch_size).map(sample).collect::<Vec<_>>(), epoch)?;
                done += batch_size;
            }
            Ok(())
        };
        let (outcome, timings) = timed(pipeline, 0, run_batches);
        outcome?;
        Ok(Trial { scenes: true, ..Trial::new(pipeline, Timings { samples: done, ..timings }, start) })
    }

    /// The share of the threads' time in which they worked.
    pub fn busy(&self) -> f64 {
        (self.timings.total() / (self.elapsed * self.threads as f64)).min(1.0)
    }
}
