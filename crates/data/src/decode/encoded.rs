//! A file that is not decoded yet.

use crate::array::Fault;
use crate::graph::limits;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub enum Encoded<'a> {
    Bytes(Cow<'a, [u8]>),
    Path(PathBuf),
}

impl<'a> Encoded<'a> {
    pub fn whole(self) -> Result<Cow<'a, [u8]>, Fault> {
        match self {
            Encoded::Bytes(bytes) => Ok(bytes),
            Encoded::Path(path) => read_file(&path).map(Cow::Owned),
        }
    }
}

pub fn unreadable(error: std::io::Error) -> Fault {
    Fault::unreadable(format!("it cannot be read: {error}; restore it, or correct the path"))
}

/// Refuses what is no regular file, because opening a pipe would wait for ever.
pub(super) fn size_and_time(path: &Path) -> Result<(u64, Option<SystemTime>), Fault> {
    let about = path.metadata().map_err(unreadable)?;
    if !about.is_file() {
        return Err(Fault::unreadable("it is no regular file; give the path of one"));
    }
    Ok((about.len(), about.modified().ok()))
}

pub fn read_file(path: &Path) -> Result<Vec<u8>, Fault> {
    limits::IMAGE.admit(&[size_and_time(path)?.0 as usize])?;
    std::fs::read(path).map_err(unreadable)
}
