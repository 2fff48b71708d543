//! Makes one batch: reads its samples, runs the pipeline, and follows `on error`.

use super::maker::{BatchMaker, Delivery, Epoch};
use super::metadata;
use super::schedule::{Share, buckets};
use crate::array::Fault;
use crate::config::{Metadata, OnError};
use crate::engine::open_batch::OpenBatch;
use crate::engine::retry_cache::RetryCache;
use crate::engine::{Batch, DataError, Request, Sample, interrupt, timing};
use std::ops::Range;
use std::sync::Arc;

/// So many samples after a bad one are judged by its draws alone. Later ones must pass their own too. That verdict
/// holds for the whole epoch, so a long run of bad samples is tried once, and not once for each of them.
const NEAR_REPLACEMENTS: usize = 4;

/// The most bytes of decoded pictures that a batch keeps for a second run.
const RETRY_CACHE_BYTES: usize = 256 << 20;

/// A place in a batch, and the sample that is tried for it.
#[derive(Clone, Copy)]
struct Slot {
    number: usize,
    planned: usize,
    /// How far past the planned sample this one lies.
    offset: usize,
    /// How many replacements have been tried.
    tried: usize,
}

impl Slot {
    fn new(number: usize, planned: usize) -> Slot {
        Slot { number, planned, offset: 0, tried: 0 }
    }
}

type Outcome<T> = Result<T, DataError>;

pub fn nothing_usable(first: Option<&DataError>) -> DataError {
    let first = first.map_or(String::new(), |first| format!("; the first is {first}"));
    Fault::mismatch(format!("no sample can be used{first}")).into()
}

/// `in_flight` batches may be in the making, so the next one after them is the one to fetch. With 0, no batch follows.
pub fn make_batch(maker: &BatchMaker, epoch: Arc<Epoch>, batch: usize, in_flight: usize) -> Outcome<Delivery> {
    // Outside the timing: an epoch is shuffled once, and a timed batch may stand for many.
    let planned = maker.planned(&epoch, batch);
    let is_timed = maker.timing_budget.admits(planned.indices.len());
    let make = || {
        if in_flight > 0 {
            maker.announce(&epoch, batch)?;
        }
        maker.fetch(&epoch, batch + in_flight);
        let _fetched = (in_flight > 0).then(|| maker.fetch_remote(&epoch, batch)).transpose()?;
        make_of(maker, &epoch, planned, None, maker.schedule.keeps_step())
    };
    if !is_timed {
        return make();
    }
    let (made, tally) = timing::record(make);
    Ok(Delivery { tally: Some(tally), ..made? })
}

/// A `seed` takes the place of the config's. A batch that `is_needed` keeps one sample, whatever `on error` says.
pub fn make_of(
    maker: &BatchMaker,
    epoch: &Arc<Epoch>,
    Share { indices: planned, choice }: Share,
    seed: Option<u64>,
    is_needed: bool,
) -> Outcome<Delivery> {
    let request = Request {
        epoch: epoch.number,
        seed,
        choice,
        first_index: planned.first().map(|&index| index as u64),
        records_history: metadata::wanted(&maker.pipeline).any(Metadata::needs_matrix),
        trace: maker.trace,
        ..Request::default()
    };
    let slots: Vec<Slot> = (0..).zip(planned).map(|(number, planned)| Slot::new(number, planned)).collect();
    let make = |slots: &[Slot], on_error| {
        let attempt = || Attempt { maker, epoch, request, on_error, delivery: Delivery::default() };
        let make = || attempt().sample_by_sample(slots)?.map_or_else(|| attempt().stage_by_stage(slots), Ok);
        maker.dataset.guard(make)
    };
    let made = make(&slots, None)?;
    if made.batch.is_some() || !is_needed || slots.is_empty() {
        return Ok(made);
    }
    let mut replaced = make(&slots[..1], Some(OnError::Replace))?;
    replaced.unusable.extend(made.unusable);
    Ok(replaced)
}

struct Attempt<'a> {
    maker: &'a BatchMaker,
    epoch: &'a Arc<Epoch>,
    request: Request,
    /// In place of what the config says.
    on_error: Option<OnError>,
    delivery: Delivery,
}

