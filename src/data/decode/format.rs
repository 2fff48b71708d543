//! The formats of pictures. The content decides, and never the name.

use super::picture::{DecodeRequest, Picture, without_panic};
use super::{jpeg, npy, png, tiff, web};
use crate::array::fault::Fault;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PictureFormat {
    Jpeg,
    Png,
    Tiff,
    WebP,
    Gif,
    Bmp,
}

impl PictureFormat {
    /// Judged by a file's first 16 bytes.
    pub fn of(start: &[u8]) -> Option<PictureFormat> {
        Some(match start {
            [0xFF, 0xD8, 0xFF, ..] => PictureFormat::Jpeg,
            [0x89, b'P', b'N', b'G', ..] => PictureFormat::Png,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => PictureFormat::Tiff,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => PictureFormat::WebP,
            [b'G', b'I', b'F', b'8', ..] => PictureFormat::Gif,
            [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, 12..=124, 0, ..] => PictureFormat::Bmp,
            _ => return None,
        })
    }

    pub fn decode(self, file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
        without_panic(|| match self {
            PictureFormat::Jpeg => jpeg::decode(file, request),
            PictureFormat::Png => png::decode(file, request),
            PictureFormat::Tiff => tiff::decode(file, request),
            PictureFormat::WebP => web::decode_webp(file, request),
            PictureFormat::Gif => web::decode_gif(file, request),
            PictureFormat::Bmp => web::decode_bmp(file, request),
        })
    }
}

/// Whether a file that starts so holds a picture or an array.
pub fn is_known(start: &[u8]) -> bool {
    start.starts_with(npy::MAGIC) || PictureFormat::of(start).is_some()
}
