//! An epoch's samples in their order. Each policy is a small sampler over the one before it.

use super::stream::BufferedOrder;
use crate::config::{Data, Repeats};
use crate::graph::{RandomKey, Rng, hash_bytes};
use crate::loader::dataset::Dataset;
use crate::loader::weights::Weights;
use std::sync::Arc;

/// One step towards an order. They all draw from one generator, in turn.
#[derive(Clone)]
enum Sampler {
    /// So many, going round the dataset.
    InTurn(usize),
    /// So many different ones.
    Subset(usize),
    /// So many, drawn with replacement.
    Weighted(usize, Arc<Weights>),
    Shuffle,
    /// As if the shards were read in a random order into a buffer, from which samples leave at random.
    ShuffleBuffer {
        size: usize,
        shard_starts: Arc<[usize]>,
    },
    /// Each comes so many times in a row, until the order is as long as the dataset.
    RepeatTogether(usize),
}

impl Sampler {
    /// `samples` is the dataset's length.
    fn apply(&self, order: &mut Vec<usize>, samples: usize, rng: &mut Rng) {
        match self {
            Sampler::InTurn(count) => *order = (0..*count).map(|turn| turn % samples).collect(),
            Sampler::Subset(count) => *order = rng.permutation(samples).into_iter().take(*count).collect(),
            Sampler::Weighted(count, weights) => *order = (0..*count).map(|_| weights.draw(rng)).collect(),
            Sampler::Shuffle => rng.shuffle(order),
            Sampler::ShuffleBuffer { size, shard_starts } => {
                order.chunks_mut(samples.max(1)).for_each(|pass| stream(pass, *size, shard_starts, rng));
            }
            Sampler::RepeatTogether(times) => *order = (0..samples).map(|turn| order[turn / times]).collect(),
        }
    }
}

/// A sample's `k`th appearance gets its position, plus `k` times the dataset's length. A later round counts as later
/// appearances.
pub fn count_appearances(order: &mut [usize], samples: usize, round: usize) {
    let earlier = before_round(round, order.len(), samples);
    let mut appearances = vec![0u32; samples];
    for entry in order {
        let position = *entry;
        *entry += appearances[position] as usize * samples + earlier;
        appearances[position] += 1;
    }
}

/// What a round adds to each index, if one sample may come `most` times in a round.
fn before_round(round: usize, most: usize, samples: usize) -> usize {
    round.saturating_mul(most).min(usize::MAX / 2 / samples) * samples
}

fn stream(pass: &mut [usize], buffer: usize, shard_starts: &[usize], rng: &mut Rng) {
    let turns = rng.permutation(shard_starts.len());
    let shard_of = |position| shard_starts.partition_point(|&start| start <= position) - 1;
    pass.sort_by_cached_key(|&position| (turns[shard_of(position)], position));
    for next in 0..pass.len() {
        pass.swap(next, next + rng.below(buffer.min(pass.len() - next)));
    }
}

#[derive(Clone)]
pub struct Samplers {
    /// The dataset's length.
    pub samples: usize,
    /// An epoch's length.
    pub len: usize,
    /// A sample may come several times in a round.
    comes_again: bool,
    seed: u64,
    chain: Vec<Sampler>,
}

impl Samplers {
    pub fn new(data: &Data, seed: u64, dataset: &Dataset) -> Samplers {
        let samples = dataset.len();
        let weights = dataset.weights.clone().filter(|_| data.weights.is_some());
        let repeats = data.repeats.map(Repeats::options).unwrap_or_default();
        let len = if repeats.together { samples } else { samples.saturating_mul(repeats.count) };
        let chosen = if repeats.together { samples.div_ceil(repeats.count) } else { len };
        let comes_again = repeats.count > 1 || weights.is_some();
        let choice = match weights {
            Some(weights) => Sampler::Weighted(chosen, weights),
            None if chosen < samples => Sampler::Subset(chosen),
            None => Sampler::InTurn(chosen),
        };
        // Without shards a buffer spares nothing, and would only keep the classes apart.
        let buffer = data.shuffle_buffer.map(|size| match dataset.shards() {
            Some(starts) => Sampler::ShuffleBuffer { size, shard_starts: starts.into() },
            None => Sampler::Shuffle,
        });
        let chain = [
            Some(choice),
            buffer.or(data.shuffle.then_some(Sampler::Shuffle)),
            repeats.together.then_some(Sampler::RepeatTogether(repeats.count)),
        ];
        Samplers { samples, len, comes_again, seed, chain: chain.into_iter().flatten().collect() }
    }

    /// Whether every epoch has the same samples.
    pub fn is_steady(&self) -> bool {
        matches!(self.chain[0], Sampler::InTurn(_))
    }

    fn generator(&self, epoch: u64, round: usize) -> Rng {
        RandomKey { seed: self.seed, epoch, index: round as u64, step: hash_bytes(b"data.shuffle"), view: 0 }
            .generator()
    }

    /// `order`, one index at a time. `None` if that takes a list of all.
    pub fn streamed(&self, epoch: u64, round: usize) -> Option<BufferedOrder> {
        let [Sampler::InTurn(_), Sampler::ShuffleBuffer { size, shard_starts }] = &self.chain[..] else { return None };
        let first = before_round(round, if self.comes_again { self.len } else { 1 }, self.samples);
        Some(BufferedOrder::new(*size, shard_starts.clone(), self.samples, first, self.generator(epoch, round)))
    }

    /// The positions in the dataset of an epoch's samples.
    pub fn positions(&self, epoch: u64, round: usize) -> Vec<usize> {
        let mut rng = self.generator(epoch, round);
        let mut order = Vec::new();
        self.chain.iter().for_each(|sampler| sampler.apply(&mut order, self.samples, &mut rng));
        order
    }

    /// Their indices.
    pub fn order(&self, epoch: u64, round: usize) -> Vec<usize> {
        let mut order = self.positions(epoch, round);
        if self.comes_again {
            count_appearances(&mut order, self.samples, round);
        } else {
            order.iter_mut().for_each(|index| *index += before_round(round, 1, self.samples));
        }
        order
    }
}
