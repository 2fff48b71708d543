//! Chunks that are JPEG or WebP pictures of their own.

use super::ycbcr::YCbCr;
use crate::array::{Region, Tensor};
use crate::decode::jpeg::open_chunk;
use crate::decode::picture::DecodeRequest;
use crate::decode::upright::Orientation;
use crate::graph::limits;
use image::ImageDecoder;
use image::codecs::webp::WebPDecoder;
use std::io::{self, Cursor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

fn room(found: [usize; 3], [rows, width, _]: [usize; 3]) -> io::Result<Vec<u8>> {
    if found[0] < rows || found[1] != width {
        return Err(io::Error::other(format!("it holds {}×{} pixels, and not {rows}×{width}", found[0], found[1])));
    }
    Ok(vec![0; limits::IMAGE.admit(&found).map_err(io::Error::other)?])
}

fn other_channels(found: usize, expected: usize) -> io::Error {
    io::Error::other(format!("it holds {found} samples for each pixel, and not {expected}"))
}

/// Whether the chunk's own marker or the page's tag says that its three components are luma and chroma.
fn is_ycbcr(data: &[u8], is_tagged_ycbcr: bool) -> bool {
    is_tagged_ycbcr || data.get(6..10) == Some(b"JFIF")
}

fn with_tables(tables: &[u8], data: &[u8]) -> Vec<u8> {
    match (tables, data) {
        ([tables @ .., _, _], [_, _, data @ ..]) if !tables.is_empty() => [tables, data].concat(),
        _ => data.to_vec(),
    }
}

/// A part of a chunk of the usual kind, as RGB. For any other, and for a damaged one, [`jpeg`] has the last word.
pub fn jpeg_part(
    (tables, is_tagged_ycbcr): (&[u8], bool),
    data: &[u8],
    width: usize,
    part: Region,
    request: DecodeRequest,
) -> Option<Tensor> {
    let file = with_tables(tables, data);
    let request = DecodeRequest { channels: 3, ..request };
    let picture = open_chunk(&file, is_ycbcr(data, is_tagged_ycbcr), request)?;
    let shape = picture.shape();
    let fits = shape[0] >= part.along(0).end && shape[1..] == [width, 3];
    fits.then(|| picture.decode_part(part, Orientation::default(), request))?.ok()
}

/// RGB if the components are luma and chroma, and otherwise as they are stored. A JFIF marker overrules the TIFF's
/// tags, as in tifffile, since it shows that the encoder made YCbCr of what it was given.
pub fn jpeg(tables: &[u8], data: &[u8], shape: [usize; 3], is_tagged_ycbcr: bool) -> io::Result<Vec<u8>> {
    let file = with_tables(tables, data);
    let failed = |error: zune_jpeg::errors::DecodeErrors| io::Error::other(error.to_string().trim().to_string());
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&file[..]), options);
    decoder.decode_headers().map_err(failed)?;
    let space = decoder.input_colorspace().ok_or_else(|| other_channels(0, shape[2]))?;
    if space.num_components() != shape[2] {
        return Err(other_channels(space.num_components(), shape[2]));
    }
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let mut pixels = room([height, width, shape[2]], shape)?;
    decoder.decode_into(&mut pixels).map_err(failed)?;
    if shape[2] == 3 && (is_tagged_ycbcr || (is_ycbcr(data, false) && space == ColorSpace::YCbCr)) {
        YCbCr::OF_JPEG.convert(&mut pixels);
    }
    Ok(pixels)
}

pub fn webp(data: &[u8], shape: [usize; 3]) -> io::Result<Vec<u8>> {
    let decoder = WebPDecoder::new(Cursor::new(data)).map_err(io::Error::other)?;
    let (width, height) = decoder.dimensions();
    let channels = decoder.color_type().channel_count().into();
    let mut pixels = room([height as usize, width as usize, channels], shape)?;
    decoder.read_image(&mut pixels).map_err(io::Error::other)?;
    match (channels, shape[2]) {
        (3, 3) | (4, 4) => Ok(pixels),
        // The encoder leaves out an alpha that is opaque all over the chunk.
        (3, 4) => Ok(pixels.as_chunks().0.iter().flat_map(|&[red, green, blue]| [red, green, blue, 255]).collect()),
        (4, 3) => Ok(pixels.as_chunks().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect()),
        (found, expected) => Err(other_channels(found, expected)),
    }
}
