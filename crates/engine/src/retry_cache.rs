//! The decoded pixels of a sample, kept in case its batch fails and runs again without a bad one.

use crate::array::{Decoded, Deferred, Fault, Region};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct RetryCache {
    /// The most bytes of `decoded`.
    room: usize,
    /// With the number of their field, and their offset in it.
    decoded: Mutex<Vec<([usize; 2], Arc<Decoded>)>>,
}

impl RetryCache {
    pub fn new(room: usize) -> RetryCache {
        RetryCache { room, decoded: Mutex::default() }
    }

    fn decoded(&self) -> MutexGuard<'_, Vec<([usize; 2], Arc<Decoded>)>> {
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
