//! JPEG. Baseline files are decoded here, whole or in part, to the bytes that the library gives for all others.

mod baseline;
mod entries;
mod entropy;
mod header;
mod huffman;
mod planes;
mod progressive;
mod scan;
mod segments;
#[cfg(test)]
mod tests;

use super::decoder::{Decoder, Destination};
use super::encoded::Located;
use super::index::content_hash;
use super::orientation;
use super::picture::{Colours, DecodeRequest, Picture, Purpose, damaged};
use super::size::StoredSize;
use super::upright;
use crate::array::{DType, Deferred, Fault, Pool, Region, TensorView};
use crate::kernels::simd::Isa;
use baseline::Baseline;
use header::JpegFile;
use std::sync::Arc;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

pub const JPEG: Decoder = Decoder {
    open: Some(open_lazily),
    index_table: Some(entry_points),
    size: Some(|head, _| size_in(head)),
    ..Decoder::new(
        "JPEG",
        &["jpg", "jpeg", "jpe", "jfif"],
        |start| start.starts_with(b"\xFF\xD8\xFF"),
        |file, to| to.picture(file, decode),
    )
};

fn size_in(head: &[u8]) -> Option<StoredSize> {
    let mut size = None;
    segments::walk(head, |marker, body| {
        if let (0xC0..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF, &[_, a, b, c, d, ..]) = (marker, body) {
            size = Some([[a, b], [c, d]].map(|side| u16::from_be_bytes(side).into()));
        }
        Some(())
    })?;
    StoredSize::new(size?, orientation::of_jpeg(head))
}

/// Progressive and unusual files, which `zune-jpeg` decodes whole.
fn decode_by_library(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    // Without strict mode, a file that is cut short decodes to half a picture. With it, padding is refused.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    if let Err(error) = decoder.decode_headers() {
        return decode_by_library(&segments::without_padding(file).ok_or_else(|| damaged("JPEG", error))?, request);
    }
    let (colours, space) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (Colours::Grey { bits: 8 }, ColorSpace::Luma),
        Some(ColorSpace::CMYK | ColorSpace::YCCK) => (Colours::Print, ColorSpace::RGB),
        _ => (Colours::Rgb, ColorSpace::RGB),
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let (width, height) = decoder.dimensions().unwrap_or_default();

    let mut pixels = request.used_room(DType::U8, [height, width, space.num_components()])?;
    decoder.decode_into(pixels.buffer.bytes_mut()).map_err(|error| damaged("JPEG", error))?;
    Ok(Picture { pixels, colours, orientation: orientation::of_jpeg(file) })
}

fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    if progressive::is_progressive(file) {
        let guarded = progressive::guarded(file).ok_or_else(|| damaged("JPEG", "its last scans are missing"))?;
        return decode_by_library(&guarded, request);
    }
    let Some(parsed) = JpegFile::of(file) else { return decode_by_library(file, request) };
    let [height, width, channels] = parsed.header.shape();
    let orientation = orientation::of_jpeg(file);
    let pixels = Baseline::open(parsed, request, None)?.decode(Region::whole([height, width]))?.pixels;
    Ok(Picture { pixels, colours: if channels == 1 { Colours::Grey { bits: 8 } } else { Colours::Rgb }, orientation })
}

/// The picture, to be decoded in part. `None` for a file that must be decoded whole, or is truncated.
/// With the file's own [`entry_points`], little outside a rectangle is parsed.
fn defer(file: &[u8], request: DecodeRequest, entry_points: Option<&[u8]>, turn: u8) -> Option<TensorView<'static>> {
    let is_plain = |parsed: &JpegFile| parsed.header.shape()[2] == request.channels && parsed.could_hold_its_size();
    let parsed = JpegFile::of(file).filter(is_plain)?;
    let shape = parsed.header.shape();
    Some(upright::deferred(Arc::new(Baseline::open(parsed, request, entry_points).ok()?), shape, turn, request.pool))
}

/// For a chunk of a TIFF: its shape, and what decodes its rectangles. `None` unless it is baseline, and not truncated.
pub(super) fn open_baseline(
    file: &[u8],
    is_ycbcr: bool,
    request: DecodeRequest,
) -> Option<([usize; 3], impl Deferred + use<>)> {
    let parsed = JpegFile::of_chunk(file, is_ycbcr).filter(JpegFile::could_hold_its_size)?;
    Some((parsed.header.shape(), Baseline::open(parsed, request, None).ok()?))
}

fn open_lazily<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let file = file.at_hand();
    let is_one_image = to.partial_purpose() == Some(Purpose::Image) && !to.is_clip;
    if !is_one_image || to.conversion.dtype == Some(DType::U16) {
        return to.picture(file, decode);
    }
    let index = to.index.filter(|index| index.serves_pictures());
    let entry_points = index.and_then(|index| index.look_up(to.settings, content_hash(file)?));
    let turn = if to.applies_exif { orientation::of_jpeg(file) } else { 1 };
    defer(file, to.conversion.request(), entry_points.as_deref(), turn).map_or_else(|| to.picture(file, decode), Ok)
}

/// A table for [`defer`], of at most 0.9% of the file's size less 24 bytes. `None` if the file is too small
/// for one, is truncated, or is never decoded in part.
pub fn entry_points(file: &[u8]) -> Option<Vec<u8>> {
    let budget = (file.len() * 9 / 1000).checked_sub(24)?;
    let request = DecodeRequest { isa: Isa::available().pop()?, pool: &Pool::default(), channels: 1 };
    Baseline::open(JpegFile::of(file).filter(JpegFile::could_hold_its_size)?, request, None).ok()?.survey(budget)
}

/// For the fuzzer: the corner, size and bytes of a baseline file's rectangle, whose sides are in 255ths of each axis.
pub fn rectangle(
    isa: Isa,
    file: &[u8],
    entry_points: Option<&[u8]>,
    sides: [[u8; 2]; 2],
) -> Option<([[usize; 2]; 2], Vec<u8>)> {
    let parsed = JpegFile::of(file).filter(JpegFile::could_hold_its_size)?;
    let wanted = Region::spanning([0, 1].map(|axis| {
        let [a, b] = sides[axis].map(|share| usize::from(share) * (parsed.header.size[axis] - 1) / 255);
        a.min(b)..a.max(b) + 1
    }))?;
    let request = DecodeRequest { isa, pool: &Pool::default(), channels: 1 };
    let decoded = Baseline::open(parsed, request, entry_points).ok()?.decode(wanted).ok()?;
    Some(([wanted.corner, wanted.size], decoded.pixels.bytes().to_vec()))
}
