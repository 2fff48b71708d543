//! From a file's bytes to the array of one field. The content decides the format.

mod channels;
mod jpeg;
pub mod npy;
mod png;
mod tiff;
mod web;

use crate::array::buffer::Pool;
use crate::array::dtype::{DType, convert_exactly};
use crate::array::tensor::{Tensor, TensorView};
use crate::config::{Exif, OtherChannels};
use crate::engine::pipeline::Pipeline;
use crate::graph::limits;
use crate::graph::types::{FieldType, Kind};
use crate::plan::field::geometry::Orientation;
use std::borrow::Cow;
use std::path::Path;

/// What a picture's channels mean.
#[derive(Clone, PartialEq)]
enum Colours {
    /// With alpha if there are two channels. Values below 8 bits are as stored.
    Grey {
        bits: u8,
    },
    /// With alpha if there are four channels.
    Rgb,
    /// A CMYK file, as RGB or as its four inks.
    Print,
    Palette(Vec<[u8; 4]>),
    Bands,
}

struct Picture {
    /// `[H, W, C]`
    pixels: Tensor,
    colours: Colours,
    /// EXIF's number, from 1 to 8.
    orientation: u8,
}

/// What a decoder is asked for.
#[derive(Clone, Copy)]
struct Order<'a> {
    pool: &'a Pool,
    channels: usize,
}

impl Order<'_> {
    /// Zeroed, because decoders may leave parts alone, or merge packed bits into what is there.
    fn room(&self, dtype: DType, shape: [usize; 3]) -> Result<Tensor, String> {
        let mut pixels = self.used_room(dtype, shape)?;
        pixels.buffer.bytes_mut().fill(0);
        Ok(pixels)
    }

    /// Room for pixels, if the size that the header claims is within the limit. It holds earlier contents.
    fn used_room(&self, dtype: DType, shape: [usize; 3]) -> Result<Tensor, String> {
        let claim = |problem: &str| format!("its header claims {dtype} {shape:?}: {problem}");
        if shape.contains(&0) {
            return Err(claim("it has no pixels"));
        }
        let len = limits::IMAGE
            .admit(&[shape[0], shape[1], shape[2].max(self.channels), dtype.size()])
            .map_err(|problem| claim(&problem))?;
        Ok(Tensor {
            dtype,
            shape: shape.to_vec(),
            buffer: self.pool.take(len / shape[2].max(self.channels) * shape[2]),
        })
    }
}

type Decoder = fn(&[u8], Order) -> Result<Picture, String>;

fn decoder_for(file: &[u8]) -> Option<Decoder> {
    Some(match file {
        [0xFF, 0xD8, 0xFF, ..] => jpeg::decode,
        [0x89, b'P', b'N', b'G', ..] => png::decode,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => tiff::decode,
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => web::decode_webp,
        [b'G', b'I', b'F', b'8', ..] => web::decode_gif,
        [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, 12..=124, 0, ..] => web::decode_bmp,
        _ => return None,
    })
}

/// Judged by a file's first 16 bytes.
pub fn is_known(start: &[u8]) -> bool {
    start.starts_with(npy::MAGIC) || decoder_for(start).is_some()
}

fn damaged(format: &str, error: impl std::fmt::Display) -> String {
    format!(
        "this {format} is truncated, damaged or of an unusual kind ({}); replace or remove it",
        error.to_string().trim().trim_matches('"')
    )
}

fn exif_orientation(exif: Option<&[u8]>) -> u8 {
    exif.and_then(image::metadata::Orientation::from_exif_chunk).map_or(1, image::metadata::Orientation::to_exif)
}

fn upright(pixels: Tensor, orientation: u8, pool: &Pool) -> Tensor {
    let (flip_y, flip_x) = (matches!(orientation, 3 | 4 | 7 | 8), matches!(orientation, 2 | 3 | 6 | 7));
    let turn = Orientation { transposed: (5..=8).contains(&orientation), flip_y, flip_x };
    if turn == Orientation::default() {
        return pixels;
    }
    let (selection, size) = (turn.selection([pixels.shape[0], pixels.shape[1]]), pixels.shape[2] * pixels.dtype.size());
    let [height, width] = selection.size();
    let mut buffer = pool.take(pixels.bytes().len());
    for (y, row) in buffer.bytes_mut().chunks_exact_mut(width * size).enumerate() {
        for (x, pixel) in row.chunks_exact_mut(size).enumerate() {
            let [y, x] = selection.source_of(y, x);
            pixel.copy_from_slice(&pixels.bytes()[(y * pixels.shape[1] + x) * size..][..size]);
        }
    }
    Tensor { dtype: pixels.dtype, shape: vec![height, width, pixels.shape[2]], buffer }
}

