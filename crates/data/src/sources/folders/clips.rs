//! Which of a folder's files and folders are its clips.

use crate::config::Pages;
use crate::decode::foreign::{DICOM, Foreign, has_video_name, has_zarr_name};
use crate::decode::format::{has_clip_name, has_extension, has_picture_name};
use crate::readers::Readers;
use crate::sources::listing::Listing;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Whether a file of this name has all of a clip's frames, or all of a volume's slices.
pub fn is_whole_clip(readers: &Readers, name: &Path, pages: Option<Pages>, is_volume: bool) -> bool {
    let is_read = readers.for_name(name).is_some();
    let says_frames = pages == Some(Pages::Frames);
    // Most DICOM files are one slice of a series.
    if Foreign::named(name).is_some_and(|format| format.extra == Some(DICOM)) {
        return says_frames;
    }
    // Of the formats that we leave to the user's readers, these hold a volume.
    if is_volume && has_extension(name, &["nrrd", "mha", "fits", "czi", "nd2"]) {
        return true;
    }
    if has_picture_name(name) {
        let has_pages = says_frames || (pages.is_none() && is_volume);
        return has_clip_name(name, has_pages) || (has_pages && is_read);
    }
    has_video_name(name) || has_zarr_name(name) || is_read || says_frames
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
