//! From files to batches, epoch after epoch.

pub mod feed;
pub mod order;
mod prefetch;
pub mod state;

use crate::array::fault::Fault;
use crate::data::dataset::Dataset;
use crate::data::loader::feed::{Delivery, Feed, nothing_usable};
use crate::data::loader::order::{EpochOrder, Position};
use crate::data::loader::prefetch::Prefetcher;
use crate::data::loader::state::{LoaderState, VERSION};
use crate::engine::batch::Batch;
use crate::engine::error::DataError;
use crate::engine::pipeline::Pipeline;
use crate::graph::problem::counted;
use indexmap::IndexMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const MOST_AHEAD: usize = 1024;

/// The settings of a [`Loader`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LoaderBuilder {
    pipeline: Pipeline,
    /// `None` for the built-in scenes.
    input: Option<PathBuf>,
    batch_size: Option<usize>,
    rank: Option<usize>,
    world_size: Option<usize>,
    prefetch: usize,
}

impl Pipeline {
    /// Reads a folder, an image, a `.npy` or an `.npz`, as the config's `data` section says.
    pub fn loader(&self, input: impl AsRef<Path>) -> LoaderBuilder {
        LoaderBuilder::new(self, Some(input.as_ref()))
    }
}

fn from_environment(variable: &str) -> Result<Option<usize>, DataError> {
    let Some(text) = std::env::var_os(variable).filter(|text| !text.is_empty()) else { return Ok(None) };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| {
        DataError::from(Fault::usage(format!("{variable} is {text:?}; set it to a whole number, or unset it")))
    })
}

/// `[rank, world size]`: as given, else from the environment.
pub fn ranks(rank: Option<usize>, world_size: Option<usize>) -> Result<[usize; 2], DataError> {
    let world_size = world_size.map_or_else(|| from_environment("WORLD_SIZE"), |given| Ok(Some(given)))?;
    let alone = (world_size == Some(1)).then_some(0);
    match (rank.or(alone).map_or_else(|| from_environment("RANK"), |given| Ok(Some(given)))?, world_size) {
        (None | Some(0), None) => Ok([0, 1]),
        (Some(rank), Some(world_size)) if rank < world_size && world_size <= 1 << 24 => Ok([rank, world_size]),
        (rank, world_size) => {
            let [rank, world_size] =
                [rank, world_size].map(|number| number.map_or("not given".to_string(), |number| number.to_string()));
            Err(Fault::usage(format!(
                "the rank is {rank} and the world size is {world_size}; give both, with ranks counted from 0, \
                 as arguments or in RANK and WORLD_SIZE"
            ))
            .into())
        }
    }
}

impl LoaderBuilder {
    pub(crate) fn new(pipeline: &Pipeline, input: Option<&Path>) -> LoaderBuilder {
        let input = input.map(Path::to_path_buf);
        LoaderBuilder { pipeline: pipeline.clone(), input, batch_size: None, rank: None, world_size: None, prefetch: 2 }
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

    /// The most batches that are made ahead. Default: 2. A pipeline with one thread makes none ahead.
    pub fn prefetch(self, batches: usize) -> Self {
        Self { prefetch: batches.min(MOST_AHEAD), ..self }
    }

    /// Lists the samples. None is decoded yet.
    pub fn open(self) -> Result<Loader, DataError> {
        let config = self.pipeline.config();
        let (batch_size, ranks) =
            (self.batch_size.unwrap_or(config.data.batch_size), ranks(self.rank, self.world_size)?);
        if batch_size == 0 {
            return Err(Fault::usage("the batch size is 0; give 1 or more").into());
        }
        let dataset = Dataset::open(&self.pipeline, self.input.as_deref())?;
        // The few built-in scenes are to be seen even under `drop last`.
        let batch_size = if self.input.is_none() { batch_size.min(dataset.len()) } else { batch_size };
        let order = EpochOrder::new(config, dataset.len(), batch_size, ranks);
        if EpochOrder::new(config, dataset.len(), batch_size, [0, ranks[1]]).batches() == 0 {
            let (samples, ranks) = (counted(dataset.len(), "sample"), counted(ranks[1], "rank"));
            return Err(Fault::usage(format!(
                "{samples} on {ranks} fill no batch of {batch_size}; lower the batch size, or turn off `drop \
                 last` and `uneven ranks: drop`"
            ))
            .into());
        }
        let ahead = if self.pipeline.threads().count > 1 { self.prefetch } else { 0 };
        let (feed, position) = (Feed::new(self.pipeline, dataset, order), Position::default());
        Ok(Loader {
            feed,
            position,
            ahead,
            prefetcher: None,
            unusable: IndexMap::new(),
            empty_batches: 0,
            just_resumed: false,
        })
    }
}

/// Batches from files, for one rank. It always goes on from the last batch that it delivered.
pub struct Loader {
    pub(crate) feed: Feed,
    pub(crate) position: Position,
    ahead: usize,
    /// It works from `position` on.
    prefetcher: Option<Prefetcher>,
    unusable: IndexMap<usize, DataError>,
    /// In a row.
    empty_batches: usize,
    just_resumed: bool,
}

impl Loader {
    /// The batches in an epoch. Under `on error: skip`, one that loses all its samples is not delivered.
    #[allow(clippy::len_without_is_empty, reason = "a dataset with no samples does not open")]
    pub fn len(&self) -> usize {
        self.feed.order.batches()
    }

