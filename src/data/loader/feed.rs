//! Makes the batch at a position: reads its samples, runs the pipeline, and follows `on error`.

use super::order::{EpochOrder, Position};
use crate::array::fault::Fault;
use crate::config::OnError;
use crate::data::dataset::Dataset;
use crate::engine::batch::{Batch, Sample};
use crate::engine::error::DataError;
use crate::engine::pipeline::Pipeline;
use crate::engine::planner::Request;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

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
    /// The latest epoch's indices.
    indices: Option<(u64, Arc<[usize]>)>,
}

/// A place in a batch, and the sample that is tried for it.
struct Slot<'a> {
    number: usize,
    planned: usize,
    /// How far past the planned sample its replacement lies.
    offset: usize,
    sample: Option<Sample<'a>>,
}

pub fn nothing_usable(first: Option<&DataError>) -> DataError {
    DataError::from(Fault::mismatch(format!(
        "no sample can be used{}",
        first.map_or(String::new(), |first| format!("; the first is {first}"))
    )))
}

impl Feed {
    pub fn new(pipeline: Pipeline, dataset: Dataset, order: EpochOrder) -> Feed {
        Feed { pipeline, dataset: Arc::new(dataset), order, trace: false, indices: None }
    }

    pub fn deliver(&mut self, Position { epoch, batch }: Position) -> Result<Delivery, DataError> {
        let indices = self
            .indices
            .take()
            .filter(|(known, _)| *known == epoch)
            .map_or_else(|| self.order.indices(epoch).into(), |(_, indices)| indices);
        self.indices = Some((epoch, indices.clone()));
        self.run(indices.chunks(self.order.batch_size).nth(batch).unwrap_or_default(), epoch)
    }

    pub fn run(&self, planned: &[usize], epoch: u64) -> Result<Delivery, DataError> {
        let request = Request {
            epoch,
            first_index: planned.first().map(|&index| index as u64),
            trace: self.trace,
            ..Request::default()
        };
        let mut slots: Vec<Slot> = planned
            .iter()
            .enumerate()
            .map(|(number, &planned)| Slot { number, planned, offset: 0, sample: None })
            .collect();
        let (mut unusable, mut unreadable) = (BTreeMap::new(), BTreeSet::new());
        while !slots.is_empty() {
            let read = self.pipeline.threads().map(slots.iter_mut(), |slot| self.fill(slot).err());
            let mut failures: Vec<(usize, DataError)> =
                read.into_iter().enumerate().filter_map(|(place, error)| Some((place, error?))).collect();
            unreadable.extend(failures.iter().map(|(place, _)| self.tried(&slots[*place])));
            if failures.is_empty() {
                let samples: Vec<Sample> = slots.iter().filter_map(|slot| slot.sample.clone()).collect();
                match self.pipeline.execute(&samples, request) {
                    Ok(batch) => {
                        return Ok(Delivery {
                            batch: Some(batch),
                            sources: samples.into_iter().filter_map(|sample| sample.source).collect(),
                            unusable,
                        });
                    }
                    Err(error) => failures.push((error.culprit.ok_or_else(|| error.clone())?, error)),
                }
            }
            if self.pipeline.config().data.on_error == OnError::Fail {
                return Err(failures.swap_remove(0).1);
            }
            for (place, error) in failures.into_iter().rev() {
                unusable.entry(self.tried(&slots[place])).or_insert(error);
                if self.pipeline.config().data.on_error == OnError::Skip {
                    slots.remove(place);
                    continue;
                }
                let (slot, len) = (&mut slots[place], self.dataset.len());
                let next = (slot.offset + 1..len).find(|offset| !unreadable.contains(&((slot.planned + offset) % len)));
                (slot.offset, slot.sample) = (next.ok_or_else(|| nothing_usable(unusable.values().next()))?, None);
            }
        }
        Ok(Delivery { batch: None, sources: Vec::new(), unusable })
    }

    fn tried(&self, slot: &Slot) -> usize {
        (slot.planned + slot.offset) % self.dataset.len()
    }

    fn fill<'a>(&'a self, slot: &mut Slot<'a>) -> Result<(), DataError> {
        if slot.sample.is_none() {
            slot.sample = Some(Sample {
                index: slot.planned as u64,
                slot: Some(slot.number as u64),
                ..self.dataset.read(self.tried(slot))?
            });
        }
        Ok(())
    }
}
