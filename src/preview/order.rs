//! Where an epoch puts a sample. Its batch decides the draws of shared steps, and whom it is mixed with.

use crate::config::variables::choices::Choice;
use crate::engine::DataError;
use crate::graph::limits;
use crate::loader::dataset::Dataset;
use crate::loader::schedule::ranks::ranks;
use crate::loader::schedule::{Schedule, Share};
use crate::pipeline::Pipeline;
use std::sync::Arc;

/// One slot of one batch.
#[derive(Clone)]
pub struct BatchSlot {
    /// The batch's `index`.
    pub batch: Arc<[usize]>,
    pub slot: usize,
    pub choice: Choice,
}

impl BatchSlot {
    pub fn index(&self) -> usize {
        self.batch[self.slot]
    }
}

type Batches = Vec<(Arc<[usize]>, Choice)>;

/// An epoch's batches, turned so that they begin at one sample.
pub struct Order {
    batches: Batches,
    /// The sample's slot in the first batch.
    start: usize,
    /// If not, it has been put into the first batch, in place of another.
    pub is_delivered: bool,
}

/// Those of all ranks, by the config's batch size.
fn batches(pipeline: &Pipeline, dataset: &Dataset, epoch: u64, round: usize) -> Result<Batches, DataError> {
    let [_, world_size] = ranks(None, None)?;
    let data = &pipeline.config().data;
    let mut schedule = match Schedule::of(pipeline, data, dataset, data.batch_size, [0, world_size]) {
        Ok(schedule) => schedule,
        Err(error) if !error.is_of_a_sample() => return Err(error),
        // Samples that fill no batch can still be looked at.
        Err(_) => return Ok(vec![((0..dataset.len().min(data.batch_size)).collect(), Choice::default())]),
    };
    limits::admit_samples(schedule.samples())?;
    let global = schedule.global_batches(epoch, round);
    let mut all = Vec::new();
    for number in 0..schedule.batches() {
        for rank in 0..world_size {
            schedule.rank = rank;
            let Share { indices, choice } = schedule.share(&global, number);
            all.push((Arc::from(indices), choice));
        }
        schedule.rank = 0;
    }
    Ok(all)
}

impl Order {
    pub fn from_sample(pipeline: &Pipeline, dataset: &Dataset, epoch: u64, index: usize) -> Result<Order, DataError> {
        let find = |batches: &Batches| {
            let slot_in = |batch: &[usize]| batch.iter().position(|&other| other == index);
            batches.iter().enumerate().find_map(|(number, (batch, _))| Some((number, slot_in(batch)?)))
        };
        let mut all = batches(pipeline, dataset, epoch, 0)?;
        // A trainer's later rounds through the data count on from the dataset's length.
        let round = index / dataset.len();
        if round > 0 && find(&all).is_none() {
            all = batches(pipeline, dataset, epoch, round)?;
        }
        let Some((number, start)) = find(&all) else {
            all[0] = ([index].iter().chain(&all[0].0[1..]).copied().collect(), Choice::default());
            return Ok(Order { batches: all, start: 0, is_delivered: false });
        };
        all.rotate_left(number);
        Ok(Order { batches: all, start, is_delivered: true })
    }

    fn slots(&self) -> impl Iterator<Item = BatchSlot> {
        self.batches.iter().flat_map(|(batch, choice)| {
            (0..batch.len()).map(|slot| BatchSlot { batch: batch.clone(), slot, choice: *choice })
        })
    }

    /// The sample, and then each other one once.
    pub fn onwards(&self) -> impl Iterator<Item = BatchSlot> {
        self.slots().skip(self.start).chain(self.slots().take(self.start))
    }

    pub fn first(&self) -> BatchSlot {
        let (batch, choice) = self.batches[0].clone();
        BatchSlot { batch, slot: self.start, choice }
    }

    /// The index of the sample that lies so many places later, or earlier, going round.
    pub fn index_at(&self, places: isize) -> usize {
        let len: usize = self.batches.iter().map(|(batch, _)| batch.len()).sum();
        let place = (self.start as isize + places).rem_euclid(len as isize) as usize;
        self.batches.iter().flat_map(|(batch, _)| batch.iter()).nth(place).copied().unwrap_or(0)
    }
}

/// For a sample that [`Order::is_delivered`] denies.
pub fn not_delivered(index: usize, epoch: u64) -> String {
    format!("epoch {epoch} delivers no index {index}, so it is shown in a batch that it never had")
}
