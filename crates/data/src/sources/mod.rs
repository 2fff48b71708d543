//! Where samples come from: one folder for each kind of source.

pub mod annotations;
mod arrays;
pub mod classes;
mod folders;
mod json;
pub mod listing;
mod names;
pub mod open;
pub mod own;
pub mod pictures;
pub mod sizes;
mod tables;

use crate::decode::index::Index;
use crate::engine::{DataError, Sample};
use crate::settings::Settings;
use crate::store::interface::Extent;
use sha2::Sha256;
use sizes::StoredPicture;
use std::path::{Path, PathBuf};
pub use tables::cell::TableCell;
pub use tables::summarise_members;

/// Samples in a fixed order. Splitting, shuffling, sharding and caching are done for it.
#[allow(clippy::len_without_is_empty, reason = "a source with no samples does not open")]
pub trait SampleSource: Send + Sync {
    fn len(&self) -> usize;
    /// Every sample's name: its picture's path below the folder that all share, or its key in a shard. `None` if there
    /// are none, or they do not tell the pictures apart.
    fn names(&self) -> Option<Vec<Vec<u8>>> {
        None
    }
    /// What the input lists for it, for `by: listing`: a path as it is written, or its number.
    fn key(&self, number: usize) -> Vec<u8> {
        number.to_string().into_bytes()
    }
    /// Its place in the input, with the rows that `missing: skip` leaves out.
    fn row(&self, number: usize) -> usize {
        number
    }
    /// For messages.
    fn place(&self, number: usize) -> String {
        self.name(number).unwrap_or_else(|| format!("row {number}"))
    }
    /// The samples that `missing: skip` keeps, rising, if `len` counts the others too.
    fn complete(&self) -> Result<Option<Vec<usize>>, DataError> {
        Ok(None)
    }
    /// For a source with fetchers of its own: how many samples beyond the batch in hand it wants announced.
    fn rows_ahead(&self) -> usize {
        0
    }
    /// These come next. Unless it `goes_on` from the last call, what was fetched for that may be out of date.
    fn announce(&self, _numbers: &[usize], _goes_on: bool) -> Result<(), DataError> {
        Ok(())
    }
    /// These are about to be read. A source that is quicker with many at once fetches them now.
    fn prepare(&self, _numbers: &[usize]) -> Result<(), DataError> {
        Ok(())
    }
    /// `index` is its position in the split.
    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError>;

    /// The files that these samples are read from.
    fn files(&self, numbers: &[usize]) -> Vec<PathBuf>;
    /// False if `files` is the same for any samples.
    fn has_own_files(&self) -> bool {
        true
    }
    /// The files that hold this sample and no other, to be fetched ahead from cold storage.
    fn own_files(&self, _number: usize) -> Vec<PathBuf> {
        Vec::new()
    }
    /// What reading these samples takes from a remote store.
    fn extents(&self, _numbers: &[usize]) -> Vec<Extent> {
        Vec::new()
    }
    /// A cheap digest of the contents, beyond the files' names and sizes. Saved states of every format depend on it.
    fn probe(&self, _hash: &mut Sha256) {}
    /// A digest of every label, where `probe` may miss a change to one.
    fn probe_labels(&self, _hash: &mut Sha256) {}
    /// The keys without which it gives other samples or labels than to a state of format 1.
    fn restoring_keys(&self) -> Vec<String> {
        Vec::new()
    }
    /// The classes as such a state numbered them, where it did not record them.
    fn unrecorded_classes(&self) -> Option<Vec<String>> {
        None
    }
    /// Its class, without reading its pictures, for `weights: balanced`.
    fn label(&self, _number: usize) -> Option<i64> {
        None
    }
    /// A column's value for each sample. `key` is the one that names it. `None` for a source without columns.
    fn column(&self, _name: &str, _key: &str) -> Option<Result<Vec<TableCell<'static>>, DataError>> {
        None
    }
    /// As `column`, but a source that can do so holds only one cell at a time.
    fn visit_column(&self, name: &str, key: &str, visit: &mut dyn FnMut(TableCell)) -> Option<Result<(), DataError>> {
        Some(self.column(name, key)?.map(|cells| cells.into_iter().for_each(visit)))
    }
    /// Where its first picture lies, if that is one encoded file. Call `prepare` first.
    fn stored_picture(&self, _number: usize) -> Option<StoredPicture<'_>> {
        None
    }
    fn index(&self) -> Option<&Index> {
        None
    }
    /// The numbers at which its shards begin, from 0, for `shuffle buffer`. A shard is best read in order. `None`
    /// if the pictures lie in no shards, and any order is as quick.
    fn shards(&self) -> Option<Vec<usize>> {
        None
    }
    /// Its picture's path, relative to the root, or its key in a tar: for `only` and `source path`.
    fn name(&self, _number: usize) -> Option<String> {
        None
    }
    /// COCO's image id.
    fn id(&self, _number: usize) -> Option<i64> {
        None
    }
    fn classes(&self) -> &[String] {
        &[]
    }
}

/// `None` if the path is not of that kind of source.
type Opened = Result<Option<Box<dyn SampleSource>>, DataError>;

/// The size of the grid on which a sample's draws are made, before its arrays are checked.
pub fn canvas(settings: &Settings, sample: &Sample) -> Option<[usize; 2]> {
    sample.canvas(&settings.inputs)
}

/// For keys of `data` that an input has no use for. Each comes with whether it is set to no effect, and why that is.
fn warn_of_idle_keys(settings: &Settings, input: &Path, keys: &[(&str, bool, &str)]) {
    for (key, _, reason) in keys.iter().filter(|(_, is_idle, _)| *is_idle) {
        settings.notices.post(&format!("idle data.{key}"), || {
            format!("`data.{key}` has no effect on {}: {reason}; remove it, or give a folder", input.display())
        });
    }
}
