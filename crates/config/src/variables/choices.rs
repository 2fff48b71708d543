//! The variables that change from batch to batch, and which of their values a batch gets.

use crate::graph::{RandomKey, hash_bytes};

/// What decides them for one batch. What is left unsaid follows from the batch's first sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Choice {
    pub bucket: Option<usize>,
    /// The first index of the global batch, so that all ranks draw alike.
    pub global_first: Option<u64>,
}

/// Each combination of their values has a number, in which the bucket is the lowest digit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    /// Those of the variable with `by aspect`.
    pub shapes: Vec<[usize; 2]>,
    /// How many values each variable with `by batch` has.
    pub counts: Vec<usize>,
    /// Each of these variables with its values, for `explain`.
    pub descriptions: Vec<String>,
}

impl Choices {
    pub fn combinations(&self) -> usize {
        self.counts.iter().fold(self.shapes.len().max(1), |product, &count| product.saturating_mul(count))
    }

    pub fn combination(&self, Choice { bucket, global_first }: Choice, seed: u64, epoch: u64) -> usize {
        let mut drawn = 0;
        if !self.counts.is_empty() {
            let index = global_first.unwrap_or(0);
            let mut rng = RandomKey { seed, epoch, index, step: hash_bytes(b"by batch"), view: 0 }.generator();
            drawn = rng.below(self.counts.iter().product());
        }
        let buckets = self.shapes.len().max(1);
        // A preview may show the steps before the one that uses the buckets.
        drawn * buckets + bucket.unwrap_or(0) % buckets
    }
}
