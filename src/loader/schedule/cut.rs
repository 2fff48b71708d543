//! Cuts a run of samples into global batches that the ranks can share.

use crate::config::UnevenRanks;

/// Batches for all ranks together. They may have any lengths.
pub struct GlobalBatches {
    indices: Vec<usize>,
    /// Where each begins in `indices`, and where the last one ends.
    bounds: Vec<usize>,
}

impl GlobalBatches {
    pub fn of(batches: impl IntoIterator<Item = impl IntoIterator<Item = usize>>, samples: usize) -> GlobalBatches {
        let mut all = GlobalBatches { indices: Vec::with_capacity(samples), bounds: vec![0] };
        for batch in batches {
            all.indices.extend(batch);
            all.bounds.push(all.indices.len());
        }
        all
    }

    /// Past the last one, it is empty.
    pub fn get(&self, batch: usize) -> &[usize] {
        self.bounds.get(batch..batch.saturating_add(2)).map_or(&[], |bounds| &self.indices[bounds[0]..bounds[1]])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.bounds.windows(2).map(|bounds| &self.indices[bounds[0]..bounds[1]])
    }
}

#[derive(Clone, Copy)]
pub struct Cut {
    /// On one rank.
    pub batch_size: usize,
    pub world_size: usize,
    pub drop_last: bool,
    pub uneven_ranks: UnevenRanks,
}

impl Cut {
    pub fn global_batch(&self) -> usize {
        self.batch_size.saturating_mul(self.world_size)
    }

    /// How many the ranks share, of a run of so many samples.
    fn shared(&self, samples: usize) -> usize {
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

    pub fn batches_on(&self, samples: usize, rank: usize) -> usize {
        // Only under `keep` does one rank get more than another.
        let ahead = if self.uneven_ranks == UnevenRanks::Keep { rank } else { 0 };
        let share = self.shared(samples).saturating_sub(ahead).div_ceil(self.world_size);
        if self.drop_last { share / self.batch_size } else { share.div_ceil(self.batch_size) }
    }

    /// Where a global batch begins in the run. Earlier ones leave enough for each rank in each later one.
    pub fn start_of(&self, samples: usize, batch: usize) -> usize {
        let is_shortened = self.uneven_ranks == UnevenRanks::Shorten;
        let later = if is_shortened { self.batches_on(samples, 0).saturating_sub(batch) } else { 0 };
        batch.saturating_mul(self.global_batch()).min(self.shared(samples) - later * self.world_size)
    }

    pub fn apply(&self, mut indices: Vec<usize>) -> GlobalBatches {
        let samples = indices.len();
        // Uneven ranks are padded from the start of the run.
        let padding: Vec<usize> =
            indices.iter().copied().cycle().take(self.shared(samples).saturating_sub(samples)).collect();
        indices.extend(padding);
        let bounds = (0..=self.batches_on(samples, 0)).map(|batch| self.start_of(samples, batch)).collect();
        GlobalBatches { indices, bounds }
    }

    /// A rank's share of a global batch, which is dealt out `unit` samples at a time.
    pub fn share(&self, global: &[usize], rank: usize, unit: usize) -> Vec<usize> {
        // One that was cut for other ranks, or halved, may not go round.
        let len = match self.uneven_ranks {
            UnevenRanks::Keep => global.len(),
            UnevenRanks::Shorten => global.len().max(self.world_size),
            _ => global.len().next_multiple_of(self.world_size),
        };
        let own: Vec<usize> = match len > global.len() {
            true => global.iter().copied().cycle().take(len).skip(rank).step_by(self.world_size).collect(),
            false => global.chunks(unit).skip(rank).step_by(self.world_size).flatten().copied().collect(),
        };
        if self.drop_last && own.len() < self.batch_size { Vec::new() } else { own }
    }
}
