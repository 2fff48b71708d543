//! The formats of pictures. The content decides, and never the name.

use super::decoder::{Decoder, Frames};
use super::encoded::SIGNATURE;
use super::size::StoredSize;
use super::{floats, jpeg, nifti, npy, png, pnm, tiff, web};
use crate::array::Fault;
use crate::store::Stores;
use crate::store::file::ReadAt;
use crate::store::interface::{Extent, Part};
use crate::store::url::bare;
use std::path::{Path, PathBuf};

static DECODERS: &[Decoder] = &[
    jpeg::JPEG,
    png::PNG,
    tiff::TIFF,
    web::WEBP,
    web::BMP,
    web::GIF,
    pnm::PNM,
    floats::PFM,
    floats::FLO,
    nifti::NIFTI,
    npy::NPY,
];

/// These are listed so that they are reported, and not lost in silence.
const UNSUPPORTED: &[&str] = &[
    "heic", "heif", "hif", "avif", "jp2", "j2k", "j2c", "jpf", "jpx", "jxl", "jxr", "exr", "tga", "psd", "psb", "xcf",
    "pcx", "qoi", "dds", "sgi", "pam", "dng", "nef", "nrw", "cr2", "cr3", "crw", "arw", "orf", "raf", "rw2", "pef",
    "srw", "dcm", "dicom", "nrrd", "mha", "fits", "czi", "nd2",
];
/// What a file that is not read has at this offset, and what it is.
const KNOWN_OTHERS: [(usize, &[u8], &str); 9] = [
    (128, b"DICM", "DICOM"),
    (4, b"ftypavi", "AVIF"),
    (4, b"ftyphe", "HEIC"),
    (4, b"ftypmif1", "HEIF or AVIF"),
    (4, b"jP  ", "JPEG 2000"),
    (0, b"\xFF\x4F\xFF\x51", "JPEG 2000"),
    (0, b"\xFF\x0A", "JPEG XL"),
    (4, b"JXL ", "JPEG XL"),
    (0, b"8BPS", "a Photoshop file"),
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
    let fits = |(at, magic, _): &&(usize, &[u8], &str)| start.get(*at..).is_some_and(|rest| rest.starts_with(magic));
    let (.., name) = KNOWN_OTHERS.iter().find(fits)?;
    Some(Fault::unsupported(format!(
        "it is {name}, whatever its name says, and that is not read; convert or remove it"
    )))
}

pub fn decoder_of(start: &[u8]) -> Result<&'static Decoder, Fault> {
    recognised(start).ok_or_else(|| match start {
        [] => Fault::damaged("it is empty; replace or remove it"),
        _ => known_other(start)
            .unwrap_or_else(|| Fault::unsupported(format!("it is no {}; convert or remove it", format_names()))),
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
pub fn first_read(file: PathBuf) -> Extent {
    let text = file.to_string_lossy();
    let is_read_in_parts = named(Path::new(&*bare(&text))).is_some_and(|decoder| decoder.reads_parts);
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
    store.start(path, SIGNATURE).is_ok_and(|start| recognised(&start).is_some() && !nifti::recognises(&start))
}

pub fn is_picture(store: &Stores, folder: &Path, name: &Path) -> bool {
    if has_extension(name, &["hdr"]) {
        // ENVI describes a raster in a file of that name.
        return !store.starts_with(&folder.join(name), b"ENVI");
    }
    has_picture_name(name) || (!has_extension(name, &COMPANIONS) && starts_as_picture(store, &folder.join(name)))
}

/// What pairs a file with the others of its sample.
pub fn without_extension(name: &Path) -> PathBuf {
    let shorter = name.with_extension("");
    if nifti::has_compressed_name(name) { shorter.with_extension("") } else { shorter }
}
