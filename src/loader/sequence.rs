//! An epoch's samples in their order, before the ranks share them.

use crate::config::{Config, RepeatOptions, Repeats};
use crate::graph::{RandomKey, Rng, hash_bytes};
use crate::loader::weights::Weights;
use std::sync::Arc;

#[derive(Clone)]
pub struct Sequence {
    samples: usize,
    seed: u64,
    shuffle: bool,
    buffer: Option<usize>,
    repeats: RepeatOptions,
    pub weights: Option<Arc<Weights>>,
    /// The positions at which shards begin, from 0.
    pub shards: Arc<[usize]>,
}

impl Sequence {
    pub fn new(Config { data, seed, .. }: &Config, samples: usize) -> Sequence {
        let shuffle = data.shuffle;
        let buffer = data.shuffle_buffer;
        let repeats = data.repeats.map(Repeats::options).unwrap_or_default();
        Sequence { samples, seed: *seed, shuffle, buffer, repeats, weights: None, shards: [0].into() }
    }

    pub fn len(&self) -> usize {
        if self.repeats.together { self.samples } else { self.samples.saturating_mul(self.repeats.count) }
    }

    /// A sample's `k`th appearance has its position, plus `k` times the dataset's length.
    pub fn indices(&self, epoch: u64) -> Vec<usize> {
        let key = RandomKey { seed: self.seed, epoch, index: 0, step: hash_bytes(b"data.shuffle"), view: 0 };
        let rng = &mut key.generator();
        let RepeatOptions { count, together, .. } = self.repeats;
        let mut all = self.choose(if together { self.samples.div_ceil(count) } else { self.len() }, rng);
        if let Some(buffer) = self.buffer {
            all.chunks_mut(self.samples.max(1)).for_each(|pass| self.stream(pass, buffer, rng));
        } else if self.shuffle {
            rng.shuffle(&mut all);
        }
        if together {
            all = (0..self.samples).map(|turn| all[turn / count]).collect();
        }
        if count > 1 || self.weights.is_some() {
            let mut next: Vec<usize> = (0..self.samples).collect();
            for entry in &mut all {
                let position = std::mem::replace(entry, next[*entry]);
                next[position] += self.samples;
            }
        }
        all
    }

    fn choose(&self, count: usize, rng: &mut Rng) -> Vec<usize> {
        match &self.weights {
            Some(weights) => (0..count).map(|_| weights.draw(rng)).collect(),
            None if count < self.samples => rng.permutation(self.samples).into_iter().take(count).collect(),
            None => (0..count).map(|turn| turn % self.samples).collect(),
        }
    }

    /// As if the shards were read in a random order into a buffer, from which samples leave at random.
    fn stream(&self, pass: &mut [usize], buffer: usize, rng: &mut Rng) {
        let turns = rng.permutation(self.shards.len());
        let shard_of = |position| self.shards.partition_point(|&start| start <= position) - 1;
        pass.sort_by_cached_key(|&position| (turns[shard_of(position)], position));
        for next in 0..pass.len() {
            pass.swap(next, next + rng.below(buffer.min(pass.len() - next)));
        }
    }
}
