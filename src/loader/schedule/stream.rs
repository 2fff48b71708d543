//! The order of `shuffle buffer`, drawn as far as it is needed, so that it takes only the buffer's memory.

use crate::graph::Rng;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Batches are asked for a little out of turn, so the latest are kept: at least so many, and so many samples.
const KEPT_BATCHES: usize = 64;
const KEPT_SAMPLES: usize = 1 << 16;

/// The indices of pass after pass through a dataset, without end. They are those that `Sampler::ShuffleBuffer` gives.
#[derive(Clone)]
pub struct BufferedOrder {
    size: usize,
    shard_starts: Arc<[usize]>,
    /// The dataset's length.
    samples: usize,
    rng: Rng,
    /// The index that the next pass gives to the dataset's first sample.
    next_pass: usize,
    /// Those that this pass has not finished, the next one last.
    shards: Vec<Range<usize>>,
    buffer: VecDeque<usize>,
}

impl BufferedOrder {
    /// `first` is the index of the dataset's first sample, in the first pass.
    pub fn new(size: usize, shard_starts: Arc<[usize]>, samples: usize, first: usize, rng: Rng) -> BufferedOrder {
        let buffer = VecDeque::new();
        BufferedOrder { size, shard_starts, samples, rng, next_pass: first, shards: Vec::new(), buffer }
    }

    fn begin_pass(&mut self) {
        let count = self.shard_starts.len();
        let start_of = |shard| self.next_pass + self.shard_starts.get(shard).copied().unwrap_or(self.samples);
        self.shards = vec![0..0; count];
        for (shard, turn) in self.rng.permutation(count).into_iter().enumerate() {
            self.shards[count - 1 - turn] = start_of(shard)..start_of(shard + 1);
        }
        self.next_pass += self.samples;
    }
}

impl Iterator for BufferedOrder {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        loop {
            match self.shards.last_mut() {
                _ if self.buffer.len() >= self.size => break,
                Some(shard) => match shard.next() {
                    Some(index) => self.buffer.push_back(index),
                    None => _ = self.shards.pop(),
                },
                None if self.buffer.is_empty() => self.begin_pass(),
                None => break,
            }
        }
        self.buffer.swap_remove_front(self.rng.below(self.buffer.len()))
    }
}

/// Uneven ranks are padded from the start of the order.
type Padded = std::iter::Cycle<std::iter::Take<BufferedOrder>>;

struct Cursor<T> {
    order: Padded,
    /// The batch that `order` goes on with.
    next: usize,
    /// What was made of the batches just before that.
    kept: VecDeque<T>,
}

/// An epoch's global batches, each made into a `T`. Going far back begins the order again.
pub struct Stream<T> {
    start: Padded,
    most_kept: usize,
    process: u32,
    cursor: Mutex<Cursor<T>>,
}

impl<T: Clone> Stream<T> {
    /// The epoch has `len` samples, and a `T` has `batch_size` of them.
    pub fn new(order: BufferedOrder, len: usize, batch_size: usize) -> Stream<T> {
        let start = order.take(len).cycle();
        let cursor = Mutex::new(Cursor { order: start.clone(), next: 0, kept: VecDeque::new() });
        Stream { start, most_kept: KEPT_BATCHES.max(KEPT_SAMPLES / batch_size), process: std::process::id(), cursor }
    }

    /// A forked child may have inherited its lock from a thread that it lacks.
    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    fn at_start(&self) -> Cursor<T> {
        Cursor { order: self.start.clone(), next: 0, kept: VecDeque::new() }
    }

    /// `start_of` tells where a global batch begins in the order.
    pub fn get(&self, batch: usize, start_of: impl Fn(usize) -> usize, make: impl Fn(&[usize]) -> T) -> T {
        let mut shared = match self.is_inherited() {
            true => self.cursor.try_lock().ok(),
            false => Some(self.cursor.lock().unwrap_or_else(PoisonError::into_inner)),
        };
        let mut own = None;
        let cursor = shared.as_deref_mut().unwrap_or_else(|| own.insert(self.at_start()));
        if batch < cursor.next - cursor.kept.len() {
            *cursor = self.at_start();
        }
        let first_kept = (batch + 1).saturating_sub(self.most_kept);
        if cursor.next < first_kept {
            cursor.order.by_ref().take(start_of(first_kept) - start_of(cursor.next)).for_each(drop);
            cursor.next = first_kept;
            cursor.kept.clear();
        }
        for next in cursor.next..=batch {
            let global: Vec<usize> = cursor.order.by_ref().take(start_of(next + 1) - start_of(next)).collect();
            if cursor.kept.len() == self.most_kept {
                cursor.kept.pop_front();
            }
            cursor.kept.push_back(make(&global));
            cursor.next += 1;
        }
        cursor.kept[batch + cursor.kept.len() - cursor.next].clone()
    }
}