impl<'a> Attempt<'a> {
    /// Each sample goes from its bytes to its slot on one thread. `None` if the samples are needed together.
    fn sample_by_sample(mut self, slots: &[Slot]) -> Outcome<Option<Delivery>> {
        let pipeline = &self.maker.pipeline;
        let mut storage = Vec::new();
        let Some(open) = OpenBatch::new(pipeline.engine(), self.request, slots.len(), &mut storage) else {
            return Ok(None);
        };
        let needs_pictures = metadata::wanted(pipeline).next().is_some();
        let enter = |slot: Slot, sample| {
            let mut entered = open.enter(slot.number, sample)?;
            // The next sample on this thread can then have their memory.
            entered.sample.fields.retain(|_| needs_pictures);
            Ok(entered)
        };
        let outcomes = self.read_each(slots, enter)?;
        let has_failures = outcomes.iter().any(Result::is_err);
        let mend_all = || {
            let mended = slots.iter().zip(outcomes).map(|(&(mut slot), outcome)| self.mend(&mut slot, outcome, enter));
            mended.filter_map(Result::transpose).collect::<Outcome<Vec<_>>>()
        };
        let entered = if has_failures { pipeline.threads().run(mend_all) } else { mend_all() };
        let was_stopped = entered.as_ref().is_err_and(|error| !error.is_of_a_sample());
        if open.is_uneven() && !was_stopped {
            return Ok(None);
        }
        let entered = entered?;
        if !entered.is_empty() {
            let (batch, samples) = open.close().assemble(storage, entered)?;
            self.finish(batch, samples);
        }
        Ok(Some(self.delivery))
    }

    /// All samples are read, then planned, then written. Without a bad one, that is done again.
    fn stage_by_stage(mut self, slots: &[Slot]) -> Outcome<Delivery> {
        let maker @ BatchMaker { pipeline, schedule, .. } = self.maker;
        let request = self.request;
        let may_run_again = slots.iter().any(|&slot| self.on_error(slot) != OnError::Fail);
        let room = RETRY_CACHE_BYTES / schedule.cut.batch_size.max(slots.len());
        let with_cache =
            |sample| Sample { retry_cache: may_run_again.then(|| Arc::new(RetryCache::new(room))), ..sample };
        let mut slots = slots.to_vec();
        let mut outcomes = self.read_each(&slots, |_, sample| Ok(with_cache(sample)))?;
        loop {
            let mut samples = Vec::with_capacity(slots.len());
            for (mut slot, outcome) in std::mem::take(&mut slots).into_iter().zip(outcomes) {
                let mended =
                    self.mend(&mut slot, outcome, |_, sample| try_alone(maker, with_cache(sample), request))?;
                slots.extend(mended.is_some().then_some(slot));
                samples.extend(mended);
            }
            if samples.is_empty() {
                return Ok(self.delivery);
            }
            let mut request = request;
            if request.choice.bucket.is_none() {
                let planned = slots.iter().zip(&samples).filter(|(slot, _)| slot.offset == 0);
                let pictures = planned.filter_map(|(_, one)| Some((one, one.canvas(&pipeline.graph().inputs)?)));
                request.choice.bucket = buckets::shared_by(&pipeline.engine().loaded.choices.shapes, pictures)?;
            }
            let error = match pipeline.execute(&samples, request) {
                Ok(batch) => {
                    self.finish(batch, samples);
                    return Ok(self.delivery);
                }
                Err(error) => error,
            };
            let Some(culprit) = error.culprit.filter(|&place| self.tolerates(slots[place], &error)) else {
                return Err(error);
            };
            outcomes = pipeline.threads().map(samples.into_iter().enumerate(), |(place, sample)| match place {
                _ if place == culprit => Err(error.clone()),
                // Finding the other bad ones now spares a run of the batch for each.
                _ if place > culprit && !pipeline.reads_batch() => try_alone(maker, sample, request),
                _ => Ok(sample),
            });
        }
    }

    fn finish(&mut self, mut batch: Batch, samples: Vec<Sample>) {
        metadata::add(&self.maker.pipeline, &self.maker.dataset, &samples, &mut batch);
        self.delivery.batch = Some(batch);
        let origin = |sample: &Sample| {
            let [slot, position] = [sample.slot, sample.read_from].map(|number| number.unwrap_or(0) as usize);
            [slot, self.maker.dataset.row(position)]
        };
        self.delivery.origins = samples.iter().map(origin).collect();
        self.delivery.sources = samples.into_iter().filter_map(|sample| sample.source).collect();
    }

    fn position(&self, slot: Slot) -> usize {
        let Range { start, end } = self.stand_ins(slot);
        start + (slot.planned % self.maker.dataset.len() - start + slot.offset) % (end - start)
    }

    /// The positions that may fill it: those of its part of a mix, or all.
    fn stand_ins(&self, slot: Slot) -> Range<usize> {
        let dataset = &self.maker.dataset;
        let own = dataset.part_of(slot.planned % dataset.len()).map_or(dataset, |part| &part.dataset);
        own.first..own.first + own.len()
    }

