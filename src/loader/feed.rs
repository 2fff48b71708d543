//! Makes the batch at a position: reads its samples, runs the pipeline, and follows `on error`.

use super::bad_samples::BadSamples;
use super::metadata;
use super::order::{EpochOrder, Position};
use crate::array::Fault;
use crate::config::{Metadata, OnError};
use crate::engine::retry_cache::RetryCache;
use crate::engine::{Batch, DataError, Request, Sample, interrupt};
use crate::graph::Action;
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub struct Delivery {
    /// `None` if every sample was skipped.
    pub batch: Option<Batch>,
    /// Where each sample of the batch came from.
    pub sources: Vec<String>,
    /// The samples that could not be used, by index.
    pub unusable: BTreeMap<usize, DataError>,
}

#[derive(Clone)]
pub struct Feed {
    pub pipeline: Pipeline,
    pub dataset: Arc<Dataset>,
    pub order: EpochOrder,
    pub trace: bool,
    /// The latest epoch, its indices, and its samples that failed under their own draws.
    epoch: Option<(u64, Arc<[usize]>, Arc<BadSamples>)>,
    /// No step reads other samples, and none is the user's, which might not give the same twice.
    samples_stand_alone: bool,
}

/// So many samples after a bad one are judged by its draws alone. Later ones must pass their own too. That verdict
/// holds for the whole epoch, so a long run of bad samples is tried once, and not once for each of them.
const NEAR_REPLACEMENTS: usize = 4;

/// The most bytes of decoded pictures that a batch keeps for a second run.
const RETRY_CACHE_BYTES: usize = 256 << 20;

/// A place in a batch, and the sample that is tried for it.
struct Slot<'a> {
    number: usize,
    planned: usize,
    /// How far past the planned sample this one lies.
    offset: usize,
    sample: Result<Sample<'a>, DataError>,
}

pub fn nothing_usable(first: Option<&DataError>) -> DataError {
    DataError::from(Fault::mismatch(format!(
        "no sample can be used{}",
        first.map_or(String::new(), |first| format!("; the first is {first}"))
    )))
}

impl Feed {
    pub fn new(pipeline: Pipeline, dataset: Dataset, order: EpochOrder) -> Feed {
        let phases = &pipeline.engine().loaded.phases;
        let mut nodes = phases.iter().flat_map(|phase| phase.graph.all_nodes());
        let samples_stand_alone = !nodes.any(|node| node.reads_batch || matches!(node.action, Action::Own(_)));
        drop(nodes);
        Feed { pipeline, samples_stand_alone, dataset: Arc::new(dataset), order, trace: false, epoch: None }
    }

    pub fn reorder(&mut self, order: EpochOrder) {
        self.order = order;
        self.epoch = None;
    }

    pub fn deliver(&mut self, Position { epoch, batch }: Position) -> Result<Delivery, DataError> {
        let known = self.epoch.take().filter(|(known, ..)| *known == epoch);
        let (_, indices, mut bad) = known.unwrap_or_else(|| (epoch, self.order.indices(epoch).into(), Arc::default()));
        let planned = indices.chunks(self.order.batch_size).nth(batch).unwrap_or_default();
        let next = indices.chunks(self.order.batch_size).nth(batch + 1).unwrap_or_default();
        let mut files = next.iter().flat_map(|index| self.dataset.files_to_read(index % self.dataset.len()));
        self.pipeline.settings().store.prefetch(&mut files);
        let first_index = planned.first().map(|&index| index as u64);
        let records_history = metadata::wanted(&self.pipeline).any(|item| item == Metadata::Matrix);
        let request = Request { epoch, first_index, records_history, trace: self.trace, ..Request::default() };
        let delivery = Attempt { feed: self, request, bad: &mut bad, unusable: BTreeMap::new() }.run(planned);
        self.epoch = Some((epoch, indices, bad));
        delivery
    }

