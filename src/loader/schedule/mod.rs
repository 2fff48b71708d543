//! Which samples make which batch: a pure function of the position, decided before anything is read.
//!
//! Samplers give an epoch's order, that is cut into global batches, and the ranks share each of those.

pub mod ranks;
pub mod sampler;

use crate::array::Fault;
use crate::config::{Config, Data, UnevenRanks};
use crate::graph::{counted, limits};
use crate::loader::dataset::Dataset;
use sampler::Samplers;
use serde::{Deserialize, Serialize};

/// The place of a batch in an endless run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    pub batch: usize,
    /// A trainer may go through the data several times in one of its epochs. Each round has its own order and draws.
    #[serde(default, skip_serializing_if = "is_first")]
    pub round: usize,
}

pub fn is_first(round: &usize) -> bool {
    *round == 0
}

impl Position {
    pub fn start_of(epoch: u64) -> Position {
        Position { epoch, batch: 0, round: 0 }
    }

    pub fn next_epoch(self) -> Position {
        Position::start_of(self.epoch.wrapping_add(1))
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
    /// Refuses a schedule in which no rank has a batch.
    pub fn of(
        config: &Config,
        dataset: &Dataset,
        batch_size: usize,
        [rank, world_size]: [usize; 2],
    ) -> Result<Schedule, Fault> {
        let Data { drop_last, uneven_ranks, .. } = config.data;
        let samplers = Samplers::new(
            config,
            dataset.len(),
            dataset.weights.clone().filter(|_| config.data.weights.is_some()),
            dataset.shards(),
        );
        let samples = samplers.len;
        limits::admit_samples(samples).map_err(|fault| fault.within("`repeats`"))?;
        let schedule = Schedule { samplers, batch_size, rank, world_size, drop_last, uneven_ranks };
        if schedule.batches_on(0) == 0 {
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
            UnevenRanks::Pad => samples.next_multiple_of(self.world_size),
            // Every rank needs a sample for each batch.
            UnevenRanks::Shorten if !self.drop_last => {
                samples.max(samples.div_ceil(self.global_batch()) * self.world_size)
            }
            _ => samples - samples % self.world_size,
        }
    }

    fn global_batch(&self) -> usize {
        self.batch_size.saturating_mul(self.world_size)
    }

    fn batches_on(&self, rank: usize) -> usize {
        // Only under `keep` does one rank get more than another.
        let ahead = if self.uneven_ranks == UnevenRanks::Keep { rank } else { 0 };
        let share = self.global_len().saturating_sub(ahead).div_ceil(self.world_size);
        if self.drop_last { share / self.batch_size } else { share.div_ceil(self.batch_size) }
    }

    pub fn batches(&self) -> usize {
        self.batches_on(self.rank)
    }

    /// The samples in an epoch, on all ranks together.
    pub fn samples(&self) -> usize {
        self.start_of(self.batches_on(0))
    }

    /// Where a global batch begins in the epoch's order. Earlier ones leave enough for each rank in each later one.
    pub fn start_of(&self, batch: usize) -> usize {
        let len = self.global_len();
        let later =
            if self.uneven_ranks == UnevenRanks::Shorten { self.batches_on(0).saturating_sub(batch) } else { 0 };
        batch.saturating_mul(self.global_batch()).min(len - later * self.world_size)
    }

    /// Whether the ranks wait for each other, so that none may lose a batch.
    pub fn keeps_step(&self) -> bool {
        self.world_size > 1 && self.uneven_ranks != UnevenRanks::Keep
    }

    /// Whether `uneven ranks: pad` would give other batches.
    pub fn differs_from_padded(&self) -> bool {
        let padded = Schedule { uneven_ranks: UnevenRanks::Pad, ..self.clone() };
        self.uneven_ranks == UnevenRanks::Shorten && self.samples() != padded.samples()
    }

    pub fn after(&self, position: Position) -> Position {
        let batch = position.batch + 1;
        if batch < self.batches() { Position { batch, ..position } } else { position.next_epoch() }
    }

    pub fn global_batches(&self, epoch: u64, round: usize) -> GlobalBatches {
        let mut indices = self.samplers.order(epoch, round);
        let len = self.global_len();
        // Uneven ranks are padded from the start of the order.
        let padding: Vec<usize> = indices.iter().copied().cycle().take(len.saturating_sub(indices.len())).collect();
        indices.extend(padding);
        GlobalBatches { indices, bounds: (0..=self.batches_on(0)).map(|batch| self.start_of(batch)).collect() }
    }

    /// This rank's share of a global batch. Past its last one, that is empty.
    pub fn share(&self, all: &GlobalBatches, batch: usize) -> Vec<usize> {
        let global = if batch < self.batches() { &all.indices[all.bounds[batch]..all.bounds[batch + 1]] } else { &[] };
        global.iter().copied().skip(self.rank).step_by(self.world_size).collect()
    }

    /// This rank's batches, in the order of delivery.
    pub fn shares(&self, epoch: u64, round: usize) -> Vec<Vec<usize>> {
        let all = self.global_batches(epoch, round);
        (0..self.batches()).map(|batch| self.share(&all, batch)).collect()
    }
}
