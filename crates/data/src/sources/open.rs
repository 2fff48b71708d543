//! Which kind of source a path is.

use super::folders::Files;
use super::tables::formats::TableFiles;
use super::tables::source::{self as tables, Tables};
use super::{Opened, SampleSource, arrays};
use crate::array::Fault;
use crate::engine::DataError;
use crate::settings::Settings;
use std::path::Path;

/// They are asked in this order. What none takes is one picture.
const SOURCES: &[fn(&Settings, &Path) -> Opened] = &[tables::open, open_folder, arrays::open];

/// Shards are looked for second, so that a folder of pictures is listed only once.
fn open_folder(settings: &Settings, path: &Path) -> Opened {
    if !settings.store.is_folder(path) {
        return Ok(None);
    }
    let shards = |error| Tables::open(settings, path, TableFiles::in_folder(&settings.store, path).ok_or(error)?);
    Ok(Some(match Files::in_folder(settings, path) {
        Ok(files) => Box::new(files),
        Err(error) => Box::new(shards(error)?),
    }))
}

pub fn open_source(settings: &Settings, path: &Path) -> Result<Box<dyn SampleSource>, DataError> {
    SOURCES.iter().find_map(|open| open(settings, path).transpose()).unwrap_or_else(|| {
        let fix = "give a folder, an image, a .npy, an .npz, a table, a .tar or a pattern";
        settings
            .store
            .start(path, 1)
            .map_err(|error| DataError::at(path, Fault::unreadable(format!("{error}; {fix}"))))?;
        Ok(Box::new(Files::single(settings, path)?))
    })
}
