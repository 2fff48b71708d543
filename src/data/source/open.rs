//! Which kind of source a path is.

use super::{SampleSource, arrays, files};
use crate::array::fault::Fault;
use crate::engine::error::DataError;
use crate::engine::pipeline::Pipeline;
use std::io::Read;
use std::path::Path;

pub fn open_source(pipeline: &Pipeline, path: &Path) -> Result<Box<dyn SampleSource>, DataError> {
    let unreadable =
        |error| DataError::at(path, Fault::unreadable(format!("{error}; give a folder, an image, a .npy or an .npz")));
    let about = path.metadata().map_err(unreadable)?;
    if about.is_dir() {
        return Ok(Box::new(files::Files::in_folder(pipeline, path)?));
    }
    let mut start = Vec::new();
    if about.is_file() {
        std::fs::File::open(path).and_then(|file| file.take(6).read_to_end(&mut start)).map_err(unreadable)?;
    }
    Ok(match start.starts_with(b"PK") || start == crate::data::decode::npy::MAGIC {
        true => Box::new(arrays::Arrays::open(pipeline, path).map_err(|problem| DataError::at(path, problem))?),
        false => Box::new(files::Files::single(pipeline, path)?),
    })
}

/// The folder that the names of a source's files start from.
pub fn root_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}