    /// The samples in the dataset, on all ranks together.
    pub fn samples(&self) -> usize {
        self.feed.dataset.len()
    }

    /// The class folders, in the order of their labels.
    pub fn classes(&self) -> &[String] {
        self.feed.dataset.classes()
    }

    /// The epoch of the next batch.
    pub fn epoch(&self) -> u64 {
        self.position.epoch
    }

    /// Goes to the start of an epoch. Just after [`Loader::load_state`], the state's own epoch keeps its position.
    pub fn set_epoch(&mut self, epoch: u64) {
        if !(self.just_resumed && epoch == self.position.epoch) {
            self.seek(Position { epoch, batch: 0 });
        }
    }

    /// What is left of this epoch. It ends after an error, and the loader then stands before the failed batch.
    pub fn batches(&mut self) -> impl Iterator<Item = Result<Batch, DataError>> + '_ {
        let epoch = self.epoch();
        self.until(move |position| position.epoch != epoch)
    }

    /// Epoch after epoch. Only an error ends it.
    pub fn repeat(&mut self) -> impl Iterator<Item = Result<Batch, DataError>> + '_ {
        self.until(|_| false)
    }

    /// Why each sample that was skipped or replaced so far could not be used, in the order of discovery.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = &DataError> {
        self.unusable.values()
    }

    /// The position of the next batch that will be delivered, whatever has been prefetched.
    pub fn state(&self) -> LoaderState {
        let (Position { epoch, batch }, EpochOrder { batch_size, world_size, .. }) = (self.position, self.feed.order);
        let (config, dataset) = (self.feed.pipeline.resume_fingerprint(), self.feed.dataset.identity().to_string());
        LoaderState { version: VERSION, epoch, batch, config, dataset, batch_size, world_size }
    }

    /// Goes to a saved position. It refuses one from another config, dataset, batch size or world size.
    pub fn load_state(&mut self, state: &LoaderState) -> Result<(), DataError> {
        state.check_against(&self.state())?;
        let position = Position { epoch: state.epoch, batch: state.batch };
        // Under `uneven ranks: keep`, this rank may have fewer batches than the one that saved.
        self.seek(if position.batch < self.len().max(1) {
            position
        } else {
            Position { epoch: state.epoch.wrapping_add(1), batch: 0 }
        });
        self.just_resumed = true;
        Ok(())
    }

    pub(crate) fn seek(&mut self, position: Position) {
        if position != self.position {
            (self.position, self.prefetcher, self.empty_batches) = (position, None, 0);
        }
        self.just_resumed = false;
    }

    fn until<'a>(
        &'a mut self,
        is_end: impl Fn(Position) -> bool + 'a,
    ) -> impl Iterator<Item = Result<Batch, DataError>> + 'a {
        let mut failed = false;
        std::iter::from_fn(move || {
            while !failed && !is_end(self.position) {
                let made = self.wait_for_next();
                failed = made.is_err();
                if let Some(batch) = made.map(|delivery| delivery.batch).transpose() {
                    return Some(batch);
                }
            }
            None
        })
    }

    pub(crate) fn wait_for_next(&mut self) -> Result<Delivery, DataError> {
        loop {
            if let Some(made) = self.advance(Duration::from_secs(60)) {
                return made;
            }
        }
    }

    /// Moves on by one planned batch, unless that takes longer than `patience`.
    pub(crate) fn advance(&mut self, patience: Duration) -> Option<Result<Delivery, DataError>> {
        if self.ahead > 0 && !self.prefetcher.as_ref().is_some_and(Prefetcher::is_alive) {
            self.prefetcher = Prefetcher::start(self.feed.clone(), self.position, self.ahead);
        }
        let made = match &mut self.prefetcher {
            Some(prefetcher) => prefetcher.take(patience)?,
            None => self.feed.deliver(self.position),
        };
        Some(made.and_then(|delivery| self.accept(delivery)).inspect_err(|_| self.prefetcher = None))
    }

    fn accept(&mut self, delivery: Delivery) -> Result<Delivery, DataError> {
        self.unusable.extend(delivery.unusable.clone());
        self.empty_batches = if delivery.batch.is_some() { 0 } else { self.empty_batches + 1 };
        let next = self.feed.order.after(self.position);
        // A rank with no samples of its own has empty epochs, but cannot repeat them for ever.
        if next.batch == 0 && self.empty_batches >= self.len() && (self.len() > 0 || self.empty_batches > 1 << 16) {
            return Err(nothing_usable(self.unusable.values().next()));
        }
        (self.position, self.just_resumed) = (next, false);
        Ok(delivery)
    }
}

impl std::fmt::Debug for Loader {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Position { epoch, batch } = self.position;
        write!(
            out,
            "Loader({}, at batch {batch} of {} in epoch {epoch})",
            counted(self.samples(), "sample"),
            self.len()
        )
    }
}
