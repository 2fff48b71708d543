//! One file among thousands, of which only a few are open at a time.

use super::cache::Cache;
use crate::array::Fault;
use crate::engine::interrupt;
use crate::graph::limits;
use crate::store::Stores;
use crate::store::file::{OpenFile, ReadAt, Stream};
use crate::store::interface::Stamp;
use crate::store::url::is_url;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use xxhash_rust::xxh3::xxh3_128_with_seed;

const OPEN_FILES: usize = 32;
/// A shard's digest is this many pieces, each up to this long. Saved states depend on both.
const PROBES: u64 = 8;
const PROBE_BYTES: u64 = 4096;
/// A scan reads this much at a time. On a disk, it skips the pictures. From afar, a request costs more than they do.
const LOCAL_WINDOW: u64 = 8 << 10;
const REMOTE_WINDOW: u64 = 4 << 20;

const COMPRESSIONS: [(&[u8], &str); 4] =
    [(b"\x1F\x8B", "gzip -d"), (b"BZh9", "bzip2 -d"), (b"\xFD7zXZ", "xz -d"), (b"\x28\xB5\x2F\xFD", "zstd -d")];

pub fn refuse_compressed(file: &impl ReadAt) -> Result<(), Fault> {
    let start = file.read_up_to(0, 8)?;
    let Some((_, command)) = COMPRESSIONS.iter().find(|(magic, _)| start.starts_with(magic)) else { return Ok(()) };
    let fix = format!("unpack it with `{command}`, which leaves it one file");
    Err(Fault::unsupported(format!("it is compressed, so it cannot be read in place; {fix}")))
}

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

    pub fn is_remote(&self) -> bool {
        is_url(&self.path)
    }

    /// The same from any working folder. A URL's query may be a signature, which changes and is secret.
    pub fn place(&self) -> Vec<u8> {
        if self.is_remote() {
            return self.path.to_string_lossy().split('?').next().unwrap_or_default().into();
        }
        let real = self.handles.store.of(&self.path).canonical(&self.path);
        real.unwrap_or_else(|_| self.path.clone()).into_os_string().into_encoded_bytes()
    }

    fn check_range(&self, offset: u64, len: u64) -> Result<(), Fault> {
        let end = offset.saturating_add(len);
        if end > self.len() {
            let has = self.len();
            return Err(Fault::damaged(format!(
                "it has {has} bytes, but refers to byte {end}; copy or write it again"
            )));
        }
        limits::IMAGE.admit(&[len as usize]).map(drop)
    }

    pub fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>, Fault> {
        self.check_range(offset, len)?;
        self.read_up_to(offset, len)
    }

    /// Also fills `before` with the bytes just before them, in the same request.
    pub fn read_after(&self, before: &mut [u8], offset: u64, len: u64) -> Result<Vec<u8>, Fault> {
        self.check_range(offset, len)?;
        let mut bytes = vec![0; len as usize];
        self.read_ranges(&mut [(offset - before.len() as u64, before), (offset, &mut bytes)])?;
        Ok(bytes)
    }

    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<(), Fault> {
        let file = match self.handles.open.get(self.key) {
            Some(file) => file,
            None => {
                let file = Arc::new(self.handles.store.open_as(&self.path, self.stamp)?);
                self.handles.open.put(self.key, file.clone(), 1);
                file
            }
        };
        file.unchanged(file.read_ranges(ranges))
    }

    /// A hash of its length and of pieces from its start to its end.
    pub fn digest(&self) -> Result<u128, Fault> {
        let piece = PROBE_BYTES.min(self.len());
        let mut pieces = vec![0; (PROBES * piece) as usize];
        let offsets = (0..PROBES).map(|i| (self.len() - piece) / (PROBES - 1) * i);
        self.read_ranges(&mut offsets.zip(pieces.chunks_mut(piece.max(1) as usize)).collect::<Vec<_>>())?;
        Ok(xxh3_128_with_seed(&pieces, self.len()))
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
        self.read_ranges(&mut [(offset, out)])
    }
}

/// A shard that is read from its start to its end, in small pieces with gaps between them.
pub struct Windowed<'s> {
    shard: &'s Shard,
    /// The bytes at hand, and where they begin.
    window: RefCell<(u64, Vec<u8>)>,
    /// Why a read failed, for when a library does not pass that on.
    pub failure: RefCell<Option<Fault>>,
}

impl<'s> Windowed<'s> {
    pub fn new(shard: &'s Shard) -> Windowed<'s> {
        Windowed { shard, window: RefCell::default(), failure: RefCell::default() }
    }
}

impl ReadAt for Windowed<'_> {
    fn len(&self) -> u64 {
        self.shard.len()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        let (start, bytes) = &mut *self.window.borrow_mut();
        let len = out.len() as u64;
        if offset < *start || offset + len > *start + bytes.len() as u64 {
            let size = if self.shard.is_remote() { REMOTE_WINDOW } else { LOCAL_WINDOW };
            let read = interrupt::poll().and_then(|()| self.shard.read_up_to(offset, size.max(len)));
            *bytes = read.inspect_err(|fault| *self.failure.borrow_mut() = Some(fault.clone()))?;
            *start = offset;
        }
        let at_hand = bytes.get((offset - *start) as usize..).and_then(|rest| rest.get(..out.len()));
        out.copy_from_slice(at_hand.ok_or_else(|| Fault::damaged("it is cut short; copy or write it again"))?);
        Ok(())
    }
}
