//! PBM, PGM and PPM, plain and binary.

use super::decoder::Decoder;
use super::picture::{Colours, DecodeRequest, Picture, Purpose, damaged};
use crate::array::{DType, Element, Fault, Tensor};
use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};
use std::io::Read;

pub const PNM: Decoder = Decoder::new("PPM, PGM", &["ppm", "pgm"], is_pnm, |file, to| {
    to.picture(file, |file, request| decode(file, request, to.conversion.purpose))
});

fn is_pnm(start: &[u8]) -> bool {
    let [b'P', b'1'..=b'6', rest @ ..] = start else { return false };
    matches!(rest.trim_ascii_start(), [b'#' | b'0'..=b'9', ..]) && !rest[0].is_ascii_digit()
}

fn failed(cause: impl std::fmt::Display) -> Fault {
    damaged("PBM, PGM or PPM", cause)
}

/// Plain files may have comments among their values, where the crate takes none.
fn without_comments(raster: &[u8]) -> Vec<u8> {
    let lines = raster.split(|byte| b"\r\n".contains(byte));
    lines.filter_map(|line| line.split(|&byte| byte == b'#').next()).collect::<Vec<_>>().join(&b' ')
}

/// Makes `white` the dtype's largest value.
fn stretch<T: Element + Into<usize>>(pixels: &mut Tensor, white: usize, top: T, from_real: fn(f64) -> T) {
    if white != top.into() {
        let level = |value: usize| from_real((value as f64 / white as f64 * top.into() as f64).round_ties_even());
        let levels: Vec<T> = (0..=white).map(level).collect();
        pixels.buffer.elements_mut::<T>().iter_mut().for_each(|value| *value = levels[white.min((*value).into())]);
    }
}

fn decode(file: &[u8], request: DecodeRequest, purpose: Purpose) -> Result<Picture, Fault> {
    let (raster, header) = PnmDecoder::new(file).map_err(failed)?.into_inner();
    let is_plain = header.subtype().sample_encoding() == SampleEncoding::Ascii;
    let is_bilevel = matches!(header.subtype(), PnmSubtype::Bitmap(_));
    let channels = if matches!(header.subtype(), PnmSubtype::Pixmap(_)) { 3 } else { 1 };
    let height = header.height() as usize;
    let width = header.width() as usize;
    let white = header.maximal_sample() as usize;
    if width.div_ceil(8).saturating_mul(height) > raster.len() {
        return Err(failed("it is shorter than its header says"));
    }

    // The crate stretches values to the dtype's range, which would change a mask's ids. This header leaves it no room.
    let (dtype, top) = if white > 255 { (DType::U16, " 65535") } else { (DType::U8, " 255") };
    let full_range = format!("P{} {width} {height}{}\n", char::from(file[1]), if is_bilevel { "" } else { top });
    let plain = is_plain.then(|| without_comments(raster));
    let decoder = PnmDecoder::new(full_range.as_bytes().chain(plain.as_deref().unwrap_or(raster))).map_err(failed)?;
    let mut pixels = request.used_room(dtype, [height, width, channels])?;
    decoder.read_image(pixels.buffer.bytes_mut()).map_err(failed)?;
    if is_plain && !is_bilevel && pixels.values().any(|value| value > white as f64) {
        return Err(failed("a value lies above the header's largest"));
    }
    match (purpose, dtype) {
        _ if is_bilevel => pixels.buffer.bytes_mut().iter_mut().for_each(|value| *value &= 1),
        (Purpose::Mask | Purpose::Map, _) => {}
        (Purpose::Image, DType::U8) => stretch(&mut pixels, white, u8::MAX, |value| value as u8),
        (Purpose::Image, _) => stretch(&mut pixels, white, u16::MAX, |value| value as u16),
    }
    let bits = if is_bilevel { 1 } else { 8 * dtype.size() as u8 };
    Ok(Picture { pixels, colours: if channels == 3 { Colours::Rgb } else { Colours::Grey { bits } }, orientation: 1 })
}
