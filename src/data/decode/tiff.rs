//! TIFF and GeoTIFF: the first image, with all its bands.

use super::channels::unpack;
use super::picture::{Colours, DecodeRequest, Picture, damaged};
use crate::array::dtype::DType;
use crate::array::fault::Fault;
use crate::array::tensor::Tensor;
use std::io::Cursor;
use tiff::decoder::{ChunkType, Decoder, DecodingSampleType as Sample, Limits};
use tiff::tags::Tag;

const BLACK_IS_ZERO: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const CMYK: u16 = 5;
const YCBCR: u16 = 6;

fn open(file: &[u8]) -> tiff::TiffResult<Decoder<Cursor<&[u8]>>> {
    let mut limits = Limits::default();
    // A strip may be the whole image, whose size is checked here.
    (limits.intermediate_buffer_size, limits.decoding_buffer_size) =
        (file.len().max(1 << 27), file.len().saturating_mul(64).max(1 << 28));
    Ok(Decoder::new(Cursor::new(file))?.with_limits(limits))
}

/// A copy that calls its samples plain bands. The decoder refuses palettes, and drops the bands after RGB.
fn relabelled(file: &[u8], directory: usize) -> Option<Vec<u8>> {
    let bytes_of = |value: u16| if file[0] == b'I' { value.to_le_bytes() } else { value.to_be_bytes() };
    let (first_entry, entry_len, value_at) = if file[2..4] == bytes_of(43) { (8, 20, 12) } else { (2, 12, 8) };
    let tag = bytes_of(Tag::PhotometricInterpretation.to_u16());
    let mut copy = file.to_vec();
    let entry = copy
        .get_mut(directory.checked_add(first_entry)?..)?
        .chunks_exact_mut(entry_len)
        .find(|entry| entry[..2] == tag)?;
    entry[2..4].copy_from_slice(&bytes_of(tiff::tags::Type::SHORT.to_u16()));
    entry[value_at..][..2].copy_from_slice(&bytes_of(BLACK_IS_ZERO));
    Some(copy)
}

fn dtype_of(sample: Option<Sample>) -> Option<DType> {
    Some(match sample? {
        Sample::U8 => DType::U8,
        Sample::U16 => DType::U16,
        Sample::U32 => DType::U32,
        Sample::U64 => DType::U64,
        Sample::I8 => DType::I8,
        Sample::I16 => DType::I16,
        Sample::I32 => DType::I32,
        Sample::I64 => DType::I64,
        Sample::F16 => DType::F16,
        Sample::F32 => DType::F32,
        Sample::F64 => DType::F64,
    })
}

fn ycbcr_to_rgb(pixel: &mut [u8; 3]) {
    let (luma, blue, red) = (f32::from(pixel[0]), f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0);
    *pixel = [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue].map(|chroma| (luma + chroma + 0.5) as u8);
}

/// Chunk by chunk: reading a planar file whole lets the padding of its lowest tiles spill into the next plane.
fn read_planes(decoder: &mut Decoder<Cursor<&[u8]>>, pixels: &mut Tensor, request: DecodeRequest) -> Result<(), Fault> {
    let ([height, width, channels], size) = ([0, 1, 2].map(|axis| pixels.shape[axis]), pixels.dtype.size());
    let (columns, rows) = decoder.chunk_dimensions();
    let is_tiled = decoder.get_chunk_type() == ChunkType::Tile;
    let (rows, columns) = (if is_tiled { rows as usize } else { height.min(rows as usize) }, columns as usize);
    let mut chunk = request.room(pixels.dtype, [rows, columns, channels])?;
    let corners = (0..height).step_by(rows).flat_map(|top| (0..width).step_by(columns).map(move |left| (top, left)));
    for (number, (channel, (top, left))) in
        (0..).zip((0..channels).flat_map(|channel| corners.clone().map(move |corner| (channel, corner))))
    {
        decoder.read_chunk_bytes(number, chunk.buffer.bytes_mut()).map_err(|error| damaged("TIFF", error))?;
        let lines = chunk.bytes().chunks_exact(columns.min(width - left) * size).take(rows);
        for (row, line) in pixels.buffer.bytes_mut().chunks_exact_mut(width * channels * size).skip(top).zip(lines) {
            for (pixel, element) in row.chunks_exact_mut(channels * size).skip(left).zip(line.chunks_exact(size)) {
                pixel[channel * size..][..size].copy_from_slice(element);
            }
        }
    }
    Ok(())
}

pub fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let failed = |error| damaged("TIFF", error);
    let mut decoder = open(file).map_err(failed)?;
    let mut numbers = |tag| decoder.find_tag_unsigned_vec::<u16>(tag).map(Option::unwrap_or_default).map_err(failed);
    let palette = numbers(Tag::ColorMap)?;
    let mut number = |tag| numbers(tag).map(|numbers| numbers.first().copied().unwrap_or(1));
    let (meaning, channels) = (number(Tag::PhotometricInterpretation)?, usize::from(number(Tag::SamplesPerPixel)?));
    let (bits, orientation) = (number(Tag::BitsPerSample)?, number(Tag::Orientation)?);
    let copy;
    if meaning == PALETTE || (meaning == RGB && channels > 3) {
        let directory = decoder.ifd_pointer().and_then(|pointer| relabelled(file, pointer.0 as usize));
        copy = directory.ok_or_else(|| damaged("TIFF", "its directory is out of place"))?;
        decoder = open(&copy).map_err(failed)?;
    }
    let ((width, height), layout) =
        (decoder.dimensions().map_err(failed)?, decoder.image_buffer_layout().map_err(failed)?);
    let is_whole =
        |dtype: &DType| usize::from(bits) == 8 * dtype.size() || (matches!(bits, 1 | 2 | 4) && channels == 1);
    let dtype = dtype_of(layout.sample_type).filter(is_whole).ok_or(Fault::unsupported(format!(
        "TIFF with {bits}-bit samples is not read; convert it to 8, 16 or 32 bits"
    )))?;
    let shape = [height as usize, width as usize, channels];
    let mut pixels = request.room(dtype, shape)?;
    if layout.complete_len != (shape[1] * channels * usize::from(bits)).div_ceil(8) * shape[0] {
        return Err(damaged("TIFF", "its samples are subsampled, or not all can be read"));
    }
    pixels.buffer.bytes_mut().fill(0);
    if layout.planes > 1 {
        read_planes(&mut decoder, &mut pixels, request)?;
    } else {
        decoder.read_image_bytes(&mut pixels.buffer.bytes_mut()[..layout.complete_len]).map_err(failed)?;
        unpack(&mut pixels, bits as u8);
    }
    let colours = match (meaning, channels, dtype) {
        (PALETTE, 1, DType::U8) => {
            let len = palette.len() / 3;
            let entry = |i: usize| {
                std::array::from_fn(|channel| palette.get(channel * len + i).map_or(255, |value| (value >> 8) as u8))
            };
            Colours::Palette((0..len).map(entry).collect())
        }
        (RGB, 3 | 4, _) => Colours::Rgb,
        (CMYK, 4, DType::U8) => Colours::Print,
        (YCBCR, 3, DType::U8) => {
            pixels.buffer.elements_mut().iter_mut().for_each(ycbcr_to_rgb);
            Colours::Rgb
        }
        (_, 1, _) => Colours::Grey { bits: bits as u8 },
        _ => Colours::Bands,
    };
    Ok(Picture { pixels, colours, orientation: orientation as u8 })
}
