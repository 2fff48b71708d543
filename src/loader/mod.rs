//! From files to batches, epoch after epoch: schedule, fetch, compute, deliver.

mod bad_samples;
pub mod builder;
pub mod compute;
pub mod dataset;
mod fetch;
mod fetch_ahead;
mod georeference;
pub mod input;
pub mod maker;
mod metadata;
mod mix;
pub mod neighbours;
mod phantom;
mod prefetch;
pub mod scenes;
pub mod schedule;
mod selection;
mod sizes;
pub mod state;
#[cfg(test)]
mod tests;
pub mod timed_batches;
pub mod timings;
pub mod upgrade;
pub mod weights;
mod windows;

pub use builder::LoaderBuilder;

use crate::array::{DataErrorKind, Fault};
use crate::config::diagnostic::ConfigError;
use crate::engine::{Batch, DataError, Field, interrupt};
use crate::pipeline::Pipeline;
use compute::{make_batch, make_of, nothing_usable};
use dataset::Dataset;
use indexmap::IndexMap;
use maker::{BatchMaker, Delivery, Epoch};
use prefetch::{Depth, Prefetch, Prefetcher};
use schedule::{Position, Schedule, Share};
use state::{Checkpoint, LoaderState, Variables};
use std::sync::Arc;
use std::time::{Duration, Instant};
use timed_batches::Estimate;
use timings::Timings;

/// A rank with no samples of its own has empty epochs, but cannot repeat them for ever.
const MOST_EMPTY_EPOCHS: usize = 1 << 16;

/// Batches from files, for one rank. It always goes on from the last batch that it delivered.
pub struct Loader {
    pub(crate) maker: BatchMaker,
    /// As it was before any variable was set.
    pipeline: Pipeline,
    variables: Variables,
    pub(crate) position: Position,
    prefetch: Prefetch,
    depth: Depth,
    /// It works from `position` on.
    prefetcher: Option<Prefetcher>,
    /// For the batches that the caller's own thread makes.
    latest_epoch: Arc<Epoch>,
    unusable: IndexMap<usize, DataError>,
    /// In a row.
    empty_batches: usize,
    just_resumed: bool,
    /// The batch at `position` has failed.
    retries: bool,
    restart: bool,
    /// Where the latest pass began, unless the loader has been moved since.
    pass_start: Option<Position>,
    /// The pass before it took only one batch.
    follows_peek: bool,
    estimate: Estimate,
}

impl Loader {
    fn new(maker: BatchMaker, prefetch: Prefetch, restart: bool) -> Loader {
        Loader {
            depth: prefetch.depth(&maker),
            pipeline: maker.pipeline.clone(),
            variables: Variables::default(),
            maker,
            position: Position::default(),
            prefetch,
            prefetcher: None,
            latest_epoch: Arc::default(),
            unusable: IndexMap::new(),
            empty_batches: 0,
            just_resumed: false,
            retries: false,
            restart,
            pass_start: None,
            follows_peek: false,
            estimate: Estimate::default(),
        }
    }

    /// The batches in an epoch. Under `on error: skip`, one that loses all its samples is not delivered.
    #[allow(clippy::len_without_is_empty, reason = "a dataset with no samples does not open")]
    pub fn len(&self) -> usize {
        self.maker.schedule.own_batches()
    }

    /// The samples in the dataset, on all ranks together.
    pub fn samples(&self) -> usize {
        self.maker.dataset.len()
    }

    /// The class folders, in the order of their labels.
    pub fn classes(&self) -> &[String] {
        self.maker.dataset.classes()
    }

    /// The epoch of the next batch. After an epoch that was left unfinished, that of the next [`Loader::batches`].
    pub fn epoch(&self) -> u64 {
        self.pass_start.and(self.restart_position()).unwrap_or(self.position).epoch
    }

    /// Goes to the start of an epoch. Just after [`Loader::load_state`], the state's own epoch keeps its position.
    pub fn set_epoch(&mut self, epoch: u64) {
        if !(self.just_resumed && epoch == self.position.epoch) {
            self.seek(Position::start_of(epoch));
        }
    }

