//! Progressive and unusual files, which `zune-jpeg` decodes whole.

use super::segments::without_padding;
use crate::array::{DType, Fault};
use crate::decode::orientation;
use crate::decode::picture::{Colours, DecodeRequest, Picture, damaged};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

pub fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    // Without strict mode, a file that is cut short decodes to half a picture. With it, padding is refused.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    if let Err(error) = decoder.decode_headers() {
        return decode(&without_padding(file).ok_or_else(|| damaged("JPEG", error))?, request);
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
