//! Where samples come from: one file for each kind of source.

mod array_file;
pub mod arrays;
pub mod files;
mod idle_keys;
mod labelled;
pub mod listing;

mod pairing;
pub mod scenes;

use crate::engine::batch::Sample;
use crate::engine::error::DataError;
use sha2::Sha256;
use std::path::PathBuf;

/// Samples in a fixed order. Splitting, shuffling, sharding and caching are done for it.
pub trait SampleSource: Send + Sync {
    fn len(&self) -> usize;
    /// What the split orders it by: its relative path, or its number.
    fn key(&self, number: usize) -> Vec<u8> {
        number.to_string().into_bytes()
    }
    /// `index` is its position in the split.
    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError>;

    /// The files that these samples are read from.
    fn files(&self, numbers: &[usize]) -> Vec<PathBuf>;
    /// Cheap evidence of the contents, beyond the files' names and sizes.
    fn probe(&self, _hash: &mut Sha256) {}
    fn classes(&self) -> &[String] {
        &[]
    }
}