    /// One epoch: after a loaded state or an error, what is left of it. It ends after an error, and the loader then
    /// stands before the failed batch.
    pub fn batches(&mut self) -> impl Iterator<Item = Result<Batch, DataError>> + '_ {
        self.begin_pass();
        let epoch = self.position.epoch;
        self.until(move |position| position.epoch != epoch)
    }

    /// Epoch after epoch. Only an error ends it.
    pub fn repeat(&mut self) -> impl Iterator<Item = Result<Batch, DataError>> + '_ {
        self.pass_start = None;
        self.until(|_| false)
    }

    /// That batch of that epoch, without moving the loader. `None` if it has no sample for this rank.
    pub fn batch(&mut self, epoch: u64, number: usize) -> Result<Option<Batch>, DataError> {
        let batches = self.maker.schedule.batches();
        if number >= batches {
            return Err(
                Fault::usage(format!("there is no batch {number}; an epoch has {batches}, counted from 0")).into()
            );
        }
        self.make_aside(|maker| make_batch(maker, Arc::new(Epoch::at(Position::start_of(epoch))), number, 0))
    }

    /// A batch of the samples that you choose, without moving the loader. An index is a sample's position, plus
    /// [`Loader::samples`] for each time that it has come in this epoch. `None` if all were skipped.
    pub fn batch_of(&mut self, epoch: u64, indices: &[usize]) -> Result<Option<Batch>, DataError> {
        let share = Share { indices: indices.to_vec(), ..Share::default() };
        self.make_aside(|maker| make_of(maker, &Arc::new(Epoch::at(Position::start_of(epoch))), share, None, false))
    }

    fn make_aside(
        &mut self,
        make: impl FnOnce(&BatchMaker) -> Result<Delivery, DataError>,
    ) -> Result<Option<Batch>, DataError> {
        // The caller's code must see one batch after another.
        if self.depth.at_once == 1 {
            self.prefetcher = None;
        }
        let mut delivery = make(&self.maker)?;
        delivery.take_reasons();
        self.unusable.extend(delivery.unusable);
        Ok(delivery.batch)
    }

    /// Changes variables that have a plain value, from the next batch that is delivered. They are checked as at load,
    /// and are part of the state.
    pub fn set_variables<'a>(
        &mut self,
        values: impl IntoIterator<Item = (&'a str, serde_json::Value)>,
    ) -> Result<(), ConfigError> {
        let mut variables = self.variables.clone();
        variables.extend(values.into_iter().map(|(name, value)| (name.to_string(), value)));
        self.use_variables(variables)
    }

    fn use_variables(&mut self, variables: Variables) -> Result<(), ConfigError> {
        if variables != self.variables {
            self.maker.pipeline = self.pipeline.with_variables(&variables)?;
            self.variables = variables;
            self.depth = self.prefetch.depth(&self.maker);
            self.latest_epoch = Arc::default();
            self.prefetcher = None;
        }
        Ok(())
    }

    /// Takes the outputs of the next batch if it is made, so that the caller can prepare them. That batch then comes
    /// without outputs, unless the loader is moved first.
    pub(crate) fn take_next_outputs(&mut self) -> Option<Batch> {
        let take = |delivery: &mut Delivery| {
            let Batch { index, fields, .. } = delivery.batch.as_mut()?;
            let fields: Vec<(String, Field)> = std::mem::take(fields);
            (!fields.is_empty()).then(|| Batch { index: index.clone(), fields, ..Batch::default() })
        };
        self.prefetcher.as_ref().filter(|prefetcher| prefetcher.is_alive())?.with_next(take)?
    }

    pub(crate) fn works_ahead(&self) -> [bool; 2] {
        [self.depth.ahead > 0, self.depth.at_once > 1 && self.maker.pipeline.threads().start_workers()]
    }

    /// For a caller that forms the batches: it has delivered one.
    pub(crate) fn count_callers_batch(&mut self, was_last: bool) {
        self.position = if was_last { self.position.next_epoch() } else { self.maker.schedule.after(self.position) };
        self.just_resumed = false;
    }

    /// Why each sample that was skipped or replaced so far could not be used, in the order of discovery.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = &DataError> {
        self.unusable.values()
    }

    /// Where the time went, for the batches that were delivered so far. Past 500 samples a second, only some batches
    /// are timed, and they stand for the others.
    pub fn timings(&self) -> Timings {
        self.estimate.timings(self.maker.pipeline.graph())
    }

    /// The position of the next batch that will be delivered, whatever has been prefetched.
    pub fn state(&self) -> LoaderState {
        self.checkpoint().state()
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            maker: self.maker.clone(),
            pipeline: self.pipeline.clone(),
            variables: self.variables.clone(),
            position: self.position,
        }
    }

    /// Whether the latest pass took only one batch, as a look at the data does.
    fn has_peeked(&self) -> bool {
        self.position.batch > 0
            && self.pass_start.is_some_and(|start| self.maker.schedule.after(start) == self.position)
    }

    /// Where a new pass begins, if the latest one left its epoch unfinished.
    fn restart_position(&self) -> Option<Position> {
        if !self.restart || self.position.batch == 0 || self.just_resumed || self.retries {
            return None;
        }
        // A look costs no epoch. A loop of them would get one batch for ever, so from the second on they do.
        if self.has_peeked() && !self.follows_peek { self.pass_start } else { Some(self.position.next_epoch()) }
    }

    pub(crate) fn begin_pass(&mut self) {
        let has_peeked = self.has_peeked();
        if let Some(position) = self.restart_position() {
            self.seek(position);
        }
        self.follows_peek = has_peeked;
        self.pass_start = Some(self.position);
    }

    /// One like it, from the start of another dataset.
    pub(crate) fn over(self, dataset: Dataset) -> Loader {
        let schedule = Schedule::in_turn(&dataset, self.maker.schedule.cut.batch_size);
        Loader::new(BatchMaker { dataset: Arc::new(dataset), schedule, ..self.maker }, self.prefetch, self.restart)
    }

    /// The next pass goes on from there.
    pub(crate) fn resume_at(&mut self, position: Position) {
        self.seek(position);
        self.just_resumed = true;
    }

    /// For ranks that become known after the loader was made. The epoch begins again.
    pub(crate) fn set_ranks(&mut self, ranks: [usize; 2]) -> Result<(), DataError> {
        let Schedule { cut, rank, .. } = self.maker.schedule;
        if ranks != [rank, cut.world_size] && !self.maker.schedule.is_callers() {
            self.maker.schedule = self.maker.schedule_for(cut.batch_size, ranks)?;
            self.depth = self.prefetch.depth(&self.maker);
            self.latest_epoch = Arc::default();
            self.position.batch = 0;
            self.prefetcher = None;
            self.empty_batches = 0;
        }
        Ok(())
    }

    /// Goes to a saved position. It refuses one from another config, dataset, or batch size times world size.
    pub fn load_state(&mut self, state: &LoaderState) -> Result<(), DataError> {
        let schedule = state.schedule_for(&self.checkpoint())?;
        let refused = |error| Fault::state(format!("the state's variables do not fit the config: {error}"));
        self.use_variables(state.variables.clone()).map_err(refused)?;
        let position = state.position();
        // Under `uneven ranks: keep`, this rank may have fewer batches than the one that saved.
        let is_within = position.batch < schedule.batches().max(1);
        self.maker.schedule = schedule;
        self.latest_epoch = Arc::default();
        self.prefetcher = None;
        self.resume_at(if is_within { position } else { position.next_epoch() });
        Ok(())
    }

    pub(crate) fn seek(&mut self, position: Position) {
        // What was made ahead from the caller's own data may be out of date.
        if position != self.position || self.depth.stays_in_epoch {
            self.position = position;
            self.prefetcher = None;
            self.empty_batches = 0;
        }
        self.just_resumed = false;
        self.pass_start = None;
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
        let is_running = self.prefetcher.as_ref().is_some_and(Prefetcher::is_alive);
        if self.depth.ahead > 0 && !is_running {
            self.prefetcher = Prefetcher::start(self.maker.clone(), self.position, self.depth);
        }
        let position = self.position;
        let asked = Instant::now();
        let may_be_stale = !self.retries && self.prefetcher.as_ref().is_some_and(Prefetcher::has_next);
        let made = match &mut self.prefetcher {
            Some(prefetcher) => prefetcher.take(patience),
            None => Some(make_batch(&self.maker, Epoch::reuse(&mut self.latest_epoch, position), position.batch, 1)),
        };
        self.estimate.wait += asked.elapsed();
        let made = made?;
        let is_of_store = |error: &DataError| error.kind == DataErrorKind::System && self.maker.dataset.is_remote();
        if may_be_stale && made.as_ref().is_err_and(is_of_store) {
            // It failed while the caller did something else, and the store may be back by now.
            self.prefetcher = None;
            self.retries = true;
            return None;
        }
        let lacks_memory = made.as_ref().is_err_and(|error| error.kind == DataErrorKind::Memory);
        if lacks_memory && self.prefetcher.take().is_some() {
            // One batch at a time may still fit.
            self.depth.ahead = 0;
            return None;
        }
        let accepted = made.and_then(|delivery| self.accept(delivery));
        if accepted.is_err() || (self.depth.stays_in_epoch && self.position.batch == 0) {
            self.prefetcher = None;
        }
        // The next pass tries the failed batch again.
        self.retries = accepted.is_err();
        Some(accepted)
    }

    fn accept(&mut self, mut delivery: Delivery) -> Result<Delivery, DataError> {
        delivery.take_reasons();
        self.unusable.extend(delivery.unusable.clone());
        self.empty_batches = if delivery.batch.is_some() { 0 } else { self.empty_batches + 1 };
        let next = self.maker.schedule.after(self.position);
        let too_many_empty = if self.len() > 0 { self.maker.schedule.batches() } else { MOST_EMPTY_EPOCHS };
        if next.batch == 0 && self.empty_batches >= too_many_empty {
            return Err(nothing_usable(self.unusable.values().next()));
        }
        self.estimate.add_batch(delivery.origins.len(), delivery.tally.take());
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
