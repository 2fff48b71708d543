//! From files to batches, epoch after epoch.

mod bad_samples;
pub mod checkpoint;
pub mod dataset;
pub mod feed;
pub mod input;
mod metadata;
mod only;
pub mod order;
mod prefetch;
pub mod ranks;
pub mod scenes;
pub mod sequence;
pub mod state;
#[cfg(test)]
mod tests;
pub mod weights;
mod windows;

use crate::array::{DataErrorKind, Fault};
use crate::engine::{Batch, DataError, interrupt};
use crate::loader::input::Input;
use crate::pipeline::Pipeline;
use crate::sources::own::OwnSource;
use checkpoint::Checkpoint;
use feed::{Delivery, Feed, nothing_usable};
use indexmap::IndexMap;
use order::{EpochOrder, Position};
use prefetch::Prefetcher;
use ranks::ranks;
use state::LoaderState;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const MOST_AHEAD: usize = 1024;

/// The settings of a [`Loader`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LoaderBuilder {
    pipeline: Pipeline,
    input: Input,
    batch_size: Option<usize>,
    rank: Option<usize>,
    world_size: Option<usize>,
    prefetch: usize,
    restart: Option<bool>,
}

impl Pipeline {
    /// Reads a folder, an image, a `.npy`, an `.npz`, a table or shards, as the config's `data` section says.
    pub fn loader(&self, input: impl AsRef<Path>) -> LoaderBuilder {
        LoaderBuilder::new(self, Some(input.as_ref()))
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
            prefetch: 2,
            restart: None,
        }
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

    /// `true`: each call of [`Loader::batches`] begins an epoch, unless a state was just loaded. `false`: it goes on
    /// with an epoch that was left unfinished. Default: it goes on, and the first time with a warning.
    pub fn restart(self, restart: bool) -> Self {
        Self { restart: Some(restart), ..self }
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
        let batch_size = if matches!(self.input, Input::Scenes) { batch_size.min(dataset.len()) } else { batch_size };
        if !matches!(self.input, Input::Scenes) {
            metadata::check(&self.pipeline, &dataset)?;
        }
        let order = EpochOrder::checked(config, &dataset, batch_size, ranks)?;
        let ahead = if self.pipeline.threads().count > 1 { self.prefetch } else { 0 };
        let feed = Feed::new(self.pipeline, dataset, order);
        let position = Position::default();
        Ok(Loader {
            feed,
            position,
            ahead,
            prefetcher: None,
            unusable: IndexMap::new(),
            empty_batches: 0,
            just_resumed: false,
            restart: self.restart,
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
    restart: Option<bool>,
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
        self.begin_pass();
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
        self.checkpoint().state()
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { feed: self.feed.clone(), position: self.position }
    }

    /// Decides what a new pass does about an epoch that was left unfinished.
    pub(crate) fn begin_pass(&mut self) {
        let Position { epoch, batch } = self.position;
        match self.restart {
            _ if batch == 0 || self.just_resumed => {}
            Some(true) => self.seek(Position { epoch: epoch.wrapping_add(1), batch: 0 }),
            Some(false) => {}
            None => self.feed.pipeline.notices().post("restart", || {
                format!(
                    "this pass goes on from batch {batch} of epoch {epoch}, where the last one stopped; make the loader with \
                     `restart` true to begin an epoch each time, or false to go on without this warning"
                )
            }),
        }
    }

    /// For ranks that become known after the loader was made. The epoch begins again.
    pub(crate) fn set_ranks(&mut self, ranks: [usize; 2]) -> Result<(), DataError> {
        let EpochOrder { batch_size, rank, world_size, .. } = self.feed.order;
        if ranks != [rank, world_size] {
            self.feed.reorder(EpochOrder::checked(self.feed.pipeline.config(), &self.feed.dataset, batch_size, ranks)?);
            self.position.batch = 0;
            self.prefetcher = None;
            self.empty_batches = 0;
        }
        Ok(())
    }

    /// Goes to a saved position. It refuses one from another config, dataset, or batch size times world size.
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
            self.position = position;
            self.prefetcher = None;
            self.empty_batches = 0;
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
            interrupt::poll()?;
            if let Some(made) = self.advance(Duration::from_millis(50)) {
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
        if self.prefetcher.is_some() && made.as_ref().is_err_and(|error| error.kind == DataErrorKind::Memory) {
            // One batch at a time may still fit.
            self.ahead = 0;
            self.prefetcher = None;
            return None;
        }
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
        self.position = next;
        self.just_resumed = false;
        Ok(delivery)
    }
}

impl std::fmt::Debug for Loader {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(&self.checkpoint(), out)
    }
}