    fn slot(&self, number: usize, planned: usize, offset: usize) -> Slot<'_> {
        self.slot_with(number, planned, offset, self.dataset.read((planned + offset) % self.dataset.len()))
    }

    fn slot_with<'a>(
        &self,
        number: usize,
        planned: usize,
        offset: usize,
        read: Result<Sample<'a>, DataError>,
    ) -> Slot<'a> {
        let tried = (planned + offset) % self.dataset.len();
        let retry_cache = (self.pipeline.config().data.on_error != OnError::Fail)
            .then(|| Arc::new(RetryCache::new(self.samples_stand_alone, RETRY_CACHE_BYTES / self.order.batch_size)));
        let stand_in = |sample| Sample {
            index: planned as u64,
            slot: Some(number as u64),
            read_from: Some(tried as u64),
            retry_cache,
            ..sample
        };
        Slot { number, planned, offset, sample: read.map(stand_in) }
    }

    /// Runs a slot's sample by itself, and notes if that shows it to be bad.
    fn try_alone(&self, slot: &mut Slot, request: Request) {
        let retry_cache = slot.sample.iter().flat_map(|sample| &sample.retry_cache);
        retry_cache.for_each(|retry_cache| retry_cache.is_on_trial.store(true, Ordering::Relaxed));
        let run = |sample| self.pipeline.execute(std::slice::from_ref(sample), request).err();
        if let Some(error) = slot.sample.as_ref().ok().and_then(run).filter(|error| error.culprit.is_some()) {
            slot.sample = Err(error);
        }
    }
}

/// The making of one batch.
struct Attempt<'a> {
    feed: &'a Feed,
    request: Request,
    bad: &'a mut Arc<BadSamples>,
    unusable: BTreeMap<usize, DataError>,
}

impl<'a> Attempt<'a> {
    fn run(mut self, planned: &[usize]) -> Result<Delivery, DataError> {
        let feed = self.feed;
        let pipeline = &self.feed.pipeline;
        let request = self.request;
        let positions: Vec<usize> = planned.iter().map(|index| index % feed.dataset.len()).collect();
        let read = feed.dataset.read_all(&positions)?.into_iter().enumerate();
        let mut slots: Vec<Slot> =
            read.map(|(number, read)| feed.slot_with(number, planned[number], 0, read)).collect();
        loop {
            slots = slots.into_iter().filter_map(|slot| self.mend(slot).transpose()).collect::<Result<_, _>>()?;
            let samples: Vec<Sample> = slots.iter().filter_map(|slot| slot.sample.clone().ok()).collect();
            if samples.is_empty() {
                return Ok(Delivery { batch: None, sources: Vec::new(), unusable: self.unusable });
            }
            let error = match pipeline.execute(&samples, request) {
                Ok(mut batch) => {
                    batch.fields.extend(metadata::fields(pipeline, &feed.dataset, &samples));
                    let sources = samples.into_iter().filter_map(|sample| sample.source).collect();
                    return Ok(Delivery { batch: Some(batch), sources, unusable: self.unusable });
                }
                Err(error) => error,
            };
            let Some(culprit) = error.culprit.filter(|_| self.tolerates(&error)) else { return Err(error) };
            slots[culprit].sample = Err(error);
            // Finding the other bad ones now spares a run of the batch for each.
            if !pipeline.graph().reads_batch() {
                pipeline.threads().map(slots[culprit..].iter_mut(), |slot| feed.try_alone(slot, request));
            }
        }
    }

    fn tolerates(&self, error: &DataError) -> bool {
        self.feed.pipeline.config().data.on_error != OnError::Fail && error.is_of_a_sample()
    }

    /// The slot with a sample that is not known to be bad, or `None` if it is skipped.
    fn mend(&mut self, mut slot: Slot<'a>) -> Result<Option<Slot<'a>>, DataError> {
        let feed = self.feed;
        let len = self.feed.dataset.len();
        while let Err(error) = slot.sample {
            if !self.tolerates(&error) {
                return Err(error);
            }
            self.unusable.entry((slot.planned + slot.offset) % len).or_insert(error);
            if feed.pipeline.config().data.on_error == OnError::Skip {
                return Ok(None);
            }
            slot = feed.slot(slot.number, slot.planned, self.next_offset(slot.planned, slot.offset + 1)?);
            feed.try_alone(&mut slot, self.request);
        }
        Ok(Some(slot))
    }

    /// The first offset from `offset` on whose sample may replace the planned one.
    fn next_offset(&mut self, planned: usize, mut offset: usize) -> Result<usize, DataError> {
        let len = self.feed.dataset.len();
        while offset < len {
            interrupt::poll()?;
            let index = (planned + offset) % len;
            if offset <= NEAR_REPLACEMENTS {
                return Ok(offset);
            } else if self.bad.next_unknown(index) > index {
                offset += self.bad.next_unknown(index) - index;
                continue;
            }
            let mut own = self.feed.slot(0, index, 0);
            self.feed.try_alone(&mut own, Request { first_index: None, ..self.request });
            match own.sample {
                Err(error) if self.tolerates(&error) => {
                    self.unusable.entry(index).or_insert(error);
                    Arc::make_mut(self.bad).add(index);
                }
                own => return own.map(|_| offset),
            }
        }
        Err(nothing_usable(self.unusable.values().next()))
    }
}
