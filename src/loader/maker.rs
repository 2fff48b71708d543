//! What the making of any batch needs, and what it gives. Several threads share it, for different positions.

use super::bad_samples::BadSamples;
use super::dataset::Dataset;
use super::fetch_ahead::FetchAhead;
use super::schedule::{EpochOrder, Position, Schedule, Share};
use super::timed_batches::TimingBudget;
use crate::engine::timing::{Part, Tally, Timer};
use crate::engine::{Batch, DataError};
use crate::pipeline::Pipeline;
use crate::store::Lease;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// What an epoch's batches have in common. The first that needs the order works it out.
#[derive(Default)]
pub struct Epoch {
    pub number: u64,
    round: usize,
    order: OnceLock<EpochOrder>,
    /// The samples that failed under their own draws.
    bad: Mutex<BadSamples>,
    remote: FetchAhead,
    /// The batch after the one that was announced last.
    announced_until: AtomicUsize,
}

impl Epoch {
    pub fn at(Position { epoch, round, .. }: Position) -> Epoch {
        Epoch { number: epoch, round, ..Epoch::default() }
    }

    /// `latest` becomes the one that `position` lies in, unless it is already.
    pub fn reuse(latest: &mut Arc<Epoch>, position: Position) -> Arc<Epoch> {
        if (latest.number, latest.round) != (position.epoch, position.round) {
            *latest = Arc::new(Epoch::at(position));
        }
        latest.clone()
    }

    pub fn bad(&self) -> MutexGuard<'_, BadSamples> {
        self.bad.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Delivery {
    /// `None` if every sample was skipped.
    pub batch: Option<Batch>,
    /// Where each sample of the batch came from.
    pub sources: Vec<String>,
    /// Each one's place among those that were planned, and its row in the input.
    pub origins: Vec<[usize; 2]>,
    /// The samples that could not be used, by index.
    pub unusable: BTreeMap<usize, DataError>,
    /// The runs of bad samples that replacements passed over.
    pub passed_over: Vec<(Arc<Epoch>, Range<usize>)>,
    /// Where its time went, if it was timed.
    pub tally: Option<Tally>,
}

impl Delivery {
    /// Call it in the order of delivery. A bad sample then belongs to the first batch that passed over it, whichever
    /// batch found it.
    pub fn take_reasons(&mut self) {
        for (index, reason) in self.passed_over.drain(..).flat_map(|(epoch, run)| epoch.bad().take_reasons(run)) {
            self.unusable.entry(index).or_insert(reason);
        }
    }
}

#[derive(Clone)]
pub struct BatchMaker {
    pub pipeline: Pipeline,
    pub dataset: Arc<Dataset>,
    pub schedule: Schedule,
    pub trace: bool,
    pub timing_budget: Arc<TimingBudget>,
}

impl BatchMaker {
    /// The config's, with another batch size or other ranks.
    pub fn schedule_for(&self, batch_size: usize, ranks: [usize; 2]) -> Result<Schedule, DataError> {
        Schedule::of(&self.pipeline, &self.pipeline.config().data, &self.dataset, batch_size, ranks)
    }

    /// This rank's samples.
    pub fn planned(&self, epoch: &Epoch, batch: usize) -> Share {
        self.schedule.share_in(epoch.order.get_or_init(|| self.schedule.order_of(epoch.number, epoch.round)), batch)
    }

    /// Sets a source's own fetchers to work on this batch and the next ones, so that small batches keep them busy too.
    pub fn announce(&self, epoch: &Epoch, batch: usize) -> Result<(), DataError> {
        let later = self.dataset.source.rows_ahead().div_ceil(self.schedule.cut.batch_size);
        if later == 0 {
            return Ok(());
        }
        let goes_on = epoch.announced_until.swap(batch + 1, Ordering::Relaxed) == batch && batch > 0;
        let indices = (batch..=batch + later).flat_map(|batch| self.planned(epoch, batch).indices);
        self.dataset.announce(indices.map(|index| index % self.dataset.len()), goes_on)
    }

    /// Has remote data fetched for this batch and the next ones. Returns what holds this one's.
    pub fn fetch_remote(&self, epoch: &Epoch, batch: usize) -> Result<Vec<Lease>, DataError> {
        let _timer = Timer::start(Part::Fetch);
        let share = self.schedule.batches() * self.schedule.cut.batch_size;
        epoch.remote.reach(&self.dataset, batch, share, |batch| self.planned(epoch, batch).indices)
    }

    /// Tells the store which files a later batch will read.
    pub fn fetch(&self, epoch: &Epoch, batch: usize) {
        let indices = self.planned(epoch, batch).indices.into_iter();
        let _timer = Timer::start(Part::Fetch);
        let mut files = indices.flat_map(|index| self.dataset.files_to_read(index % self.dataset.len()));
        self.pipeline.settings().store.prefetch(&mut files);
    }
}
