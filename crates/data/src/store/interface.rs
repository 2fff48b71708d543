//! What a place that holds data has to do. Links are followed throughout.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// It differs once the file has changed.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub len: u64,
    pub version: u128,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stat {
    File(Stamp),
    /// With the size of its list of names, if it has one. Saved states depend on that.
    Folder(u64),
    /// A pipe or a device, which is never opened, since that could wait for ever.
    Other,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    /// What it takes to learn which other parts are needed.
    Start,
    Range(Range<u64>),
}

/// Bytes that will be read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Extent {
    pub file: PathBuf,
    pub part: Part,
}

impl Extent {
    pub fn whole(file: PathBuf) -> Extent {
        Extent { file, part: Part::Whole }
    }

    pub fn range(file: &Path, range: Range<u64>) -> Extent {
        Extent { file: file.into(), part: Part::Range(range) }
    }
}

/// Any thread or forked process may call it, so it must never wait on a lock that a fork has copied.
pub trait FileSystem: Send + Sync {
    fn stat(&self, path: &Path) -> io::Result<Stat>;
    /// The names in a folder, in any order, each with whether it is a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, bool)>>;
    fn read(&self, file: &Path) -> io::Result<Vec<u8>>;
    fn open(&self, file: &Path) -> io::Result<Box<dyn Handle>>;
    /// The one name of a place that links give several.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }
    /// Returns once a change to a file with this stamp would give it another.
    fn settle(&self, _stamp: Stamp) {}
    /// A hint that these will soon be read. It does not wait for them.
    fn prefetch(&self, _files: &mut dyn Iterator<Item = PathBuf>) {}
}

/// A store's hold on one file.
pub trait Handle: Send + Sync {
    /// Fills each buffer from its offset. They come together so that nearby ones can be fetched as one.
    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()>;
    /// The file's, as of the latest read or later.
    fn stamp(&self) -> io::Result<Stamp>;
}
