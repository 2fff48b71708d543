//! A file that is not decoded yet.

use super::reader::Reader;
use crate::array::Fault;
use crate::config::text;
use crate::engine::timing::{Part, Timer};
use crate::graph::limits;
use crate::store::Stores;
use crate::store::file::{ReadAt, unreadable};
use crate::store::interface::{Extent, Stamp};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// This many bytes tell a file's format.
pub const SIGNATURE: usize = 132;
/// Up to this size, one read of everything costs less than several of parts.
const SMALL_FILE: u64 = 256 << 10;
/// So many small files are fetched together.
const AT_ONCE: usize = 512;

pub enum Encoded<'a> {
    Bytes(Cow<'a, [u8]>),
    Path(PathBuf),
}

/// Where a decoder finds a file's bytes. It holds no open file, because a batch may have thousands of these.
pub enum Located<'a> {
    InMemory(Cow<'a, [u8]>),
    InStore { store: Stores, path: PathBuf, stamp: Stamp, start: Vec<u8> },
}

impl Located<'_> {
    /// A large file stays in its store if its first bytes pass `is_read_in_parts`.
    pub fn at(store: &Stores, path: &Path, is_read_in_parts: fn(&[u8]) -> bool) -> Result<Self, Fault> {
        let _timer = Timer::start(Part::Fetch);
        let stamp = store.stamp(path)?;
        if stamp.len > SMALL_FILE {
            let mut start = vec![0; SIGNATURE];
            store.open_as(path, stamp)?.read_at(0, &mut start)?;
            if is_read_in_parts(&start) {
                return Ok(Located::InStore { store: store.clone(), path: path.into(), stamp, start });
            }
        }
        Ok(Located::InMemory(read_stamped(store, path, stamp)?.into()))
    }

    pub fn borrowed(&self) -> Located<'_> {
        match self {
            Located::InMemory(bytes) => Located::InMemory(Cow::Borrowed(bytes)),
            Located::InStore { store, path, stamp, start } => {
                Located::InStore { store: store.clone(), path: path.clone(), stamp: *stamp, start: start.clone() }
            }
        }
    }

    /// All of it, or else its first bytes.
    pub fn at_hand(&self) -> &[u8] {
        match self {
            Located::InMemory(bytes) => bytes,
            Located::InStore { start, .. } => start,
        }
    }

    pub fn open(&self) -> Result<Reader<'_>, Fault> {
        let _timer = Timer::start(Part::Fetch);
        match self {
            Located::InMemory(bytes) => Ok(Reader::Memory(bytes)),
            Located::InStore { store, path, stamp, .. } if store.stamp(path)? == *stamp => {
                store.open_as(path, *stamp).map(Reader::File)
            }
            _ => Err(Fault::unreadable("it changed while it was read; leave it alone during a run")),
        }
    }
}

fn read_stamped(store: &Stores, path: &Path, stamp: Stamp) -> Result<Vec<u8>, Fault> {
    limits::IMAGE.admit(&[stamp.len as usize])?;
    store.of(path).read(path).map_err(unreadable)
}

pub fn read_file(store: &Stores, path: &Path) -> Result<Vec<u8>, Fault> {
    read_stamped(store, path, store.stamp(path)?)
}

/// Remote ones are fetched many at a time.
pub fn read_each(
    store: &Stores,
    mut paths: impl Iterator<Item = PathBuf>,
) -> impl Iterator<Item = Result<Vec<u8>, Fault>> {
    let groups = std::iter::from_fn(move || Some(paths.by_ref().take(AT_ONCE).collect::<Vec<_>>()));
    groups.take_while(|group| !group.is_empty()).flat_map(move |group| {
        let fetched = store.fetch(group.iter().cloned().map(Extent::whole));
        group.into_iter().map(move |path| fetched.as_ref().map_err(Fault::clone).and_then(|_| read_file(store, &path)))
    })
}

pub fn text_of(file: &[u8]) -> Result<String, Fault> {
    text::decode(file).map_err(|problem| Fault::damaged(format!("{problem}; save it as UTF-8")))
}
