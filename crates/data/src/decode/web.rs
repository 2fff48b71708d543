//! BMP and GIF. An animation gives its first frame.

use super::decoder::Decoder;
use super::picture::{Colours, DecodeRequest, Picture, damaged};
use super::size;
use crate::array::{DType, Fault};
use image::ImageDecoder;
use image::codecs::bmp::BmpDecoder;
use std::io::Cursor;

pub const BMP: Decoder = Decoder {
    size: Some(size::of_bmp),
    ..Decoder::new("BMP", &["bmp"], is_bmp, |file, to| to.picture(file, decode_bmp))
};
pub const GIF: Decoder =
    Decoder::new("GIF", &["gif"], |start| start.starts_with(b"GIF8"), |file, to| to.picture(file, decode_gif));

/// Two letters say little, so the header's length must be one that is in use.
fn is_bmp(start: &[u8]) -> bool {
    start.starts_with(b"BM") && matches!(start.get(14..16), Some([12..=124, 0]))
}

/// The whole picture, by a decoder of the crate `image`.
pub fn read(
    format: &str,
    decoder: impl ImageDecoder,
    colours: Colours,
    request: DecodeRequest,
) -> Result<Picture, Fault> {
    let (width, height) = decoder.dimensions();
    let channels = decoder.color_type().channel_count();
    let mut pixels = request.room(DType::U8, [height as usize, width as usize, channels.into()])?;
    decoder.read_image(pixels.buffer.bytes_mut()).map_err(|error| damaged(format, error))?;
    Ok(Picture { pixels, colours, orientation: 1 })
}

/// The same file, with each palette entry's index as its colour. The decoder's own indexed mode panics on packed and
/// run-length pixels.
fn with_indices_as_colours(file: &[u8]) -> Option<Vec<u8>> {
    let number = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let pixels_at = number(10)?;
    let header_len = number(14)?;
    let mut copy = file.to_vec();
    let entries = copy.get_mut(14 + header_len..pixels_at)?.chunks_exact_mut(if header_len == 12 { 3 } else { 4 });
    entries.zip(0..=u8::MAX).for_each(|(entry, index)| entry.fill(index));
    Some(copy)
}

fn decode_bmp(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let open = |file| BmpDecoder::new(Cursor::new(file)).map_err(|error| damaged("BMP", error));
    let decoder = open(file)?;
    let Some(palette) = decoder.get_palette() else { return read("BMP", decoder, Colours::Rgb, request) };
    let colours = Colours::Palette(palette.iter().map(|&[red, green, blue]| [red, green, blue, 255]).collect());
    let indexed = with_indices_as_colours(file).ok_or_else(|| damaged("BMP", "its pixels lie outside the file"))?;
    let Picture { pixels: wide, orientation, .. } = read("BMP", open(&indexed)?, Colours::Rgb, request)?;
    let mut pixels = request.room(DType::U8, [wide.shape[0], wide.shape[1], 1])?;
    let indices = wide.bytes().iter().step_by(wide.shape[2]);
    pixels.buffer.bytes_mut().iter_mut().zip(indices).for_each(|(slot, &index)| *slot = index);
    Ok(Picture { pixels, colours, orientation })
}

fn decode_gif(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let failed = |error| damaged("GIF", error);
    let mut decoder = gif::DecodeOptions::new().read_info(file).map_err(failed)?;
    let [height, width] = [decoder.height(), decoder.width()].map(usize::from);
    let frame = decoder.next_frame_info().map_err(failed)?.ok_or_else(|| damaged("GIF", "it has no frame"))?;
    let [top, left, rows, columns] = [frame.top, frame.left, frame.height, frame.width].map(usize::from);
    let transparent = frame.transparent;
    let mut indices = request.room(DType::U8, [rows, columns, 1])?;
    let entry = |(i, &[red, green, blue]): (usize, &[u8; 3])| {
        [red, green, blue, if transparent == Some(i as u8) { 0 } else { 255 }]
    };
    let palette = decoder.palette().map_err(failed)?.as_chunks().0.iter().enumerate().map(entry).collect();
    decoder.read_into_buffer(indices.buffer.bytes_mut()).map_err(failed)?;
    let width = width.max(left + columns);
    let mut pixels = request.room(DType::U8, [height.max(top + rows), width, 1])?;
    pixels.buffer.bytes_mut().fill(transparent.unwrap_or(0));
    for (row, part) in
        pixels.buffer.bytes_mut().chunks_exact_mut(width).skip(top).zip(indices.bytes().chunks_exact(columns))
    {
        row[left..][..columns].copy_from_slice(part);
    }
    Ok(Picture { pixels, colours: Colours::Palette(palette), orientation: 1 })
}