    fn on_error(&self, slot: Slot) -> OnError {
        self.on_error.unwrap_or_else(|| self.maker.dataset.on_error(self.position(slot)))
    }

    /// The sample gets the planned one's draws. If it could not be read, it is itself at fault.
    fn seat(&self, slot: Slot, read: Outcome<Sample<'a>>) -> Outcome<Sample<'a>> {
        let mut sample = read.map_err(|error| error.blaming(slot.number))?;
        sample.index = slot.planned as u64;
        sample.slot = Some(slot.number as u64);
        sample.read_from = Some(self.position(slot) as u64);
        let size = || sample.canvas(&self.maker.pipeline.graph().inputs);
        let checked = self.maker.schedule.check_size(self.position(slot), size);
        let checked = checked.and_then(|()| metadata::check_sample(&self.maker.pipeline, &self.maker.dataset, &sample));
        checked.map_err(|fault| sample.error(Some(slot.number), fault))?;
        Ok(sample)
    }

    /// On all threads. It stops early only for what is no fault of a sample.
    fn read_each<T: Send>(
        &self,
        slots: &[Slot],
        then: impl Fn(Slot, Sample<'a>) -> Outcome<T> + Sync,
    ) -> Outcome<Vec<Outcome<T>>> {
        let read = self.maker.dataset.reader(slots.iter().map(|&slot| self.position(slot)).collect())?;
        self.maker.pipeline.threads().try_map(slots.iter(), |&slot| {
            interrupt::poll()?;
            match self.seat(slot, read(self.position(slot))).and_then(|sample| then(slot, sample)) {
                Err(error) if !error.is_of_a_sample() => Err(error),
                outcome => Ok(outcome),
            }
        })
    }

    fn tolerates(&self, slot: Slot, error: &DataError) -> bool {
        let is_bad_sample = error.is_of_a_sample() && error.culprit.is_some();
        is_bad_sample && self.on_error(slot) != OnError::Fail
    }

    /// After a bad sample, `attempt` gets its replacements until one is good. `None` if it is skipped.
    fn mend<T>(
        &mut self,
        slot: &mut Slot,
        mut outcome: Outcome<T>,
        attempt: impl Fn(Slot, Sample<'a>) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        loop {
            let error = match outcome {
                Err(error) if self.tolerates(*slot, &error) => error,
                outcome => return outcome.map(Some),
            };
            self.delivery.unusable.entry(self.position(*slot)).or_insert(error);
            if self.on_error(*slot) == OnError::Skip {
                return Ok(None);
            }
            self.advance(slot)?;
            outcome = self.read(*slot).and_then(|sample| attempt(*slot, sample));
        }
    }

    fn read(&self, slot: Slot) -> Outcome<Sample<'a>> {
        self.seat(slot, self.maker.dataset.read(self.position(slot)))
    }

    /// Goes on to the next sample that may replace the planned one: of its bucket or group, or after those any other.
    fn advance(&mut self, slot: &mut Slot) -> Outcome<()> {
        let len = self.stand_ins(*slot).len();
        let planned = slot.planned % self.maker.dataset.len();
        slot.offset += 1;
        while slot.offset < len * if self.maker.schedule.has_kinds() { 2 } else { 1 } {
            interrupt::poll()?;
            if self.maker.schedule.are_alike(planned, self.position(*slot)) != (slot.offset < len) {
                slot.offset += 1;
                continue;
            }
            slot.tried += 1;
            if slot.tried <= NEAR_REPLACEMENTS {
                return Ok(());
            }
            let index = self.position(*slot);
            let unknown = self.epoch.bad().next_unknown(index).min(self.stand_ins(*slot).end);
            if unknown > index {
                self.delivery.passed_over.push((self.epoch.clone(), index..unknown));
                slot.offset += unknown - index;
                continue;
            }
            let own = self.read(Slot::new(0, index));
            match own.and_then(|sample| try_alone(self.maker, sample, Request { first_index: None, ..self.request })) {
                Err(error) if self.tolerates(*slot, &error) => self.epoch.bad().add(index, error),
                own => return own.map(drop),
            }
        }
        self.delivery.take_reasons();
        Err(nothing_usable(self.delivery.unusable.values().next()))
    }
}

/// Runs a sample by itself, and gives it back unless that shows it to be bad.
fn try_alone<'a>(maker: &BatchMaker, sample: Sample<'a>, request: Request) -> Outcome<Sample<'a>> {
    match maker.pipeline.execute(std::slice::from_ref(&sample), request) {
        Err(error) if error.culprit.is_some() => Err(error),
        _ => Ok(sample),
    }
}
