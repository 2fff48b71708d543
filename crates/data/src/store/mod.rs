//! Where data lies. Nothing else lists or opens it.

pub mod file;
pub mod interface;
mod local;
pub mod pattern;

use crate::array::Fault;
use file::{OpenFile, unreadable};
use interface::{Stamp, Stat, Store};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Takes each path to its store. Clones are cheap.
#[derive(Clone)]
pub struct Stores(Arc<[Box<dyn Store>]>);

impl Default for Stores {
    /// Every store. A path belongs to the last that serves it.
    fn default() -> Stores {
        let stores: Vec<Box<dyn Store>> = vec![Box::<local::Local>::default()];
        Stores(stores.into())
    }
}

impl Stores {
    pub fn of(&self, path: &Path) -> &dyn Store {
        self.0.iter().rfind(|store| store.serves(path)).unwrap_or(&self.0[0]).as_ref()
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.of(path).stat(path).is_ok()
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        matches!(self.of(path).stat(path), Ok(Stat::Folder(_)))
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.of(path).stat(path), Ok(Stat::File(_)))
    }

    /// For a dataset's identity: 0 for what is missing.
    pub fn len(&self, path: &Path) -> u64 {
        match self.of(path).stat(path) {
            Ok(Stat::File(Stamp { len, .. }) | Stat::Folder(len)) => len,
            _ => 0,
        }
    }

    /// Refuses what is no regular file.
    pub fn stamp(&self, path: &Path) -> Result<Stamp, Fault> {
        match self.of(path).stat(path).map_err(unreadable)? {
            Stat::File(stamp) => Ok(stamp),
            _ => Err(Fault::unreadable("it is no regular file; give the path of one")),
        }
    }

    /// Sorted, and without hidden names.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let mut entries = self.of(folder).list(folder)?;
        entries.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"."));
        entries.sort_unstable();
        Ok(entries)
    }

    /// Up to `len` bytes, and none of what is no regular file.
    pub fn start(&self, path: &Path, len: usize) -> io::Result<Vec<u8>> {
        let Stat::File(stamp) = self.of(path).stat(path)? else { return Ok(Vec::new()) };
        let mut start = vec![0; stamp.len.min(len as u64) as usize];
        self.of(path).open(path)?.read_ranges(&mut [(0, &mut start)])?;
        Ok(start)
    }

    pub fn starts_with(&self, path: &Path, magic: &[u8]) -> bool {
        self.start(path, magic.len()).is_ok_and(|start| start == magic)
    }

    /// For a file that is kept open, and whose every change must be noticed.
    pub fn open(&self, path: &Path) -> Result<OpenFile, Fault> {
        let stamp = self.stamp(path)?;
        self.of(path).settle(stamp);
        self.open_as(path, stamp)
    }

    /// For a file that is known to have had this stamp.
    pub fn open_as(&self, path: &Path, stamp: Stamp) -> Result<OpenFile, Fault> {
        Ok(OpenFile { handle: self.of(path).open(path).map_err(unreadable)?, stamp })
    }

    /// A hint that the files of a batch will soon be read. It does not wait for them.
    pub fn prefetch(&self, files: &mut dyn Iterator<Item = PathBuf>) {
        if let Some(first) = files.next() {
            self.of(&first).prefetch(&mut [first].into_iter().chain(files));
        }
    }
}
