//! Readers: other people's code for the formats that are not decoded here.

pub mod array;
pub mod file;

use crate::store::url::bare;
use array::{LazyArray, ReaderError};
use file::ReaderFile;
use std::path::Path;
use std::sync::Arc;

/// Opens the files of one format. Give it to `Builder::reader`.
pub trait Reader: Send + Sync + 'static {
    /// Several threads call this at once. It should read no more than tells the array's shape and dtype.
    fn open(&self, file: ReaderFile) -> Result<Box<dyn LazyArray>, ReaderError>;
}

/// A reader, with the suffix or the extra that it goes by.
pub type Named = (String, Arc<dyn Reader>);

/// Those of a pipeline. Clones are cheap.
#[derive(Clone, Default)]
pub struct Readers {
    /// The caller's, by suffixes in lower case and with their dot.
    own: Arc<Vec<Named>>,
    /// The Python package's, by their extras.
    packaged: Arc<Vec<Named>>,
}

impl Readers {
    /// It takes the place of an earlier one for that suffix.
    pub fn add(&mut self, suffix: &str, reader: Arc<dyn Reader>) {
        let suffix = format!(".{}", suffix.trim_start_matches('.').to_lowercase());
        let own = Arc::make_mut(&mut self.own);
        own.retain(|(other, _)| *other != suffix);
        own.push((suffix, reader));
    }

    pub fn add_packaged(&mut self, extra: &str, reader: Arc<dyn Reader>) {
        Arc::make_mut(&mut self.packaged).push((extra.to_string(), reader));
    }

    pub fn own(&self) -> &[Named] {
        &self.own
    }

    /// The caller's reader with the longest suffix that this name ends in.
    pub fn for_name(&self, name: &Path) -> Option<&Named> {
        let name = (!self.own.is_empty()).then(|| bare(&name.to_string_lossy()).to_lowercase())?;
        self.own.iter().filter(|(suffix, _)| name.ends_with(suffix)).max_by_key(|(suffix, _)| suffix.len())
    }

    pub fn packaged(&self, extra: &str) -> Option<&Arc<dyn Reader>> {
        self.packaged.iter().find_map(|(its, reader)| (its == extra).then_some(reader))
    }
}
