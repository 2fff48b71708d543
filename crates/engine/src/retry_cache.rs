//! The work on a sample that is kept in case its batch fails and runs again without a bad one.

use crate::array::{Decoded, Deferred, Fault, Region};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

#[derive(Default)]
pub struct RetryCache {
    /// Its outputs are the same in every run, and whatever else the batch holds.
    pub stands_alone: bool,
    /// It is run by itself, only to learn whether it is good.
    pub is_on_trial: AtomicBool,
    /// The bytes of each part of each output, if it stands alone.
    pub written: OnceLock<Vec<Vec<u8>>>,
    /// The most bytes of `decoded`.
    room: usize,
    /// With the number of their field, and their offset in it.
    decoded: Mutex<Vec<([usize; 2], Arc<Decoded>)>>,
}

impl RetryCache {
    pub fn new(stands_alone: bool, room: usize) -> RetryCache {
        RetryCache { stands_alone, room, ..RetryCache::default() }
    }

    pub fn is_on_trial(&self) -> bool {
        self.is_on_trial.load(Ordering::Relaxed)
    }

    pub fn decoded(&self) -> MutexGuard<'_, Vec<([usize; 2], Arc<Decoded>)>> {
        self.decoded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn decode(&self, field: [usize; 2], file: &dyn Deferred, wanted: Region) -> Result<Arc<Decoded>, Fault> {
        let holds_it = |(its, part): &&([usize; 2], Arc<Decoded>)| *its == field && part.region.contains(wanted);
        if let Some((_, part)) = self.decoded().iter().find(holds_it) {
            return Ok(part.clone());
        }
        let part = Arc::new(file.decode(wanted)?);
        let mut kept = self.decoded();
        let parts = kept.iter().map(|(_, part)| part).chain([&part]);
        if parts.map(|part| part.pixels.bytes().len()).sum::<usize>() <= self.room {
            kept.push((field, part.clone()));
        }
        Ok(part)
    }
}
