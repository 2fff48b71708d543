//! Which kind of source a path is.

use super::rows::formats::TableFiles;
use super::rows::pattern::start_of;
use super::rows::source::Rows;
use super::{SampleSource, arrays, files};
use crate::array::Fault;
use crate::engine::DataError;
use crate::settings::Settings;
use std::io::Read;
use std::path::Path;

pub fn open_source(settings: &Settings, path: &Path) -> Result<Box<dyn SampleSource>, DataError> {
    let rows = |tables| Ok(Box::new(Rows::open(settings, path, tables)?) as Box<dyn SampleSource>);
    if let Some(tables) = TableFiles::named(path)? {
        return rows(tables);
    }
    let fix = "give a folder, an image, a .npy, an .npz, a table, a .tar or a pattern";
    let unreadable = |error| DataError::at(path, Fault::unreadable(format!("{error}; {fix}")));
    let about = path.metadata().map_err(unreadable)?;
    if about.is_dir() {
        // Shards are looked for second, so that a folder of pictures is listed only once.
        return match files::Files::in_folder(settings, path) {
            Ok(files) => Ok(Box::new(files)),
            Err(error) => TableFiles::in_folder(path).map_or(Err(error), rows),
        };
    }
    let mut start = Vec::new();
    if about.is_file() {
        std::fs::File::open(path).and_then(|file| file.take(6).read_to_end(&mut start)).map_err(unreadable)?;
    }
    Ok(match start.starts_with(b"PK") || start == crate::decode::npy::MAGIC {
        true => Box::new(arrays::Arrays::open(settings, path).map_err(|problem| DataError::at(path, problem))?),
        false => Box::new(files::Files::single(settings, path)?),
    })
}

/// The folder that the names of a source's files start from.
pub fn root_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { start_of(path) }
}
