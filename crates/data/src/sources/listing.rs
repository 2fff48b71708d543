//! The files under a folder, in sorted order.

use crate::array::Fault;
use crate::decode;
use crate::engine::DataError;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How a run's `manifest.json` begins. Its folder is no part of the dataset around it.
pub const RUN_MARK: &str = "{\n  \"format\": \"augspec run\"";

/// It marks a run's folder before there is a manifest.
pub const RUN_JOURNAL: &str = ".augspec-journal";

/// Some of these cannot be decoded. They are listed so that they are reported, and not lost in silence.
const PICTURES: [&str; 23] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "webp", "bmp", "gif", "npy", "heic", "heif", "avif", "jp2",
    "jxl", "ppm", "pgm", "exr", "dng", "dcm", "flo", "pfm",
];
/// Never opened: a dataset may have one of these beside each image, or reduced copies in `.ovr` and `.msk`.
const COMPANIONS: [&str; 10] = ["txt", "json", "xml", "csv", "md", "yaml", "yml", "ovr", "msk", "db"];

pub fn starts_as(path: &Path, len: usize, test: impl Fn(&[u8]) -> bool) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && std::fs::File::open(path).and_then(|file| file.take(len as u64).read_to_end(&mut start)).is_ok()
        && test(&start)
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub fn has_picture_name(name: &Path) -> bool {
    has_extension(name, &PICTURES)
}

pub fn is_picture(folder: &Path, name: &Path) -> bool {
    has_extension(name, &PICTURES)
        || (!has_extension(name, &COMPANIONS) && starts_as(&folder.join(name), 16, decode::format::is_known))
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
}

/// Takes a folder and the name of a file in it.
pub type Wanted<'a> = &'a dyn Fn(&Path, &Path) -> bool;

fn entries(folder: &Path) -> std::io::Result<Vec<(OsString, bool)>> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        let kind = entry.file_type()?;
        if !name.as_encoded_bytes().starts_with(b".") && name != "__MACOSX" {
            found.push((name, kind.is_dir() || (kind.is_symlink() && entry.path().is_dir())));
        }
    }
    found.sort_unstable();
    Ok(found)
}

impl Listing {
    /// Puts each folder of frames in place of its pictures. `is_whole_clip` tells the files that stay.
    pub fn gather_frames(&mut self, is_whole_clip: impl Fn(&Path) -> bool) {
        let mut seen = std::collections::HashSet::new();
        self.files.retain_mut(|name| is_whole_clip(name) || (name.pop() && seen.insert(name.clone())));
    }

    pub fn of(folder: &Path, wanted: Wanted) -> Result<Listing, DataError> {
        let mut listing = Listing::default();
        listing.walk(folder, Path::new(""), wanted, &mut Vec::new())?;
        Ok(listing)
    }

    /// Returns whether it met a run's folder.
    fn walk(
        &mut self,
        folder: &Path,
        relative: &Path,
        wanted: Wanted,
        ancestors: &mut Vec<PathBuf>,
    ) -> Result<bool, DataError> {
        let unreadable = |error| {
            DataError::at(
                folder,
                Fault::unreadable(format!("this folder cannot be listed: {error}; check the path and `data.source`")),
            )
        };
        let real = folder.canonicalize().map_err(unreadable)?;
        let has_manifest =
            || starts_as(&folder.join("manifest.json"), RUN_MARK.len(), |start| start == RUN_MARK.as_bytes());
        if !ancestors.is_empty() && (has_manifest() || folder.join(RUN_JOURNAL).exists()) {
            return Ok(true);
        }
        // A link back to an ancestor would only repeat files.
        if ancestors.iter().any(|ancestor| ancestor.starts_with(&real)) {
            return Ok(false);
        }
        ancestors.push(real);
        let files_before = self.files.len();
        let mut has_runs = false;
        for (name, is_folder) in entries(folder).map_err(unreadable)? {
            if is_folder {
                has_runs |= self.walk(&folder.join(&name), &relative.join(&name), wanted, ancestors)?;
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

/// Numbers count by their values, so `2.png` comes before `10.png`.
fn natural_order(name: &Path) -> Vec<(usize, Vec<u8>)> {
    let parts = name.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |part: &[u8]| {
        let digits = &part[part.iter().take_while(|&&digit| digit == b'0').count()..];
        if part[0].is_ascii_digit() { (digits.len(), digits.to_vec()) } else { (usize::MAX, part.to_vec()) }
    };
    parts.map(key).collect()
}

/// The names of a folder's pictures, in order.
pub fn frames_in(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let entries = std::fs::read_dir(folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(decode::encoded::unreadable)?;
    let is_frame = |name: &PathBuf| !name.as_os_str().as_encoded_bytes().starts_with(b".") && is_picture(folder, name);
    let mut names: Vec<PathBuf> = entries.iter().map(|entry| entry.file_name().into()).filter(is_frame).collect();
    names.sort_by_cached_key(|name| (natural_order(name), name.clone()));
    Ok(names)
}
