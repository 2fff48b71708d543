//! A file that is not decoded yet.

use crate::array::fault::Fault;
use crate::graph::limits;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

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

pub fn read_file(path: &Path) -> Result<Vec<u8>, Fault> {
    let unreadable = |error| Fault::unreadable(format!("it cannot be read: {error}; restore it, or correct the path"));
    let about = path.metadata().map_err(unreadable)?;
    if !about.is_file() {
        return Err(Fault::unreadable("it is no regular file; give the path of one"));
    }
    limits::IMAGE.admit(&[about.len() as usize])?;
    std::fs::read(path).map_err(unreadable)
}
