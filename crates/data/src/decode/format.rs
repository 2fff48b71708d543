//! The formats of pictures. The content decides, and never the name.

use super::npy;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PictureFormat {
    Jpeg,
    Png,
    Tiff,
    WebP,
    Gif,
    Bmp,
    Pnm,
    Pfm,
    Flo,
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
            [b'P', b'I', b'E', b'H', ..] => PictureFormat::Flo,
            [b'P', b'F' | b'f', b'\n' | b'\r' | b' ', ..] => PictureFormat::Pfm,
            [b'P', b'1'..=b'6', rest @ ..]
                if matches!(rest.trim_ascii_start(), [b'#' | b'0'..=b'9', ..]) && !rest[0].is_ascii_digit() =>
            {
                PictureFormat::Pnm
            }
            _ => return None,
        })
    }
}

/// Whether a file that starts so holds a picture or an array.
pub fn is_known(start: &[u8]) -> bool {
    start.starts_with(npy::MAGIC) || PictureFormat::of(start).is_some()
}
