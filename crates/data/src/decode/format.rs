//! The formats of pictures. The content decides, and never the name.

use super::decoder::{Decoder, Frames};
use super::encoded::SIGNATURE;
use super::foreign::Foreign;
use super::foreign::{HOW_TO_GIVE, has_video_name, has_zarr_name, starts_as_dicom};
use super::size::StoredSize;
use super::{floats, jpeg, nifti, npy, png, pnm, tiff, web, webp};
use crate::array::Fault;
use crate::readers::Readers;
use crate::store::Stores;
use crate::store::file::ReadAt;
use crate::store::interface::{Extent, Part};
use crate::store::url::bare;
use std::path::{Path, PathBuf};

static DECODERS: &[Decoder] = &[
    jpeg::JPEG,
    png::PNG,
    tiff::TIFF,
    webp::WEBP,
    web::BMP,
    web::GIF,
    pnm::PNM,
    floats::PFM,
    floats::FLO,
    nifti::NIFTI,
    npy::NPY,
];

/// No decoder takes these. They are listed so that a reader gets them or they are reported, and not lost in silence.
const UNSUPPORTED: &[&str] = &[
    "heic", "heif", "hif", "avif", "jp2", "j2k", "j2c", "jpf", "jpx", "jxl", "jxr", "exr", "tga", "psd", "psb", "xcf",
    "pcx", "qoi", "dds", "sgi", "pam", "dng", "nef", "nrw", "cr2", "cr3", "crw", "arw", "orf", "raf", "rw2", "pef",
    "srw", "dcm", "dicom", "nrrd", "mha", "fits", "czi", "nd2",
];
/// Never opened: a dataset may have one of these beside each image, or reduced copies in `.ovr` and `.msk`.
const COMPANIONS: [&str; 10] = ["txt", "json", "xml", "csv", "md", "yaml", "yml", "ovr", "msk", "db"];

/// Most headers end within the first of these, and one with a thumbnail or a colour profile within the second.
const HEAD_LENGTHS: [u64; 3] = [4 << 10, 128 << 10, u64::MAX];

/// As in "JPEG, PNG or TIFF".
pub fn one_of(names: impl Iterator<Item = String>) -> String {
    let names = names.collect::<Vec<_>>().join(", ");
    names.rsplit_once(", ").map_or(names.clone(), |(others, last)| format!("{others} or {last}"))
}

pub fn format_names() -> String {
    one_of(DECODERS.iter().map(|decoder| decoder.name.into()))
}

/// For a file that starts so.
pub fn recognised(start: &[u8]) -> Option<&'static Decoder> {
    DECODERS.iter().find(|decoder| (decoder.recognises)(start))
}

/// `None` if only opening it as a picture can tell.
pub fn stored_size(file: &dyn ReadAt) -> Option<StoredSize> {
    for len in HEAD_LENGTHS {
        let head = file.read_up_to(0, len).ok()?;
        let is_whole = head.len() as u64 == file.len();
        let found = recognised(&head)?.size?(&head, (!is_whole).then_some(file));
        if found.is_some() || is_whole {
            return found;
        }
    }
    None
}

/// The error for a file that starts as one of a format that is not read.
pub fn known_other(start: &[u8]) -> Option<Fault> {
    Foreign::recognised(start).map(Foreign::unread)
}

/// The error for a file of no known format.
pub fn not_decoded() -> Fault {
    Fault::unsupported(format!(
        "it is no {}; convert or remove it, or give a reader for it {HOW_TO_GIVE}",
        format_names()
    ))
}

pub fn decoder_of(start: &[u8]) -> Result<&'static Decoder, Fault> {
    recognised(start).ok_or_else(|| match start {
        [] => Fault::damaged("it is empty; replace or remove it"),
        _ => known_other(start).unwrap_or_else(not_decoded),
    })
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn named(name: &Path) -> Option<&'static Decoder> {
    let extension = name.extension()?;
    DECODERS.iter().find(|decoder| decoder.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// What opening a file of this name is likely to read.
pub fn first_read(readers: &Readers, file: PathBuf) -> Extent {
    let text = file.to_string_lossy();
    let name = PathBuf::from(&*bare(&text));
    let is_read_in_parts = named(&name).is_some_and(|decoder| decoder.reads_parts)
        || has_video_name(&name)
        || readers.for_name(&name).is_some();
    Extent { part: if is_read_in_parts { Part::Start } else { Part::Whole }, file }
}

pub fn has_picture_name(name: &Path) -> bool {
    named(name).is_some() || has_extension(name, UNSUPPORTED) || nifti::has_compressed_name(name)
}

/// Whether it is the name of a whole clip. Pages count only for an input that asks for them.
pub fn has_clip_name(name: &Path, has_pages: bool) -> bool {
    let frames = named(name).and_then(|decoder| decoder.frames);
    frames.is_some_and(|frames| has_pages || frames == Frames::OnFirstAxis) || nifti::has_compressed_name(name)
}

pub fn starts_as_picture(store: &Stores, path: &Path) -> bool {
    // Any gzip starts as a NIfTI file may, so those go by their names.
    let is_decoded = |start: &[u8]| recognised(start).is_some() && !nifti::recognises(start);
    store.start(path, SIGNATURE).is_ok_and(|start| is_decoded(&start) || starts_as_dicom(&start))
}

pub fn is_picture(store: &Stores, folder: &Path, name: &Path) -> bool {
    if has_extension(name, &["hdr"]) {
        // ENVI describes a raster in a file of that name.
        return !store.starts_with(&folder.join(name), b"ENVI");
    }
    // DICOMDIR is a DICOM file, but only lists the others.
    let is_companion = has_extension(name, &COMPANIONS) || name.as_os_str().eq_ignore_ascii_case("DICOMDIR");
    has_picture_name(name) || has_zarr_name(name) || (!is_companion && starts_as_picture(store, &folder.join(name)))
}

/// What pairs a file with the others of its sample.
pub fn without_extension(readers: &Readers, name: &Path) -> PathBuf {
    let text = name.file_name().unwrap_or_default().to_string_lossy();
    // A DICOM file may be named by its UID, as in `1.2.840.113619.5`.
    if text.split('.').count() > 3 && text.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit()) {
        return name.into();
    }
    let own = readers.for_name(name).map_or(1, |(suffix, _)| suffix.matches('.').count());
    let has_two = text.to_lowercase().ends_with(".ome.zarr") || nifti::has_compressed_name(name);
    let extensions = if has_two { own.max(2) } else { own };
    (0..extensions).fold(name.into(), |name: PathBuf, _| name.with_extension(""))
}
