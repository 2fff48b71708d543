//! An epoch's samples in their order. Each policy is a small sampler over the one before it.

use crate::config::{Config, Repeats};
use crate::graph::{RandomKey, Rng, hash_bytes};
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
    /// A sample's `k`th appearance gets its position, plus `k` times the dataset's length.
    CountAppearances,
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
            Sampler::CountAppearances => {
                let mut appearances = vec![0; samples];
                for entry in order {
                    let position = *entry;
                    *entry += appearances[position] * samples;
                    appearances[position] += 1;
                }
            }
        }
    }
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
    samples: usize,
    /// An epoch's length.
    pub len: usize,
    /// Of one sample in a round.
    most_appearances: usize,
    seed: u64,
    chain: Vec<Sampler>,
}

impl Samplers {
    /// `shard_starts` are the positions at which shards begin, from 0, if there are shards.
    pub fn new(
        config: &Config,
        samples: usize,
        weights: Option<Arc<Weights>>,
        shard_starts: Option<Vec<usize>>,
    ) -> Samplers {
        let repeats = config.data.repeats.map(Repeats::options).unwrap_or_default();
        let len = if repeats.together { samples } else { samples.saturating_mul(repeats.count) };
        let chosen = if repeats.together { samples.div_ceil(repeats.count) } else { len };
        let comes_again = repeats.count > 1 || weights.is_some();
        let choice = match weights {
            Some(weights) => Sampler::Weighted(chosen, weights),
            None if chosen < samples => Sampler::Subset(chosen),
            None => Sampler::InTurn(chosen),
        };
        // Without shards a buffer spares nothing, and would only keep the classes apart.
        let buffer = config.data.shuffle_buffer.map(|size| {
            shard_starts.map_or(Sampler::Shuffle, |starts| Sampler::ShuffleBuffer { size, shard_starts: starts.into() })
        });
        let chain = [
            Some(choice),
            buffer.or(config.data.shuffle.then_some(Sampler::Shuffle)),
            repeats.together.then_some(Sampler::RepeatTogether(repeats.count)),
            comes_again.then_some(Sampler::CountAppearances),
        ];
        let most_appearances = if comes_again { len } else { 1 };
        Samplers { samples, len, most_appearances, seed: config.seed, chain: chain.into_iter().flatten().collect() }
    }

    pub fn order(&self, epoch: u64, round: usize) -> Vec<usize> {
        let mut rng =
            RandomKey { seed: self.seed, epoch, index: round as u64, step: hash_bytes(b"data.shuffle"), view: 0 }
                .generator();
        let mut order = Vec::new();
        self.chain.iter().for_each(|sampler| sampler.apply(&mut order, self.samples, &mut rng));
        // A later round counts as later appearances.
        let earlier = round.saturating_mul(self.most_appearances).min(usize::MAX / 2 / self.samples) * self.samples;
        order.iter_mut().for_each(|index| *index += earlier);
        order
    }
}
