//! Opens a loader.

use super::input::Input;
use super::maker::BatchMaker;
use super::prefetch::Prefetch;
use super::schedule::Schedule;
use super::schedule::ranks::ranks;
use super::{Loader, metadata, neighbours};
use crate::array::Fault;
use crate::engine::DataError;
use crate::graph::limits;
use crate::pipeline::Pipeline;
use crate::sources::own::OwnSource;
use std::path::Path;
use std::sync::Arc;

const MOST_AHEAD: usize = 1024;

/// Who says which samples form a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forming {
    Configured,
    /// Each sample comes once, to be measured.
    EachOnce,
    /// The caller, with [`Loader::batch_of`].
    Caller,
}

/// The settings of a [`Loader`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LoaderBuilder {
    pipeline: Pipeline,
    input: Input,
    batch_size: Option<usize>,
    rank: Option<usize>,
    world_size: Option<usize>,
    prefetch: Option<usize>,
    restart: bool,
    forming: Forming,
}

impl Pipeline {
    /// Reads a folder, an image, a `.npy`, an `.npz`, a table or shards, as the config's `data` section says.
    pub fn loader(&self, input: impl AsRef<Path>) -> LoaderBuilder {
        LoaderBuilder::new(self, Some(input.as_ref()))
    }

    /// Reads what the config's `data.input` names, or the parts of its `data.mix`.
    pub fn input_loader(&self) -> LoaderBuilder {
        LoaderBuilder::new(self, Input::Configured)
    }

    /// Reads samples of your own, as the config's `data` section says.
    pub fn loader_over(&self, source: impl OwnSource) -> LoaderBuilder {
        LoaderBuilder::new(self, Input::Rows(Arc::new(source)))
    }
}

impl LoaderBuilder {
    pub(crate) fn new(pipeline: &Pipeline, input: impl Into<Input>) -> LoaderBuilder {
        let input = input.into();
        LoaderBuilder {
            pipeline: pipeline.clone(),
            input,
            batch_size: None,
            rank: None,
            world_size: None,
            prefetch: None,
            restart: true,
            forming: Forming::Configured,
        }
    }

    /// The input of one part of `data.mix`, in place of the config's.
    pub fn part(self, name: &str, input: impl AsRef<Path>) -> Self {
        self.with_part(name, Input::Path(input.as_ref().into()))
    }

    /// Samples of your own, for one part of `data.mix`.
    pub fn part_over(self, name: &str, source: impl OwnSource) -> Self {
        self.with_part(name, Input::Rows(Arc::new(source)))
    }

    fn with_part(mut self, name: &str, input: Input) -> Self {
        match &mut self.input {
            Input::Parts(parts) => parts.push((name.into(), input)),
            other => *other = Input::Parts(vec![(name.into(), input)]),
        }
        self
    }

    pub(crate) fn formed_by(self, forming: Forming) -> Self {
        Self { forming, ..self }
    }

    /// In place of the config's.
    pub fn batch_size(self, samples: usize) -> Self {
        Self { batch_size: Some(samples), ..self }
    }

    /// This process's number among those that share the dataset. Default: `RANK`, else 0.
    pub fn rank(self, rank: usize) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// The number of processes that share the dataset. Default: `WORLD_SIZE`, else 1.
    pub fn world_size(self, ranks: usize) -> Self {
        Self { world_size: Some(ranks), ..self }
    }

    /// The most batches that are made ahead. Default: two samples for each thread, and one batch more. A pipeline with
    /// one thread makes none ahead.
    pub fn prefetch(self, batches: usize) -> Self {
        Self { prefetch: Some(batches.min(MOST_AHEAD)), ..self }
    }

    /// `true`, the default: each call of [`Loader::batches`] begins an epoch, unless a state was just loaded. `false`: it
    /// goes on with an epoch that was left unfinished.
    pub fn restart(self, restart: bool) -> Self {
        Self { restart, ..self }
    }

    /// Lists the samples. None is decoded yet.
    pub fn open(self) -> Result<Loader, DataError> {
        let config = self.pipeline.config();
        let batch_size = self.batch_size.unwrap_or(config.data.batch_size);
        let ranks = ranks(self.rank, self.world_size)?;
        if batch_size == 0 {
            return Err(Fault::usage("the batch size is 0; give 1 or more").into());
        }
        let dataset = self.input.open(&self.pipeline)?;
        // The few built-in scenes are to be seen even under `drop last`.
        let batch_size = if dataset.is_built_in { batch_size.min(dataset.len()) } else { batch_size };
        if !dataset.is_built_in {
            metadata::check(&self.pipeline, &dataset)?;
        }
        if self.forming != Forming::Configured {
            limits::admit_samples(dataset.len())?;
        }
        let schedule = match self.forming {
            Forming::Configured => Schedule::of(&self.pipeline, &config.data, &dataset, batch_size, ranks)?,
            Forming::EachOnce => Schedule::in_turn(&dataset, batch_size),
            Forming::Caller => Schedule::of_caller(&dataset),
        };
        dataset.settle_identity()?;
        let dataset = Arc::new(dataset);
        neighbours::join(&dataset)?;
        let maker =
            BatchMaker { pipeline: self.pipeline, dataset, schedule, trace: false, timing_budget: Arc::default() };
        let prefetch = Prefetch {
            wanted: self.prefetch,
            data_is_serial: self.input.has_rows(&|rows| rows.is_serial()),
            data_may_change: self.input.has_rows(&|rows| rows.may_change()),
        };
        Ok(Loader::new(maker, prefetch, self.restart))
    }
}
