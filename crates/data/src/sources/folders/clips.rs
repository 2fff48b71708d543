//! Which of a folder's files and folders are its clips.

use crate::decode::foreign::{Foreign, has_video_name, has_zarr_name};
use crate::decode::format::{has_clip_name, has_picture_name};
use crate::readers::Readers;
use crate::sources::listing::Listing;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Whether a file of this name has all of a clip's frames. Those of TIFF and DICOM count only with `has_pages`.
pub fn is_whole_clip(readers: &Readers, name: &Path, has_pages: bool) -> bool {
    if has_picture_name(name) {
        let is_read = readers.for_name(name).is_some() || Foreign::named(name).is_some();
        return has_clip_name(name, has_pages) || (has_pages && is_read);
    }
    has_video_name(name) || has_zarr_name(name) || readers.for_name(name).is_some()
}

/// A video may lie beside or among its own frames, and pictures beside videos are their thumbnails. Each clip counts once.
pub fn drop_companions(listing: &mut Listing) {
    if !listing.files.iter().any(|name| has_video_name(name)) {
        return;
    }
    let folder_of = |name: &Path| name.parent().unwrap_or(name).to_path_buf();
    let mut counts = HashMap::<PathBuf, [usize; 2]>::new();
    for name in &listing.files {
        counts.entry(folder_of(name)).or_default()[usize::from(has_video_name(name))] += 1;
    }
    let holds_frames =
        |folder: &Path| counts.get(folder).is_some_and(|&[pictures, videos]| videos <= 1 && pictures > videos);
    listing.files.retain(|name| match has_video_name(name) {
        true => !holds_frames(&folder_of(name)) && !holds_frames(&name.with_extension("")),
        false => holds_frames(&folder_of(name)) || !has_picture_name(name) || has_clip_name(name, false),
    });
}
