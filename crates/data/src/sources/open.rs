//! Which kind of source a path is.

use super::folders::Files;
use super::tables::formats::{FEW_PICTURES, TableFiles};
use super::tables::source::{self as tables, Tables};
use super::{Opened, SampleSource, arrays};
use crate::array::Fault;
use crate::array::secrets::scheme_of;
use crate::decode::foreign::lies_in_zarr;
use crate::decode::format::has_extension;
use crate::engine::DataError;
use crate::settings::Settings;
use crate::store::url::is_web;
use std::path::Path;

/// They are asked in this order. What none takes is one picture.
const SOURCES: &[fn(&Settings, &Path) -> Opened] = &[tables::open, open_folder, arrays::open];

/// Shards are looked for second, so that a large folder of pictures is listed only once.
fn open_folder(settings: &Settings, path: &Path) -> Opened {
    if !settings.store.is_folder(path) || lies_in_zarr(path) {
        return Ok(None);
    }
    let mut sources = settings.data.source.values().map(|source| source.options());
    let is_for_folders = sources.any(|source| source.format.is_some() || source.suffix.is_some());
    let files = match Files::in_folder(settings, path) {
        Ok(files) if files.len() > FEW_PICTURES => return Ok(Some(Box::new(files))),
        // A table that lies beside annotated folders is none of the samples.
        files if is_for_folders => return Ok(Some(Box::new(files?))),
        files => files,
    };
    let shards = TableFiles::in_folder(settings, path);
    let shards = shards.map(|shards| Tables::open(settings, path, shards?));
    Ok(Some(match (files, shards) {
        // An archive of the pictures, or a table about them, has no more samples than they are.
        (Ok(files), Some(Ok(shards))) if shards.len() <= files.len() => Box::new(files),
        (Ok(files), Some(Err(_))) if files.len() > 1 => Box::new(files),
        (_, Some(shards)) => Box::new(shards?),
        (files, None) => Box::new(files?),
    }))
}

pub fn open_source(settings: &Settings, path: &Path) -> Result<Box<dyn SampleSource>, DataError> {
    // A reader of the caller's comes before the formats that hold many samples.
    let is_read = settings.readers.for_name(path).is_some() && settings.store.is_file(path);
    SOURCES.iter().filter(|_| !is_read).find_map(|open| open(settings, path).transpose()).unwrap_or_else(|| {
        let fix = "give a folder, an image, a .npy, an .npz, a table, a .tar or a pattern";
        if has_extension(path, &["yaml", "yml"]) {
            let fix = "give the dataset's folder as the input, and this file as `data.classes` if it is YOLO's";
            return Err(DataError::at(path, Fault::mismatch(format!("it holds no samples; {fix}"))));
        }
        let is_on_the_web = path.to_str().and_then(scheme_of).is_some_and(is_web);
        let fix =
            if is_on_the_web { "a web server lists no folders; give a table, a file or numbered shards" } else { fix };
        settings.store.start(path, 1).map_err(|error| DataError::at(path, Fault::of_io(&error, fix)))?;
        Ok(Box::new(Files::single(settings, path)?))
    })
}
