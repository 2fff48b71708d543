//! The file that a reader is given.

use crate::array::Fault;
use crate::engine::interrupt;
use crate::engine::timing::{Part, Timer};
use crate::store::Stores;
use crate::store::file::{ReadAt, Stream, unreadable};
use crate::store::interface::{Stamp, Stat};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// No file is held open, because a batch may have thousands.
enum Place {
    InMemory(Vec<u8>),
    InStore(Stores, PathBuf, Stamp),
    Folder(Stores, PathBuf),
}

impl ReadAt for Place {
    fn len(&self) -> u64 {
        match self {
            Place::InMemory(bytes) => bytes.len() as u64,
            Place::InStore(.., stamp) => stamp.len,
            Place::Folder(..) => 0,
        }
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        interrupt::poll()?;
        match self {
            Place::InMemory(bytes) if !out.is_empty() => out.copy_from_slice(&bytes[offset as usize..][..out.len()]),
            Place::InStore(store, path, stamp) if !out.is_empty() => {
                let _timer = Timer::start(Part::Fetch);
                if store.stamp(path)? != *stamp {
                    return Err(Fault::unreadable("it changed while it was read; leave it alone during a run"));
                }
                store.open_as(path, *stamp)?.read_at(offset, out)?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// A file to `Read` and `Seek` in, wherever it lies: on a disk, in a bucket, or in a tar or a table.
///
/// It is not buffered. Clones are cheap, and each has its own position.
#[derive(Clone)]
pub struct ReaderFile {
    name: Option<Arc<str>>,
    place: Arc<Place>,
    position: u64,
    /// The first of its own reads that failed, or of its members'.
    failure: Arc<OnceLock<Fault>>,
}

impl ReaderFile {
    fn new(name: Option<&Path>, place: Place) -> ReaderFile {
        let name = name.map(|name| name.to_string_lossy().into());
        ReaderFile { name, place: Arc::new(place), position: 0, failure: Arc::default() }
    }

    pub(crate) fn in_memory(name: Option<&Path>, bytes: Vec<u8>) -> ReaderFile {
        ReaderFile::new(name, Place::InMemory(bytes))
    }

    pub(crate) fn in_store(store: &Stores, path: &Path, stamp: Stamp) -> ReaderFile {
        ReaderFile::new(Some(path), Place::InStore(store.clone(), path.into(), stamp))
    }

    pub(crate) fn folder(store: &Stores, path: &Path) -> ReaderFile {
        ReaderFile::new(Some(path), Place::Folder(store.clone(), path.into()))
    }

    /// Its path or URL, or what its tar or table calls it. Bytes that a caller gave have none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether it is a `.zarr` folder, which has no bytes but members.
    pub fn is_folder(&self) -> bool {
        matches!(*self.place, Place::Folder(..))
    }

    /// The file at a path below this folder, or `None` if there is none.
    pub fn member(&self, name: &str) -> io::Result<Option<ReaderFile>> {
        let Place::Folder(store, folder) = &*self.place else { return Ok(None) };
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(self.failed(Fault::damaged(format!("it refers to `{name}`, which lies outside it"))));
        }
        let path = folder.join(name);
        match store.of(&path).stat(&path) {
            Ok(Stat::File(stamp)) => {
                Ok(Some(ReaderFile { failure: self.failure.clone(), ..ReaderFile::in_store(store, &path, stamp) }))
            }
            Ok(_) => Ok(None),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(self.failed(unreadable(error))),
        }
    }

    fn failed(&self, fault: Fault) -> io::Error {
        io::Error::other(self.failure.get_or_init(|| fault).clone())
    }

    /// Libraries take a read that failed for damage, or for the file's end. It is the cause of whatever they made of it.
    pub(crate) fn guard<T>(&self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        self.failure.get().cloned().map_or(outcome, Err)
    }
}

impl Read for ReaderFile {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.place.len().saturating_sub(self.position).min(out.len() as u64) as usize;
        self.place.read_at(self.position, &mut out[..len]).map_err(|fault| self.failed(fault))?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for ReaderFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = Stream { file: &*self.place, at: self.position }.seek(to)?;
        Ok(self.position)
    }
}

impl std::fmt::Debug for ReaderFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "ReaderFile({:?})", self.name())
    }
}
