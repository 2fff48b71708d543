//! The formats of flow and disparity: Middlebury's `.flo`, and PFM.

use super::decoder::Decoder;
use super::picture::{Colours, DecodeRequest, Picture, damaged};
use crate::array::{DType, Fault};

pub const FLO: Decoder =
    Decoder::new(".flo", &["flo"], |start| start.starts_with(b"PIEH"), |file, to| to.picture(file, decode_flo));
pub const PFM: Decoder = Decoder::new("PFM", &["pfm"], is_pfm, |file, to| to.picture(file, decode_pfm));

fn is_pfm(start: &[u8]) -> bool {
    matches!(start, [b'P', b'F' | b'f', b'\n' | b'\r' | b' ', ..])
}

/// Middlebury marks a vector that is not known with more than this.
const UNKNOWN_FLOW: f32 = 1e9;

/// The rows of a picture of `shape`, if `data` has them all.
fn rows<'d>(format: &str, data: &'d [u8], shape: [usize; 3]) -> Result<std::slice::ChunksExact<'d, [u8; 4]>, Fault> {
    let values = data.as_chunks().0;
    let row_len = shape[1].saturating_mul(shape[2]);
    let values = values.get(..row_len.saturating_mul(shape[0]));
    Ok(values.ok_or_else(|| damaged(format, "it is shorter than its header says"))?.chunks_exact(row_len.max(1)))
}

fn decode_flo(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let [_, width, height, ..] = *file.as_chunks().0 else { return Err(damaged(".flo", "it ends in its header")) };
    let shape = [u32::from_le_bytes(height) as usize, u32::from_le_bytes(width) as usize, 2];
    let rows = rows(".flo", &file[12..], shape)?;
    let mut pixels = request.used_room(DType::F32, shape)?;
    for (out, &stored) in pixels.buffer.elements_mut::<f32>().iter_mut().zip(rows.flatten()) {
        let value = f32::from_le_bytes(stored);
        *out = if value.abs() > UNKNOWN_FLOW { f32::NAN } else { value };
    }
    Ok(Picture { pixels, colours: Colours::Bands, orientation: 1 })
}

/// Its width, its height, and a scale whose sign gives the byte order; then the pixels.
fn pfm_header(file: &[u8]) -> Option<([f64; 3], &[u8])> {
    let mut numbers = [0.0; 3];
    let mut rest = &file[2..];
    for number in &mut numbers {
        let start = rest.trim_ascii_start();
        let (word, after) = start.split_at(start.iter().position(u8::is_ascii_whitespace)?);
        *number = str::from_utf8(word).ok()?.parse().ok()?;
        rest = after;
    }
    // The line may end in one byte or in two.
    let data = &rest[1..];
    Some((numbers, data.strip_prefix(b"\n").filter(|_| rest[0] == b'\r' && data.len() % 4 == 1).unwrap_or(data)))
}

/// As other readers do, it leaves the scale's size aside.
fn decode_pfm(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let ([width, height, scale], data) = pfm_header(file).ok_or_else(|| damaged("PFM", "a number is missing"))?;
    let shape = [height as usize, width as usize, if file[1] == b'F' { 3 } else { 1 }];
    // Flow is stored with a third channel of zeros.
    let channels = if (shape[2], request.channels) == (3, 2) { 2 } else { shape[2] };
    let rows = rows("PFM", data, shape)?;
    let mut pixels = request.used_room(DType::F32, [shape[0], shape[1], channels])?;
    let read = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    for (out, row) in pixels.buffer.elements_mut::<f32>().chunks_exact_mut(shape[1] * channels).zip(rows.rev()) {
        let stored = row.chunks_exact(shape[2]).flat_map(|pixel| &pixel[..channels]);
        out.iter_mut().zip(stored).for_each(|(out, &stored)| *out = read(stored));
    }
    Ok(Picture { pixels, colours: Colours::Bands, orientation: 1 })
}
