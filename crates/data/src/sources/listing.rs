//! The files under a folder, in sorted order.

use crate::array::Fault;
use crate::decode::format::is_picture;
use crate::engine::DataError;
use crate::store::Stores;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// How a run's `manifest.json` begins. Its folder is no part of the dataset around it.
pub const RUN_MARK: &str = "{\n  \"format\": \"augspec run\"";

/// It marks a run's folder before there is a manifest.
pub const RUN_JOURNAL: &str = ".augspec-journal";

/// The same bytes on every platform.
pub fn portable_name(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.map(|&byte| if byte == std::path::MAIN_SEPARATOR as u8 { b'/' } else { byte }).collect()
}

#[derive(Default)]
pub struct Listing {
    /// Relative to the listed folder.
    pub files: Vec<PathBuf>,
    /// The folders directly under it.
    pub folders: Vec<OsString>,
}

/// Takes a folder and the name of a file in it.
type Wanted<'a> = &'a dyn Fn(&Path, &Path) -> bool;

impl Listing {
    /// Puts each folder of frames in place of its pictures. `is_whole_clip` tells the files that stay.
    pub fn gather_frames(&mut self, is_whole_clip: impl Fn(&Path) -> bool) {
        let mut seen = std::collections::HashSet::new();
        self.files.retain_mut(|name| is_whole_clip(name) || (name.pop() && seen.insert(name.clone())));
    }

    pub fn pictures(store: &Stores, folder: &Path) -> Result<Listing, DataError> {
        Listing::of(store, folder, &|folder, name| is_picture(store, folder, name))
    }

    pub fn of(store: &Stores, folder: &Path, wanted: Wanted) -> Result<Listing, DataError> {
        let mut listing = Listing::default();
        listing.walk(store, folder, Path::new(""), wanted, &mut Vec::new())?;
        Ok(listing)
    }

    /// Returns whether it met a run's folder.
    fn walk(
        &mut self,
        store: &Stores,
        folder: &Path,
        relative: &Path,
        wanted: Wanted,
        ancestors: &mut Vec<PathBuf>,
    ) -> Result<bool, DataError> {
        let unreadable = |error| {
            let message = format!("this folder cannot be listed: {error}; check the path and `data.source`");
            DataError::at(folder, Fault::unreadable(message))
        };
        let real = store.of(folder).canonical(folder).map_err(unreadable)?;
        let has_manifest = || store.starts_with(&folder.join("manifest.json"), RUN_MARK.as_bytes());
        if !ancestors.is_empty() && (has_manifest() || store.exists(&folder.join(RUN_JOURNAL))) {
            return Ok(true);
        }
        // A link back to an ancestor would only repeat files.
        if ancestors.iter().any(|ancestor| ancestor.starts_with(&real)) {
            return Ok(false);
        }
        ancestors.push(real);
        let files_before = self.files.len();
        let mut has_runs = false;
        let entries = store.list(folder).map_err(unreadable)?;
        for (name, is_folder) in entries.into_iter().filter(|(name, _)| name != "__MACOSX") {
            if is_folder {
                has_runs |= self.walk(store, &folder.join(&name), &relative.join(&name), wanted, ancestors)?;
            } else if wanted(folder, name.as_ref()) {
                self.files.push(relative.join(name));
            }
        }
        ancestors.pop();
        // An empty folder is a class without samples, but one that was made to hold runs is none.
        if ancestors.len() == 1 && !(has_runs && self.files.len() == files_before) {
            self.folders.push(relative.into());
        }
        Ok(has_runs)
    }
}
