//! The tags that say where the samples are and what they mean, under the specification's names.

use crate::array::Fault;
use crate::decode::directory::{Directory, Tag};
use std::fmt::Display;

pub const NEW_SUBFILE_TYPE: Tag = Tag(254, "NewSubfileType");
pub const SUBFILE_TYPE: Tag = Tag(255, "SubfileType");
pub const IMAGE_WIDTH: Tag = Tag(256, "ImageWidth");
pub const IMAGE_LENGTH: Tag = Tag(257, "ImageLength");
pub const BITS_PER_SAMPLE: Tag = Tag(258, "BitsPerSample");
pub const COMPRESSION: Tag = Tag(259, "Compression");
pub const PHOTOMETRIC: Tag = Tag(262, "PhotometricInterpretation");
pub const FILL_ORDER: Tag = Tag(266, "FillOrder");
pub const IMAGE_DESCRIPTION: Tag = Tag(270, "ImageDescription");
pub const X_RESOLUTION: Tag = Tag(282, "XResolution");
pub const Y_RESOLUTION: Tag = Tag(283, "YResolution");
pub const STRIP_OFFSETS: Tag = Tag(273, "StripOffsets");
pub const SAMPLES_PER_PIXEL: Tag = Tag(277, "SamplesPerPixel");
pub const ROWS_PER_STRIP: Tag = Tag(278, "RowsPerStrip");
pub const STRIP_BYTE_COUNTS: Tag = Tag(279, "StripByteCounts");
pub const PLANAR_CONFIGURATION: Tag = Tag(284, "PlanarConfiguration");
pub const T4_OPTIONS: Tag = Tag(292, "T4Options");
pub const PAGE_NUMBER: Tag = Tag(297, "PageNumber");
pub const PREDICTOR: Tag = Tag(317, "Predictor");
pub const COLOR_MAP: Tag = Tag(320, "ColorMap");
pub const TILE_WIDTH: Tag = Tag(322, "TileWidth");
pub const TILE_LENGTH: Tag = Tag(323, "TileLength");
pub const TILE_OFFSETS: Tag = Tag(324, "TileOffsets");
pub const TILE_BYTE_COUNTS: Tag = Tag(325, "TileByteCounts");
pub const SUB_DIRECTORIES: Tag = Tag(330, "SubIFDs");
pub const INK_SET: Tag = Tag(332, "InkSet");
pub const EXTRA_SAMPLES: Tag = Tag(338, "ExtraSamples");
pub const SAMPLE_FORMAT: Tag = Tag(339, "SampleFormat");
pub const JPEG_TABLES: Tag = Tag(347, "JPEGTables");
pub const YCBCR_COEFFICIENTS: Tag = Tag(529, "YCbCrCoefficients");
pub const YCBCR_SUBSAMPLING: Tag = Tag(530, "YCbCrSubSampling");
pub const REFERENCE_BLACK_WHITE: Tag = Tag(532, "ReferenceBlackWhite");
pub const IMAGE_DEPTH: Tag = Tag(32997, "ImageDepth");
pub const PIXEL_SCALE: Tag = Tag(33550, "ModelPixelScale");
pub const TIE_POINT: Tag = Tag(33922, "ModelTiepoint");
pub const TRANSFORMATION: Tag = Tag(34264, "ModelTransformation");
pub const GEO_KEYS: Tag = Tag(34735, "GeoKeyDirectory");
pub const GDAL_NODATA: Tag = Tag(42113, "GDAL_NODATA");

// The values of PhotometricInterpretation.
pub const MIN_IS_WHITE: u64 = 0;
pub const MIN_IS_BLACK: u64 = 1;
pub const RGB: u64 = 2;
pub const PALETTE: u64 = 3;
pub const TRANSPARENCY_MASK: u64 = 4;
pub const INKS: u64 = 5;
pub const YCBCR: u64 = 6;

/// The file may be valid, but this value of this tag is not read.
pub fn unsupported(tag: Tag, value: impl Display, fix: &str) -> Fault {
    Fault::unsupported(format!("a TIFF whose {} is {value} is not read; {fix}", tag.1))
}

pub fn broken(cause: impl Display) -> Fault {
    Fault::damaged(format!("this TIFF is truncated or damaged ({cause}); replace or remove it"))
}

/// A size or a count, which is never 0.
pub fn positive(directory: &Directory, tag: Tag, default: Option<u64>) -> Result<usize, Fault> {
    match directory.number(tag)?.or(default) {
        Some(number @ 1..=0xFFFF_FFFF) => Ok(number as usize),
        Some(number) => Err(broken(format_args!("its {} is {number}", tag.1))),
        None => Err(broken(format_args!("it has no {}", tag.1))),
    }
}

/// GDAL's value for missing pixels, as text. Empty if there is none.
pub fn nodata(directory: &Directory) -> Result<String, Fault> {
    Ok(String::from_utf8_lossy(&directory.bytes(GDAL_NODATA)?).trim_matches(['\0', ' ']).replace(',', "."))
}
