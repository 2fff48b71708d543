//! One file among thousands, of which only a few are open at a time.

use super::cache::Cache;
use crate::array::Fault;
use crate::graph::limits;
use crate::store::Stores;
use crate::store::file::{OpenFile, ReadAt, Stream};
use crate::store::interface::{Extent, Stamp};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use xxhash_rust::xxh3::Xxh3;

const OPEN_FILES: usize = 32;
/// A shard's digest is this many pieces, each up to this long. Saved states depend on both.
const PROBES: u64 = 8;
const PROBE_BYTES: u64 = 4096;

pub struct Handles {
    store: Stores,
    open: Cache<OpenFile>,
    count: AtomicU64,
}

impl Handles {
    pub fn new(store: &Stores) -> Handles {
        Handles { store: store.clone(), open: Cache::new(OPEN_FILES), count: AtomicU64::new(0) }
    }
}

pub struct Shard {
    path: PathBuf,
    pub stamp: Stamp,
    key: u64,
    handles: Arc<Handles>,
}

impl Shard {
    pub fn open(path: &Path, handles: &Arc<Handles>) -> Result<Arc<Shard>, Fault> {
        let file = handles.store.open(path)?;
        let key = handles.count.fetch_add(1, Ordering::Relaxed);
        let shard = Shard { path: path.to_path_buf(), stamp: file.stamp, key, handles: handles.clone() };
        handles.open.put(key, Arc::new(file), 1);
        Ok(Arc::new(shard))
    }

    pub fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>, Fault> {
        let end = offset.saturating_add(len);
        if end > self.len() {
            let has = self.len();
            return Err(Fault::damaged(format!(
                "it has {has} bytes, but refers to byte {end}; copy or write it again"
            )));
        }
        limits::IMAGE.admit(&[len as usize])?;
        self.read_up_to(offset, len)
    }

    /// A hash of its length and of pieces from its start to its end.
    pub fn digest(&self) -> Result<u128, Fault> {
        let mut hash = Xxh3::with_seed(self.len());
        let piece = PROBE_BYTES.min(self.len());
        let starts = (0..PROBES).map(|i| (self.len() - piece) / (PROBES - 1) * i);
        let _fetched = self.handles.store.fetch(starts.clone().map(|at| Extent::range(&self.path, at..at + piece)))?;
        for start in starts {
            hash.update(&self.read(start, piece)?);
        }
        Ok(hash.digest128())
    }

    pub fn stream(self: &Arc<Shard>, at: u64) -> Stream<Arc<Shard>> {
        Stream { file: self.clone(), at }
    }
}

impl ReadAt for Shard {
    fn len(&self) -> u64 {
        self.stamp.len
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        let file = match self.handles.open.get(self.key) {
            Some(file) => file,
            None => {
                let file = Arc::new(self.handles.store.open_as(&self.path, self.stamp)?);
                self.handles.open.put(self.key, file.clone(), 1);
                file
            }
        };
        file.unchanged(file.read_at(offset, out))
    }
}
