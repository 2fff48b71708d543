//! A file's bytes, read in parts at their offsets.

use super::encoded::{Encoded, read_file, size_and_time, unreadable};
use crate::array::Fault;
use crate::graph::limits;
use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

/// Up to this size, one read of everything costs less than several of parts.
const SMALL_FILE: u64 = 256 << 10;
const READ_AHEAD: u64 = 64 << 10;

/// Where the bytes are. It holds no open file, because a batch may have thousands of these.
pub enum Store<'a> {
    Memory(Cow<'a, [u8]>),
    Disk { path: PathBuf, stamp: (u64, Option<SystemTime>) },
}

impl<'a> Store<'a> {
    /// A large file stays on disk if its first bytes pass `is_read_in_parts`.
    pub fn new(file: Encoded<'a>, is_read_in_parts: impl Fn(&[u8]) -> bool) -> Result<Store<'a>, Fault> {
        let Encoded::Path(path) = file else { return file.whole().map(Store::Memory) };
        let stamp = size_and_time(&path)?;
        let mut start = [0; 16];
        if stamp.0 > SMALL_FILE {
            File::open(&path).and_then(|mut file| file.read_exact(&mut start)).map_err(unreadable)?;
            if is_read_in_parts(&start) {
                return Ok(Store::Disk { path, stamp });
            }
        }
        Ok(Store::Memory(read_file(&path)?.into()))
    }

    pub fn open(&self) -> Result<Reader<'_>, Fault> {
        match self {
            Store::Memory(bytes) => Ok(Reader::Memory(bytes)),
            Store::Disk { path, stamp } if size_and_time(path)? == *stamp => {
                Ok(Reader::Disk { file: File::open(path).map_err(unreadable)?, len: stamp.0 })
            }
            Store::Disk { .. } => Err(Fault::unreadable("it changed while it was read; leave it alone during a run")),
        }
    }
}

pub enum Reader<'a> {
    Memory(&'a [u8]),
    Disk { file: File, len: u64 },
}

impl Reader<'_> {
    pub fn len(&self) -> u64 {
        match self {
            Reader::Memory(bytes) => bytes.len() as u64,
            Reader::Disk { len, .. } => *len,
        }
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

    /// Only the latest stream may be read from.
    pub fn stream(&self, offset: u64, len: u64) -> Result<Box<dyn BufRead + '_>, Fault> {
        self.check(offset, len)?;
        match self {
            Reader::Memory(bytes) => Ok(Box::new(&bytes[offset as usize..][..len as usize])),
            Reader::Disk { file, .. } => {
                let mut file: &File = file;
                file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
                Ok(Box::new(BufReader::with_capacity(len.min(READ_AHEAD) as usize, file.take(len))))
            }
        }
    }

    pub fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        self.stream(offset, out.len() as u64)?.read_exact(out).map_err(unreadable)
    }

    pub fn read(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>, Fault> {
        self.check(offset, len)?;
        if let Reader::Memory(bytes) = self {
            return Ok(bytes[offset as usize..][..len as usize].into());
        }
        let mut bytes = vec![0; limits::IMAGE.admit(&[len as usize])?];
        self.read_into(offset, &mut bytes)?;
        Ok(bytes.into())
    }
}
