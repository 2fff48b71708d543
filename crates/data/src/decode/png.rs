//! PNG, read and written.

use super::channels::{colours, unpack};
use super::decoder::Decoder;
use super::orientation;
use super::picture::{Colours, DecodeRequest, Picture, damaged, without_panic};
use crate::array::{DType, Fault, Tensor};
use crate::settings::Settings;
use png::ColorType;

pub const PNG: Decoder = Decoder {
    size: Some(super::size::of_png),
    ..Decoder::new("PNG", &["png"], |start| start.starts_with(b"\x89PNG"), |file, to| to.picture(file, decode))
};

fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let failed = |error| damaged("PNG", error);
    let mut decoder = png::Decoder::new_with_limits(std::io::Cursor::new(file), png::Limits { bytes: 256 << 20 });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(failed)?;
    let info = reader.info();
    let bits = info.bit_depth as u8;
    let kind = info.color_type;
    let shape = [info.height as usize, info.width as usize, kind.samples()];
    let mut pixels = request.room(if bits == 16 { DType::U16 } else { DType::U8 }, shape)?;
    let frame = reader.next_frame(pixels.buffer.bytes_mut()).map_err(failed)?;
    if [frame.height as usize, frame.width as usize] != shape[..2] {
        return Err(damaged("PNG", "its first frame does not fill it"));
    }
    reader.finish().map_err(failed)?;
    match bits {
        16 => pixels.buffer.elements_mut::<u16>().iter_mut().for_each(|value| *value = u16::from_be(*value)),
        _ => unpack(&mut pixels, bits),
    }
    let info = reader.info();
    let key = info.trns.as_deref();
    let meaning = match kind {
        ColorType::Grayscale | ColorType::Rgb if key.is_some() => {
            // The decoder gives a byte for each level, or two at 16 bits.
            let levels = key.unwrap_or_default().chunks_exact(pixels.dtype.size());
            let mut levels = levels.map(|bytes| bytes.iter().fold(0, |level, &byte| level << 8 | u16::from(byte)));
            Colours::Keyed { bits, key: std::array::from_fn(|_| levels.next().unwrap_or(0)) }
        }
        ColorType::Grayscale | ColorType::GrayscaleAlpha => Colours::Grey { bits },
        ColorType::Rgb | ColorType::Rgba => Colours::Rgb,
        ColorType::Indexed => {
            let alphas = info.trns.as_deref().unwrap_or_default().iter().copied().chain(std::iter::repeat(255));
            let entries = info.palette.as_deref().unwrap_or_default().as_chunks().0.iter();
            Colours::Palette(
                entries.zip(alphas).map(|(&[red, green, blue], alpha)| [red, green, blue, alpha]).collect(),
            )
        }
    };
    Ok(Picture { pixels, colours: meaning, orientation: orientation::of_png(file) })
}

/// For a PNG that belongs to an annotation, and to no field.
pub fn decode_to(settings: &Settings, file: &[u8], channels: usize) -> Result<Tensor, Fault> {
    let request = DecodeRequest { isa: settings.isa, pool: &settings.pool, channels };
    colours(without_panic(|| decode(file, request))?, request, false)
}

/// `pixels` are interleaved, in 8 or in 16 big-endian bits.
pub fn encode_png(
    [height, width]: [usize; 2],
    channels: usize,
    pixels: &[u8],
    software: Option<&str>,
) -> std::io::Result<Vec<u8>> {
    use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels - 1]);
    let is_deep = pixels.len() > height * width * channels;
    encoder.set_depth(if is_deep { png::BitDepth::Sixteen } else { png::BitDepth::Eight });
    encoder.set_compression(png::Compression::Fast);
    software.into_iter().try_for_each(|name| encoder.add_text_chunk("Software".to_string(), name.to_string()))?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}
