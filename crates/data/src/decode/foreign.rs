//! Formats that are known by their names or first bytes, and that only a reader opens.

use crate::array::Fault;
use crate::store::url::bare;
use std::path::Path;

/// The extras of the Python package.
pub const VIDEO: &str = "video";
pub const DICOM: &str = "dicom";
pub const ZARR: &str = "zarr";
pub const PILLOW: &str = "pillow";

/// For a message that asks for a reader.
pub const HOW_TO_GIVE: &str = "(by `readers=` or `--steps FILE.py`)";

pub struct Foreign {
    pub name: &'static str,
    /// A caller's reader for the first also gets the files that start as one, whatever their names.
    pub extensions: &'static [&'static str],
    /// Its files have one of these, at its offset.
    signatures: &'static [(usize, &'static [u8])],
    /// The package's reader for it.
    pub extra: Option<&'static str>,
}

const fn format(
    name: &'static str,
    extensions: &'static [&str],
    signatures: &'static [(usize, &[u8])],
    extra: &'static str,
) -> Foreign {
    Foreign { name, extensions, signatures, extra: Some(extra) }
}

pub static ZARR_STORE: Foreign = format("Zarr", &["zarr"], &[], ZARR);

/// The first that fits counts. DICOM's preamble may be anything, and AVIF and HEIC are kinds of MP4.
static FORMATS: &[Foreign] = &[
    format("DICOM", &["dcm", "dicom"], &[(128, b"DICM")], DICOM),
    format("AVIF", &["avif"], &[(4, b"ftypavi")], PILLOW),
    format("HEIC", &["heic", "hif"], &[(4, b"ftyphe")], PILLOW),
    format("HEIF or AVIF", &["heif"], &[(4, b"ftypmif1"), (4, b"ftypmsf1")], PILLOW),
    format("JPEG 2000", &["jp2", "j2k", "j2c", "jpf", "jpx"], &[(4, b"jP  "), (0, b"\xFF\x4F\xFF\x51")], PILLOW),
    format("JPEG XL", &["jxl"], &[(0, b"\xFF\x0A"), (4, b"JXL ")], PILLOW),
    format("a Photoshop file", &["psd"], &[(0, b"8BPS")], PILLOW),
    format("TGA", &["tga"], &[], PILLOW),
    format("PCX", &["pcx"], &[], PILLOW),
    format("QOI", &["qoi"], &[(0, b"qoif")], PILLOW),
    format("DDS", &["dds"], &[(0, b"DDS ")], PILLOW),
    format("SGI", &["sgi"], &[], PILLOW),
    Foreign { name: "a camera's raw file", extensions: &["cr3"], signatures: &[(4, b"ftypcrx")], extra: None },
    Foreign { name: "HDF5", extensions: &["h5", "hdf5"], signatures: &[(0, b"\x89HDF")], extra: None },
    format("a video", &["mp4", "m4v", "mov", "3gp"], &[(4, b"ftyp"), (4, b"moov"), (4, b"mdat"), (4, b"wide")], VIDEO),
    format("a video", &["mkv", "webm"], &[(0, b"\x1A\x45\xDF\xA3")], VIDEO),
    format("a video", &["avi"], &[(8, b"AVI ")], VIDEO),
    format("a video", &["mpg", "mpeg"], &[(0, b"\0\0\x01\xBA")], VIDEO),
    format("a video", &["ts", "mts", "m2ts"], &[(0, b"\x47\x40")], VIDEO),
    format("a video", &["flv"], &[(0, b"FLV\x01")], VIDEO),
    format("a video", &["ogv"], &[(0, b"OggS")], VIDEO),
    format("a video", &["wmv"], &[(0, b"\x30\x26\xB2\x75")], VIDEO),
];

impl Foreign {
    /// For a file that starts so.
    pub fn recognised(start: &[u8]) -> Option<&'static Foreign> {
        let is_there = |(at, magic): &(usize, &[u8])| start.get(*at..).is_some_and(|rest| rest.starts_with(magic));
        let by_signature = FORMATS.iter().find(|format| format.signatures.iter().any(is_there));
        by_signature.or_else(|| starts_as_dicom(start).then(|| Foreign::named("a.dcm".as_ref()))?)
    }

    pub fn named(name: &Path) -> Option<&'static Foreign> {
        let extension = name.extension()?;
        FORMATS.iter().find(|format| format.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    /// The error where no reader takes it.
    pub fn unread(&self) -> Fault {
        let Foreign { name, extensions, .. } = self;
        let package = self.extra.map(|extra| format!("use the Python package with `pip install 'augspec[{extra}]'`, "));
        Fault::unsupported(format!(
            "it is {name}, which only a reader opens; {}give a reader for `.{}` {HOW_TO_GIVE}, or convert it",
            package.unwrap_or_default(),
            extensions[0]
        ))
    }
}

/// An old DICOM file has no preamble. It starts with an attribute of group 2 or 8, which one with a higher tag follows.
fn starts_as_attributes(start: &[u8], is_big_endian: bool) -> Option<bool> {
    let word = |at: usize| {
        let bytes = *start.get(at..)?.first_chunk()?;
        Some(if is_big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) })
    };
    let tag = |at| word(at).zip(word(at + 2)).filter(|(group, _)| matches!(group, 2 | 8));
    // Its length follows the two letters of its type, or stands in their place.
    let has_type = start.get(4..6)?.iter().all(u8::is_ascii_uppercase);
    let len = if has_type { word(6)? } else { word(4).filter(|_| word(6) == Some(0))? };
    Some(tag(0)? < tag(8 + usize::from(len))?)
}

pub fn starts_as_dicom(start: &[u8]) -> bool {
    start.get(128..132) == Some(b"DICM")
        || [false, true].into_iter().any(|is_big_endian| starts_as_attributes(start, is_big_endian) == Some(true))
}

pub fn has_video_name(name: &Path) -> bool {
    Foreign::named(name).is_some_and(|format| format.extra == Some(VIDEO))
}

/// A folder of this name is one file.
pub fn has_zarr_name(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zarr"))
}

/// Whether it is a Zarr store, or may be an array or a group in one.
pub fn lies_in_zarr(path: &Path) -> bool {
    Path::new(&*bare(&path.to_string_lossy())).ancestors().any(has_zarr_name)
}
