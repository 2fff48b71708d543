//! A file's bytes, read in parts at their offsets.

use crate::array::Fault;
use crate::engine::timing::{Part, Timer};
use crate::graph::limits;
use crate::store::Lease;
use crate::store::file::{OpenFile, ReadAt, Stream};
use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

const BUFFER: u64 = 64 << 10;

pub enum Reader<'a> {
    Memory(&'a [u8]),
    File(OpenFile),
}

/// Only for ranges that have been checked.
impl ReadAt for Reader<'_> {
    fn len(&self) -> u64 {
        Reader::len(self)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        match self {
            Reader::Memory(bytes) => out.copy_from_slice(&bytes[offset as usize..][..out.len()]),
            Reader::File(file) => {
                let _timer = Timer::start(Part::Fetch);
                file.read_at(offset, out)?
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub fn len(&self) -> u64 {
        match self {
            Reader::Memory(bytes) => bytes.len() as u64,
            Reader::File(file) => file.len(),
        }
    }

    /// For the reads that follow.
    pub fn fetch(&self, ranges: impl Iterator<Item = Range<u64>>) -> Result<Lease, Fault> {
        let _timer = Timer::start(Part::Fetch);
        if let Reader::File(file) = self { file.fetch(ranges) } else { Ok(Lease::default()) }
    }

    pub fn check(&self, offset: u64, len: u64) -> Result<(), Fault> {
        match offset.saturating_add(len) {
            end if end <= self.len() => Ok(()),
            end => Err(Fault::damaged(format!(
                "it is truncated or damaged: it has {} bytes, but refers to byte {end}; replace or remove it",
                self.len()
            ))),
        }
    }

    pub fn stream(&self, offset: u64, len: u64) -> Result<Box<dyn BufRead + '_>, Fault> {
        self.check(offset, len)?;
        match self {
            Reader::Memory(bytes) => Ok(Box::new(&bytes[offset as usize..][..len as usize])),
            Reader::File(_) => Ok(Box::new(BufReader::with_capacity(
                len.min(BUFFER) as usize,
                Stream { file: self, at: offset }.take(len),
            ))),
        }
    }

    pub fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        self.check(offset, out.len() as u64)?;
        self.read_at(offset, out)
    }

    pub fn read(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>, Fault> {
        self.check(offset, len)?;
        match self {
            Reader::Memory(bytes) => Ok(bytes[offset as usize..][..len as usize].into()),
            Reader::File(_) => Ok(self.read_up_to(offset, limits::IMAGE.admit(&[len as usize])? as u64)?.into()),
        }
    }
}
