//! Which samples make which batch. It is all decided before anything is read.

use super::sequence::Sequence;
use crate::array::Fault;
use crate::config::{Config, UnevenRanks};
use crate::graph::{counted, limits};
use crate::loader::dataset::Dataset;
use serde::{Deserialize, Serialize};

/// The place of a batch in an endless run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    pub batch: usize,
}

#[derive(Clone)]
pub struct EpochOrder {
    sequence: Sequence,
    /// In an epoch, on all ranks together.
    samples: usize,
    pub batch_size: usize,
    pub rank: usize,
    pub world_size: usize,
    drop_last: bool,
    uneven_ranks: UnevenRanks,
}

impl EpochOrder {
    pub fn new(config: &Config, sequence: Sequence, batch_size: usize, [rank, world_size]: [usize; 2]) -> EpochOrder {
        let samples = sequence.len();
        let drop_last = config.data.drop_last;
        let uneven_ranks = config.data.uneven_ranks;
        EpochOrder { sequence, samples, batch_size, rank, world_size, drop_last, uneven_ranks }
    }

    /// Refuses an order in which no rank has a batch.
    pub fn checked(
        config: &Config,
        dataset: &Dataset,
        batch_size: usize,
        ranks: [usize; 2],
    ) -> Result<EpochOrder, Fault> {
        let mut sequence = Sequence::new(config, dataset.len());
        sequence.weights = dataset.weights.clone();
        sequence.shards = dataset.shards().into();
        let samples = sequence.len();
        if config.data.repeats.is_some() || config.data.windows.is_some() {
            limits::BATCH.admit(&[samples, 16]).map_err(|fault| {
                fault.within(format_args!("`repeats` or `windows` make {samples} samples in an epoch, and their order"))
            })?;
        }
        if EpochOrder::new(config, sequence.clone(), batch_size, [0, ranks[1]]).batches() == 0 {
            let samples = counted(samples, "sample");
            let ranks = counted(ranks[1], "rank");
            let fix = "lower the batch size, or turn off `drop last` and `uneven ranks: drop`";
            return Err(Fault::usage(format!("{samples} on {ranks} fill no batch of {batch_size}; {fix}")));
        }
        Ok(EpochOrder::new(config, sequence, batch_size, ranks))
    }

    /// The samples that this rank gets in an epoch.
    pub fn len(&self) -> usize {
        let share = match self.uneven_ranks {
            UnevenRanks::Drop => self.samples / self.world_size,
            UnevenRanks::Keep => self.samples.saturating_sub(self.rank).div_ceil(self.world_size),
            _ => self.samples.div_ceil(self.world_size),
        };
        if self.drop_last { share - share % self.batch_size } else { share }
    }

    pub fn batches(&self) -> usize {
        self.len().div_ceil(self.batch_size)
    }

    pub fn after(&self, Position { epoch, batch }: Position) -> Position {
        if batch + 1 < self.batches() {
            Position { epoch, batch: batch + 1 }
        } else {
            Position { epoch: epoch.wrapping_add(1), batch: 0 }
        }
    }

    /// This rank's samples, in the order of delivery.
    pub fn indices(&self, epoch: u64) -> Vec<usize> {
        let all = self.sequence.indices(epoch);
        (0..self.len()).map(|turn| all[(turn * self.world_size + self.rank) % self.samples]).collect()
    }
}
