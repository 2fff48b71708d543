//! What was worked out from large files, kept so that each sample need not do it again.

use super::remote::process::{PerProcess, lock};
use crate::array::Fault;
use rustc_hash::FxHashMap;
use std::any::Any;
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::Xxh3;

/// Nothing is evicted: under shuffling, no file is needed sooner than another.
const ROOM: usize = 256 << 20;

type Slot = Mutex<Option<Arc<dyn Any + Send + Sync>>>;

#[derive(Default)]
struct Kept {
    bytes: usize,
    slots: FxHashMap<u128, Arc<Slot>>,
}

pub struct Memo {
    room: usize,
    kept: PerProcess<Mutex<Kept>>,
}

impl Default for Memo {
    fn default() -> Memo {
        Memo { room: ROOM, kept: PerProcess::new() }
    }
}

impl Memo {
    /// The parts of `key` say all that the value depends on. `make` also gives the value's bytes. Threads that want
    /// one value wait for the first of them to make it.
    pub fn get<T: Any + Send + Sync>(
        &self,
        key: &[&[u8]],
        make: impl FnOnce() -> Result<(T, usize), Fault>,
    ) -> Result<Arc<T>, Fault> {
        let mut hash = Xxh3::new();
        for part in key {
            hash.update(&part.len().to_le_bytes());
            hash.update(part);
        }
        let key = hash.digest128();
        let kept = self.kept.get(|_| Mutex::default());
        let slot = lock(kept).slots.entry(key).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(value) = slot.clone().and_then(|value| value.downcast().ok()) {
            return Ok(value);
        }
        let made = make().map(|(value, bytes)| (Arc::new(value), bytes));
        let mut kept = lock(kept);
        match &made {
            Ok((_, bytes)) if kept.bytes + bytes <= self.room => kept.bytes += bytes,
            _ => _ = kept.slots.remove(&key),
        }
        let (value, _) = made?;
        *slot = Some(value.clone());
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_made_once_while_there_is_room() {
        let memo = Memo { room: 10, ..Memo::default() };
        let get = |key: &[u8], value: u8| *memo.get(&[key], || Ok((value, 4))).unwrap();
        assert!(memo.get::<u8>(&[b"a"], || Err(Fault::damaged("no value"))).is_err());
        assert_eq!([get(b"a", 1), get(b"b", 2), get(b"c", 3)], [1, 2, 3]);
        assert_eq!([get(b"a", 4), get(b"b", 5), get(b"c", 6)], [1, 2, 6]);
    }
}
