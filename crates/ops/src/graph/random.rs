//! Keyed random numbers. Everything here is part of the promise that draws never change.

use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Scrambles 64 bits (the finaliser of SplitMix64).
pub fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}

pub fn combine(a: u64, b: u64) -> u64 {
    scramble(scramble(a.wrapping_add(0x9E37_79B9_7F4A_7C15)) ^ b)
}

pub fn hash_bytes(bytes: &[u8]) -> u64 {
    bytes.chunks(8).fold(bytes.len() as u64, |hash, chunk| {
        combine(hash, chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    })
}

#[derive(Clone, Copy, Debug)]
pub struct RandomKey {
    pub seed: u64,
    pub epoch: u64,
    pub index: u64,
    pub step: u64,
    pub view: u64,
}

impl RandomKey {
    /// An independent key for one purpose within the step.
    pub fn part(self, purpose: u64) -> RandomKey {
        RandomKey { step: combine(self.step, purpose), ..self }
    }

    pub fn generator(self) -> Rng {
        Rng { key: self, stream: None }
    }
}

/// ChaCha8 under a [`RandomKey`]. It costs nothing until the first draw.
#[derive(Clone)]
pub struct Rng {
    key: RandomKey,
    stream: Option<ChaCha8Rng>,
}

impl Rng {
    #[inline]
    pub fn stream(&mut self) -> &mut ChaCha8Rng {
        let RandomKey { seed, epoch, index, step, view } = self.key;
        self.stream.get_or_insert_with(|| {
            let mut stream = ChaCha8Rng::from_seed(bytemuck::cast([seed, epoch, index, step].map(u64::to_le)));
            stream.set_stream(view);
            stream
        })
    }

    pub fn bits(&mut self) -> u64 {
        self.stream().next_u64()
    }

    /// In `0..1`.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Fills `values` with numbers in `0..1`.
    pub fn fill_units(&mut self, values: &mut [f32]) {
        self.stream().fill_bytes(bytemuck::cast_slice_mut(values));
        values.iter_mut().for_each(|value| *value = (u32::from_le(value.to_bits()) >> 8) as f32 / (1 << 24) as f32);
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// In `0..count`. It is `floor(u * count)` for a single `u`, so a shared draw lands at the same relative
    /// place in images of different sizes.
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    /// What `len` calls of `below` give, faster.
    pub fn many_below(&mut self, count: u32, len: usize) -> std::sync::Arc<[u32]> {
        let mut bits = vec![0u64; len];
        self.stream().fill_bytes(bytemuck::cast_slice_mut(&mut bits));
        bits.iter().map(|&bits| ((u128::from(u64::from_le(bits)) * u128::from(count)) >> 64) as u32).collect()
    }

    /// In `low..=high`.
    pub fn integer(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high - low + 1)
    }

    /// An index, with chances in proportion to `weights`.
    pub fn weighted(&mut self, weights: &[f64]) -> usize {
        let mut left = self.unit() * weights.iter().sum::<f64>();
        let passed = |weight: &f64| {
            left -= weight;
            left < 0.0
        };
        weights.iter().position(passed).or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in 1..items.len() {
            items.swap(i, self.below(i + 1));
        }
    }

    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        self.shuffle(&mut order);
        order
    }
}
