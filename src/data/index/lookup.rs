//! The index as a loader uses it: whatever is wrong with it costs speed and one warning.

use super::file::{ContentHash, Index, content_hash, place};
use crate::array::fault::Fault;
use crate::engine::pipeline::Pipeline;
use std::path::Path;

fn warn(pipeline: &Pipeline, path: &Path, fault: Fault) {
    let fix = "results are the same, but come more slowly until you run `augspec index` again";
    let message = || format!("the index {} is passed over: {fault}; {fix}", path.display());
    pipeline.notices().post(&format!("index {}", path.display()), message);
}

impl Index {
    pub fn find(pipeline: &Pipeline, input: &Path) -> Option<Index> {
        let chosen = pipeline.config().data.index.as_deref().map(Path::new);
        let path = Some(place(input, chosen)).filter(|path| chosen.is_some() || path.exists())?;
        Index::open(&path).map_err(|fault| warn(pipeline, &path, fault)).ok()
    }

    /// Those of a tar.
    pub fn members(&self, pipeline: &Pipeline, hash: ContentHash) -> Option<Vec<u8>> {
        self.table(hash).map_err(|fault| warn(pipeline, &self.path, fault)).ok()?
    }

    pub fn entry_points(&self, pipeline: &Pipeline, file: &[u8]) -> Option<Vec<u8>> {
        let table = self.table(content_hash(file)?).map_err(|fault| warn(pipeline, &self.path, fault));
        table.ok()?.filter(|table| !table.is_empty())
    }
}
