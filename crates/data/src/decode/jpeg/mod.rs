//! JPEG. Files of the common kinds are decoded here, whole or in part, to the bytes that the library gives for all others.

mod baseline;
mod completeness;
mod entries;
mod entropy;
mod header;
mod huffman;
mod mcus;
mod planes;
mod progressive;
mod scan;
mod segments;
mod streams;
#[cfg(test)]
mod tests;

use super::decoder::{Decoder, Destination};
use super::encoded::Located;
use super::index::content_hash;
use super::orientation;
use super::partial::{self, PartialDecoder};
use super::picture::{Colours, DecodeRequest, Picture, damaged};
use super::size::StoredSize;
use super::upright::{Orientation, UprightRows};
use crate::array::{DType, Fault, Pool, Region, TensorView};
use crate::graph::limits;
use crate::kernels::simd::Isa;
use baseline::Baseline;
use header::JpegFile;
use progressive::Progressive;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

pub const JPEG: Decoder = Decoder {
    open: Some(open_lazily),
    index_table: Some(entry_points),
    size: Some(|head, _| size_in(head)),
    ..Decoder::new("JPEG", &["jpg", "jpeg", "jpe", "jfif"], |start| start.starts_with(b"\xFF\xD8\xFF"), open_whole)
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

/// CMYK and unusual files, which `zune-jpeg` decodes whole.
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

/// `None` for a file that is left to the library. With its own [`entry_points`], little outside a rectangle is parsed.
fn open(
    parsed: JpegFile,
    request: DecodeRequest,
    entry_points: Option<&[u8]>,
) -> Result<Option<Box<dyn PartialDecoder>>, Fault> {
    if !parsed.header.is_progressive {
        return Ok(Some(Box::new(Baseline::open(parsed, request, entry_points)?)));
    }
    // Every block is read, whatever the rectangle.
    let is_bounded = parsed.could_hold_its_size() && limits::IMAGE.admit(&parsed.header.shape()).is_ok();
    let progressive = is_bounded.then(|| Progressive::open(parsed, request)).flatten();
    Ok(progressive.map(|progressive| Box::new(progressive) as _))
}

fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    if let Some(parsed) = JpegFile::of(file)
        && let Some(decoder) = open(parsed, request, None)?
    {
        return decoder.decode_whole(orientation::of_jpeg(file), request);
    }
    let guarded = completeness::guarded(file).ok_or_else(|| damaged("JPEG", "its last scans are missing"))?;
    decode_by_library(&guarded, request)
}

/// The picture, to be decoded in part. `None` for a file that must be decoded whole, or is truncated.
fn defer(file: &[u8], request: DecodeRequest, entry_points: Option<&[u8]>) -> Option<Box<dyn PartialDecoder>> {
    open(JpegFile::of(file).filter(JpegFile::could_hold_its_size)?, request, entry_points).ok()?
}

/// For a chunk of a TIFF. `None` unless it is of a common kind, and not truncated.
pub(super) fn open_chunk(file: &[u8], is_ycbcr: bool, request: DecodeRequest) -> Option<Box<dyn PartialDecoder>> {
    open(JpegFile::of_chunk(file, is_ycbcr).filter(JpegFile::could_hold_its_size)?, request, None).ok()?
}

fn open_whole(file: &[u8], to: &Destination) -> Result<TensorView<'static>, Fault> {
    to.admit_lossy()?;
    to.picture(file, decode)
}

fn open_lazily<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let file = file.at_hand();
    if !partial::suits(to) {
        return open_whole(file, to);
    }
    let index = to.index.filter(|index| index.serves_pictures());
    let entry_points = index.and_then(|index| index.look_up(to.settings, content_hash(file)?));
    match defer(file, to.conversion.request(), entry_points.as_deref()).filter(|decoder| partial::pays(&**decoder, to))
    {
        Some(decoder) => partial::deferred(decoder, orientation::of_jpeg(file), to),
        None => open_whole(file, to),
    }
}

fn baseline(file: &[u8], isa: Isa) -> Option<Baseline> {
    let parsed = JpegFile::of(file).filter(|parsed| !parsed.header.is_progressive && parsed.could_hold_its_size())?;
    Baseline::open(parsed, DecodeRequest { isa, pool: &Pool::default(), channels: 1 }, None).ok()
}

/// A table for [`defer`], of at most 0.9% of the file's size less 24 bytes. `None` if the file is too small
/// for one, is truncated, or is not baseline.
pub fn entry_points(file: &[u8]) -> Option<Vec<u8>> {
    let budget = (file.len() * 9 / 1000).checked_sub(24)?;
    let isa = Isa::available().pop()?;
    baseline(file, isa)?.survey(isa, budget)
}

/// For the fuzzer: the corner, size and bytes of a file's rectangle, whose sides are in 255ths of each axis.
pub fn rectangle(
    isa: Isa,
    file: &[u8],
    entry_points: Option<&[u8]>,
    sides: [[u8; 2]; 2],
) -> Option<([[usize; 2]; 2], Vec<u8>)> {
    let request = DecodeRequest { isa, pool: &Pool::default(), channels: 1 };
    let decoder = defer(file, request, entry_points)?;
    let wanted = Region::spanning([0, 1].map(|axis| {
        let [a, b] = sides[axis].map(|share| usize::from(share) * (decoder.shape()[axis] - 1) / 255);
        a.min(b)..a.max(b) + 1
    }))?;
    let pixels = decoder.decode_part(wanted, Orientation::default(), request).ok()?;
    Some(([wanted.corner, wanted.size], pixels.bytes().to_vec()))
}

/// For the fuzzer: a baseline file's rectangle as streams read it, however short the file. `None` if they give up.
pub fn rectangle_in_streams(isa: Isa, file: &[u8], [corner, size]: [[usize; 2]; 2]) -> Option<Vec<u8>> {
    let request = DecodeRequest { isa, pool: &Pool::default(), channels: 1 };
    let baseline = baseline(file, isa)?;
    let mut out = UprightRows::new(size, baseline.shape()[2], Orientation::default(), request).ok()?;
    baseline.fill_in_streams(isa, Region { corner, size }, &mut out)?;
    Some(out.finish().bytes().to_vec())
}
