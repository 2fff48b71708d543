use super::{Colours, Order, Picture, damaged, exif_orientation};
use crate::kernels::dtype::DType;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

pub fn decode(file: &[u8], order: Order) -> Result<Picture, String> {
    let failed = |error| damaged("JPEG", error);
    // Without strict mode, a file that is cut short decodes to half a picture.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().map_err(failed)?;
    let (colours, space) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (Colours::Grey { bits: 8 }, ColorSpace::Luma),
        Some(ColorSpace::CMYK | ColorSpace::YCCK) => (Colours::Print, ColorSpace::RGB),
        _ => (Colours::Rgb, ColorSpace::RGB),
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let mut pixels = order.room(DType::U8, [height, width, space.num_components()])?;
    decoder.decode_into(pixels.buffer.bytes_mut()).map_err(failed)?;
    Ok(Picture { pixels, colours, orientation: exif_orientation(decoder.exif().map(Vec::as_slice)) })
}
