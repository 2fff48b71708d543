//! A file that is read at offsets, by any thread or forked process, and must not change meanwhile.

use super::interface::{Extent, Handle, Stamp};
use super::remote::{Lease, Remote};
use crate::array::Fault;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{Deref, Range};
use std::path::PathBuf;

pub fn unreadable(error: io::Error) -> Fault {
    Fault::of_io(&error, "restore it, or correct the path").within("it cannot be read")
}

#[allow(clippy::len_without_is_empty, reason = "readers compare the length with what they need")]
pub trait ReadAt {
    /// When it was opened.
    fn len(&self) -> u64;
    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault>;

    /// As much of the range as there is.
    fn read_up_to(&self, offset: u64, len: u64) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; len.min(self.len().saturating_sub(offset)) as usize];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }
}

/// What it gives can be trusted only once it has passed through `unchanged`.
pub struct OpenFile {
    pub(super) handle: Box<dyn Handle>,
    /// What it must stay equal to.
    pub stamp: Stamp,
    pub(super) remote: Option<(Remote, PathBuf)>,
}

impl OpenFile {
    /// If the file is remote, fetches these ranges all at once, for the reads that follow.
    pub fn fetch(&self, ranges: impl Iterator<Item = Range<u64>>) -> Result<Lease, Fault> {
        let Some((remote, path)) = &self.remote else { return Ok(Lease::default()) };
        let lease = remote.fetch(vec![ranges.map(|range| Extent::range(path, range)).collect()], true).remove(0);
        lease.wait().map(|()| lease)
    }

    pub fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<(), Fault> {
        self.handle.read_ranges(ranges).map_err(unreadable)
    }

    /// A change to the file is the cause of whatever else went wrong.
    pub fn unchanged<T>(&self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        let now = self.handle.stamp().map_err(unreadable)?;
        if now == self.stamp {
            return outcome;
        }
        let how = if now.len < self.stamp.len { " and cut short" } else { "" };
        Err(Fault::changed(format!(
            "the file was changed{how} while it was being read; open it again, and save new data under another name"
        )))
    }
}

impl ReadAt for OpenFile {
    fn len(&self) -> u64 {
        self.stamp.len
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        self.read_ranges(&mut [(offset, out)])
    }
}

/// For libraries that read in order. Its errors hold a `Fault`.
pub struct Stream<F> {
    pub file: F,
    pub at: u64,
}

impl<F: Deref<Target: ReadAt>> Read for Stream<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.file.len().saturating_sub(self.at).min(out.len() as u64) as usize;
        self.file.read_at(self.at, &mut out[..len]).map_err(io::Error::other)?;
        self.at += len as u64;
        Ok(len)
    }
}

impl<F: Deref<Target: ReadAt>> Seek for Stream<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
            SeekFrom::End(by) => self.file.len().checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
