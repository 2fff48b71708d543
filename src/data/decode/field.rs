//! From a file to the array of one field.

use super::encoded::Encoded;
use super::format::PictureFormat;
use super::picture::DecodeRequest;
use super::{channels, jpeg, npy};

use crate::array::buffer::Pool;
use crate::array::dtype::{DType, convert_exactly};
use crate::array::fault::Fault;
use crate::array::tensor::{Tensor, TensorView};
use crate::config::{Exif, OtherChannels};
use crate::engine::pipeline::Pipeline;
use crate::graph::limits;
use crate::graph::types::{FieldType, Kind};
use crate::plan::field::geometry::Orientation;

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
pub fn as_declared<'a>(array: TensorView<'a>, field: &FieldType) -> Result<TensorView<'a>, Fault> {
    let converts = matches!(field.kind, Kind::Mask | Kind::Map);
    let Some(dtype) = field.dtype.filter(|&dtype| converts && dtype != array.dtype && array.dtype != DType::F64) else {
        return Ok(array);
    };
    limits::IMAGE.admit(&[array.bytes().len() / array.dtype.size(), dtype.size()])?;
    let mut converted = Tensor::zeros(dtype, array.shape.clone());
    convert_exactly(array.dtype, array.bytes(), dtype, converted.buffer.bytes_mut())
        .map_err(|fault| fault.and(format_args!(", such as `dtype: {}` in `inputs`", array.dtype)))?;
    Ok(converted.into())
}

/// As [`decode_field`], but a file may wait until the plans tell which of its pixels are needed.
pub fn decode_lazily<'a>(pipeline: &Pipeline, name: &str, file: Encoded<'a>) -> Result<TensorView<'a>, Fault> {
    let file = file.whole()?;
    let Some(field) = pipeline.graph().inputs.get(name).filter(|field| field.kind == Kind::Image) else {
        return decode_field(pipeline, name, &file);
    };
    let request = DecodeRequest { isa: pipeline.isa(), pool: pipeline.pool(), channels: field.channels };
    jpeg::defer(file, request, pipeline.config().data.exif == Exif::Apply)
        .or_else(|file| decode_field(pipeline, name, &file))
}

/// Decodes a file for the input `name`.
pub fn decode_field(pipeline: &Pipeline, name: &str, file: &[u8]) -> Result<TensorView<'static>, Fault> {
    let unknown = FieldType::new(Kind::Image, DType::U8, 3);
    let field = pipeline.graph().inputs.get(name).unwrap_or(&unknown);
    if file.starts_with(npy::MAGIC) {
        return as_declared(npy::Header::parse(file)?.read(file, None).to_tensor().into(), field);
    }
    let format = PictureFormat::of(file).ok_or_else(|| match file {
        [] => Fault::damaged("it is empty; replace or remove it"),
        _ => Fault::unsupported("it is no JPEG, PNG, TIFF, WebP, BMP, GIF or .npy; convert or remove it"),
    })?;
    let request = DecodeRequest { isa: pipeline.isa(), pool: pipeline.pool(), channels: field.channels };
    let picture = format.decode(file, request)?;
    let orientation = if pipeline.config().data.exif == Exif::Apply { picture.orientation } else { 1 };
    let rejects =
        pipeline.config().inputs.get(name).is_some_and(|input| input.other_channels == Some(OtherChannels::Reject));
    let pixels =
        if field.kind == Kind::Mask { channels::ids(picture)? } else { channels::colours(picture, request, rejects)? };
    as_declared(upright(pixels, orientation, request.pool).into(), field)
}
