//! The files under a folder, in sorted order.

use crate::array::Fault;
use crate::decode::foreign::has_zarr_name;
use crate::decode::format::is_picture;
use crate::engine::DataError;
use crate::store::Stores;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// How a run's `manifest.json` begins. Its folder is no part of the dataset around it.
pub const RUN_MARK: &str = "{\n  \"format\": \"augspec run\"";

/// It marks a run's folder before there is a manifest.
pub const RUN_JOURNAL: &str = ".augspec-journal";

/// Folders that hold no data, and are no class.
const LEFT_BY_TOOLS: [&str; 6] =
    ["__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"];

/// What the parts of a dataset are called. Those in one row mean the same.
const SPLITS: [&[&str]; 3] =
    [&["train", "training"], &["val", "valid", "validation", "dev", "eval"], &["test", "testing"]];

pub const BETWEEN_WORDS: [char; 4] = ['_', '-', ' ', '.'];

/// Which part of a dataset a name stands for, as `val` and `train2017` do.
pub fn split_named(name: &str) -> Option<usize> {
    let word = name.trim_end_matches(|character: char| character.is_ascii_digit());
    SPLITS.iter().position(|words| words.iter().any(|other| word.eq_ignore_ascii_case(other)))
}

pub fn mentions_split(name: &str) -> bool {
    name.split(BETWEEN_WORDS).any(|word| split_named(word).is_some())
}

/// Whether the names differ only in the part that they stand for, as `seg_train` and `seg_test` do. The classes
/// `bullet_train` and `test_tube` do not.
pub fn are_two_splits(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.split(BETWEEN_WORDS).collect::<Vec<_>>());
    let mut differing = one.iter().zip(&other).filter(|(a, b)| a != b).map(|(a, b)| split_named(a).zip(split_named(b)));
    one.len() == other.len() && matches!((differing.next(), differing.next()), (Some(Some((a, b))), None) if a != b)
}

/// Two of the names that stand for different parts of a dataset.
pub fn two_splits<'n>(names: impl Iterator<Item = &'n str>) -> Option<[&'n str; 2]> {
    let mut seen = std::collections::HashSet::new();
    let names: Vec<&str> = names.filter(|name| mentions_split(name) && seen.insert(*name)).collect();
    let mut pairs = names.iter().flat_map(|&one| names.iter().map(move |&other| [one, other]));
    pairs.find(|[one, other]| are_two_splits(one, other))
}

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
    /// Others there, which states of format 1 took for classes.
    pub passed_over: Vec<OsString>,
}

/// Takes a folder and the name of a file in it.
type Wanted<'a> = &'a dyn Fn(&Path, &Path) -> bool;

impl Listing {
    /// Puts each folder of frames in place of its pictures. `is_whole_clip` tells the files that stay.
    pub fn gather_frames(&mut self, is_whole_clip: impl Fn(&Path) -> bool) {
        let mut seen = std::collections::HashSet::new();
        self.files.retain_mut(|name| is_whole_clip(name) || (name.pop() && seen.insert(name.clone())));
    }

    /// The sorted names of the folders directly under one, if it can be listed.
    pub fn folders_in(store: &Stores, folder: &Path) -> Vec<String> {
        let folders = store.list(folder).unwrap_or_default().into_iter().filter(|(_, is_folder)| *is_folder);
        let names = folders.map(|(name, _)| name.to_string_lossy().into_owned());
        names.filter(|name| !LEFT_BY_TOOLS.contains(&name.as_str())).collect()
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
            let fault = Fault::of_io(&error, "check the path and `data.source`");
            DataError::at(folder, fault.within("this folder cannot be listed"))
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
        let folders = entries.iter().filter(|(name, is_folder)| *is_folder && !has_zarr_name(name.as_ref()));
        folders.for_each(|(name, _)| store.list_ahead(&folder.join(name)));
        for (name, is_folder) in entries {
            if LEFT_BY_TOOLS.iter().any(|other| name == *other) {
                self.passed_over.extend((ancestors.len() == 1 && name != LEFT_BY_TOOLS[0]).then_some(name));
            } else if is_folder && !has_zarr_name(name.as_ref()) {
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