/// Gives a stored array its field's dtype, where no value changes. An image's dtype sets its range, so it stays.
pub fn as_declared<'a>(array: TensorView<'a>, field: &FieldType) -> Result<TensorView<'a>, String> {
    let converts = matches!(field.kind, Kind::Mask | Kind::Map(_));
    let Some(dtype) = field.dtype.filter(|&dtype| converts && dtype != array.dtype && array.dtype != DType::F64) else {
        return Ok(array);
    };
    limits::IMAGE.admit(&[array.bytes().len() / array.dtype.size(), dtype.size()])?;
    let mut converted = Tensor::zeros(dtype, array.shape.clone());
    convert_exactly(array.dtype, array.bytes(), dtype, converted.buffer.bytes_mut())
        .map_err(|problem| format!("{problem}, such as `dtype: {}` in `inputs`", array.dtype))?;
    Ok(converted.into())
}

/// The decoders are other people's code, and a file must never end the run with a panic.
fn without_panic<T>(decode: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let decoded = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    decoded.unwrap_or_else(|_| Err(damaged("file", "its decoder gave up")))
}

/// As [`decode_field`], but a JPEG may wait until the plan tells which of its rows are needed.
pub fn decode_lazily<'a>(pipeline: &Pipeline, name: &str, file: Cow<'a, [u8]>) -> Result<TensorView<'a>, String> {
    let graph = pipeline.graph();
    // Batch steps and a declared range both read pixels while the plan is being made.
    let can_wait = |field: &&FieldType| {
        field.kind == Kind::Image
            && field.range == DType::U8.limits()
            && !graph.nodes.iter().any(|node| node.reads_batch)
    };
    let applies_exif = pipeline.config().data.exif == Exif::Apply;
    let shape =
        |field: &FieldType| without_panic(|| Ok(jpeg::shape_if_plain(&file, field.channels, applies_exif))).ok()?;
    match graph.inputs.get(name).filter(can_wait).and_then(shape) {
        Some(shape) => Ok(jpeg::defer(file, shape, pipeline.pool())),
        None => decode_field(pipeline, name, &file),
    }
}

/// Decodes a file for the input `name`.
pub fn decode_field(pipeline: &Pipeline, name: &str, file: &[u8]) -> Result<TensorView<'static>, String> {
    let unknown = FieldType::new(Kind::Image, DType::U8, 3);
    let field = pipeline.graph().inputs.get(name).unwrap_or(&unknown);
    if file.starts_with(npy::MAGIC) {
        return as_declared(npy::Header::parse(file)?.read(file, None).to_tensor().into(), field);
    }
    let decoder = decoder_for(file).ok_or(match file {
        [] => "it is empty; replace or remove it",
        _ => "it is no JPEG, PNG, TIFF, WebP, BMP, GIF or .npy; convert or remove it",
    })?;
    let order = Order { pool: pipeline.pool(), channels: field.channels };
    let picture = without_panic(|| decoder(file, order))?;
    let orientation = if pipeline.config().data.exif == Exif::Apply { picture.orientation } else { 1 };
    let rejects =
        pipeline.config().inputs.get(name).is_some_and(|input| input.other_channels == Some(OtherChannels::Reject));
    let pixels =
        if field.kind == Kind::Mask { channels::ids(picture)? } else { channels::colours(picture, order, rejects)? };
    as_declared(upright(pixels, orientation, order.pool).into(), field)
}

pub fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: std::io::Error| format!("it cannot be read: {error}; restore it, or correct the path");
    let about = path.metadata().map_err(unreadable)?;
    if !about.is_file() {
        return Err("it is no regular file; give the path of one".to_string());
    }
    limits::IMAGE.admit(&[about.len() as usize])?;
    std::fs::read(path).map_err(unreadable)
}
