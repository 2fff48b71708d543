//! WebP. An animation gives its first frame.

use super::decoder::{Decoder, Destination};
#[cfg(feature = "libwebp")]
use super::lossy_webp::open as open_lossy;
use super::partial;
use super::picture::{Colours, DecodeRequest, Picture, damaged};
use super::{orientation, riff, size, web};
use crate::array::{Fault, TensorView};
use image::codecs::webp::WebPDecoder;
use std::io::Cursor;

pub const WEBP: Decoder = Decoder {
    open: Some(|file, to| open_lazily(file.at_hand(), to)),
    size: Some(size::of_webp),
    ..Decoder::new("WebP", &["webp"], is_webp, open_whole)
};

fn is_webp(start: &[u8]) -> bool {
    start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP")
}

#[cfg(not(feature = "libwebp"))]
fn open_lossy(_: &[u8]) -> Option<Box<dyn partial::PartialDecoder>> {
    None
}

fn is_truncated(file: &[u8]) -> bool {
    file[4..].first_chunk().is_some_and(|&len| u32::from_le_bytes(len) as usize > file.len() - 8)
}

fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    if is_truncated(file) {
        return Err(damaged("WebP", "it is shorter than its header says"));
    }
    let orientation = orientation::of_webp(file);
    if let Some(lossy) = open_lossy(file) {
        return lossy.decode_whole(orientation, request);
    }
    let decoder = WebPDecoder::new(Cursor::new(file)).map_err(|error| damaged("WebP", error))?;
    Ok(Picture { orientation, ..web::read("WebP", decoder, Colours::Rgb, request)? })
}

fn open_whole(file: &[u8], to: &Destination) -> Result<TensorView<'static>, Fault> {
    if riff::chunks(file).any(|(name, _)| name == b"VP8 ") {
        to.admit_lossy()?;
    }
    to.picture(file, decode)
}

fn open_lazily(file: &[u8], to: &Destination) -> Result<TensorView<'static>, Fault> {
    let lossy = (partial::suits(to) && !is_truncated(file)).then(|| open_lossy(file)).flatten();
    match lossy.filter(|lossy| partial::pays(&**lossy, to)) {
        Some(lossy) => partial::deferred(lossy, orientation::of_webp(file), to),
        None => open_whole(file, to),
    }
}
