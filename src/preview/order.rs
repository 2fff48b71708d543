//! Where an epoch puts a sample. Its batch decides the draws of shared steps, and whom it is mixed with.

use crate::config::Config;
use crate::engine::DataError;
use crate::loader::dataset::Dataset;
use crate::loader::schedule::Schedule;
use crate::loader::schedule::ranks::ranks;
use std::sync::Arc;

/// One slot of one batch.
#[derive(Clone)]
pub struct BatchSlot {
    /// The batch's `index`.
    pub batch: Arc<[usize]>,
    pub slot: usize,
}

impl BatchSlot {
    pub fn index(&self) -> usize {
        self.batch[self.slot]
    }
}

/// An epoch's batches, turned so that they begin at one sample.
pub struct Order {
    batches: Vec<Arc<[usize]>>,
    /// The sample's slot in the first batch.
    start: usize,
    /// If not, it has been put into the first batch, in place of another.
    pub is_delivered: bool,
}

/// Those of all ranks, by the config's batch size.
fn batches(config: &Config, dataset: &Dataset, epoch: u64, round: usize) -> Result<Vec<Arc<[usize]>>, DataError> {
    let [_, world_size] = ranks(None, None)?;
    let batch_size = config.data.batch_size;
    let Ok(mut schedule) = Schedule::of(config, dataset, batch_size, [0, world_size]) else {
        // Samples that fill no batch can still be looked at.
        return Ok(vec![(0..dataset.len().min(batch_size)).collect()]);
    };
    let global = schedule.global_batches(epoch, round);
    let mut all = Vec::new();
    for number in 0..schedule.batches() {
        for rank in 0..world_size {
            schedule.rank = rank;
            all.push(Arc::from(schedule.share(&global, number)));
        }
        schedule.rank = 0;
    }
    Ok(all)
}

impl Order {
    pub fn from_sample(config: &Config, dataset: &Dataset, epoch: u64, index: usize) -> Result<Order, DataError> {
        let find = |batches: &[Arc<[usize]>]| {
            let slot_in = |batch: &[usize]| batch.iter().position(|&other| other == index);
            batches.iter().enumerate().find_map(|(number, batch)| Some((number, slot_in(batch)?)))
        };
        let mut all = batches(config, dataset, epoch, 0)?;
        // A trainer's later rounds through the data count on from the dataset's length.
        let round = index / dataset.len();
        if round > 0 && find(&all).is_none() {
            all = batches(config, dataset, epoch, round)?;
        }
        let Some((number, start)) = find(&all) else {
            all[0] = [index].iter().chain(&all[0][1..]).copied().collect();
            return Ok(Order { batches: all, start: 0, is_delivered: false });
        };
        all.rotate_left(number);
        Ok(Order { batches: all, start, is_delivered: true })
    }

    fn slots(&self) -> impl Iterator<Item = BatchSlot> {
        self.batches.iter().flat_map(|batch| (0..batch.len()).map(|slot| BatchSlot { batch: batch.clone(), slot }))
    }

    /// The sample, and then each other one once.
    pub fn onwards(&self) -> impl Iterator<Item = BatchSlot> {
        self.slots().skip(self.start).chain(self.slots().take(self.start))
    }

    pub fn first(&self) -> BatchSlot {
        BatchSlot { batch: self.batches[0].clone(), slot: self.start }
    }

    /// The index of the sample that lies so many places later, or earlier, going round.
    pub fn index_at(&self, places: isize) -> usize {
        let len: usize = self.batches.iter().map(|batch| batch.len()).sum();
        let place = (self.start as isize + places).rem_euclid(len as isize) as usize;
        self.batches.iter().flat_map(|batch| batch.iter()).nth(place).copied().unwrap_or(0)
    }
}

/// For a sample that [`Order::is_delivered`] denies.
pub fn not_delivered(index: usize, epoch: u64) -> String {
    format!("epoch {epoch} delivers no index {index}, so it is shown in a batch that it never had")
}
