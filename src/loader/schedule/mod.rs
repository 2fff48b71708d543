//! Which samples make which batch: a pure function of the position, decided before anything is read.
//!
//! Samplers give an epoch's order, that is cut into global batches, and the ranks share each of those.

pub mod ranks;
pub mod sampler;

use crate::array::Fault;
use crate::config::{Config, UnevenRanks};
use crate::graph::{counted, limits};
use crate::loader::dataset::Dataset;
use sampler::Samplers;
use serde::{Deserialize, Serialize};

/// The place of a batch in an endless run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    pub batch: usize,
}

impl Position {
    pub fn next_epoch(self) -> Position {
        Position { epoch: self.epoch.wrapping_add(1), batch: 0 }
    }
}

/// An epoch's batches, for all ranks together. They may have any lengths.
pub struct GlobalBatches {
    indices: Vec<usize>,
    /// Where each begins in `indices`, and where the last one ends.
    bounds: Vec<usize>,
}

#[derive(Clone)]
pub struct Schedule {
    samplers: Samplers,
    pub batch_size: usize,
    pub rank: usize,
    pub world_size: usize,
    drop_last: bool,
    uneven_ranks: UnevenRanks,
}

impl Schedule {
    pub fn new(config: &Config, samplers: Samplers, batch_size: usize, [rank, world_size]: [usize; 2]) -> Schedule {
        let data = &config.data;
        Schedule { samplers, batch_size, rank, world_size, drop_last: data.drop_last, uneven_ranks: data.uneven_ranks }
    }

    /// Refuses a schedule in which no rank has a batch.
    pub fn of(config: &Config, dataset: &Dataset, batch_size: usize, ranks: [usize; 2]) -> Result<Schedule, Fault> {
        let samplers = Samplers::new(config, dataset.len(), dataset.weights.clone(), dataset.shards());
        let samples = samplers.len;
        if config.data.repeats.is_some() || config.data.windows.is_some() {
            limits::BATCH.admit(&[samples, 16]).map_err(|fault| {
                fault.within(format_args!("`repeats` or `windows` make {samples} samples in an epoch, and their order"))
            })?;
        }
        let schedule = Schedule::new(config, samplers, batch_size, ranks);
        if schedule.len_on(0) == 0 {
            let samples = counted(samples, "sample");
            let ranks = counted(schedule.world_size, "rank");
            let fix = "lower the batch size, or turn off `drop last` and `uneven ranks: drop`";
            return Err(Fault::usage(format!("{samples} on {ranks} fill no batch of {batch_size}; {fix}")));
        }
        Ok(schedule)
    }

    /// The samples that the ranks share in an epoch.
    fn global_len(&self) -> usize {
        let samples = self.samplers.len;
        match self.uneven_ranks {
            UnevenRanks::Keep => samples,
            UnevenRanks::Drop => samples - samples % self.world_size,
            _ => samples.next_multiple_of(self.world_size),
        }
    }

    fn len_on(&self, rank: usize) -> usize {
        let share = self.global_len().saturating_sub(rank).div_ceil(self.world_size);
        if self.drop_last { share - share % self.batch_size } else { share }
    }

    /// The samples that this rank gets in an epoch.
    pub fn len(&self) -> usize {
        self.len_on(self.rank)
    }

    pub fn batches(&self) -> usize {
        self.len().div_ceil(self.batch_size)
    }

    pub fn after(&self, position: Position) -> Position {
        let batch = position.batch + 1;
        if batch < self.batches() { Position { batch, ..position } } else { position.next_epoch() }
    }

    pub fn global_batches(&self, epoch: u64) -> GlobalBatches {
        let mut indices = self.samplers.order(epoch);
        let len = self.global_len();
        // Uneven ranks are padded from the start of the order.
        let padding: Vec<usize> = indices.iter().copied().cycle().take(len.saturating_sub(indices.len())).collect();
        indices.extend(padding);
        let starts = (0..len).step_by(self.batch_size.saturating_mul(self.world_size));
        GlobalBatches { indices, bounds: starts.chain([len]).collect() }
    }

    /// This rank's share of a global batch. Past its last one, that is empty.
    pub fn share(&self, all: &GlobalBatches, batch: usize) -> Vec<usize> {
        let global = if batch < self.batches() { &all.indices[all.bounds[batch]..all.bounds[batch + 1]] } else { &[] };
        global.iter().copied().skip(self.rank).step_by(self.world_size).collect()
    }

    /// This rank's samples, in the order of delivery.
    pub fn indices(&self, epoch: u64) -> Vec<usize> {
        let all = self.global_batches(epoch);
        (0..self.batches()).flat_map(|batch| self.share(&all, batch)).collect()
    }
}
