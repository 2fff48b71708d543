//! The calls of libwebp, whose vector code decodes lossy pictures.

use crate::array::Region;
use libwebp_sys::{VP8StatusCode, WEBP_CSP_MODE, WebPDecode, WebPDecoderConfig, WebPGetFeatures, WebPRGBABuffer};

/// `[height, width, channels]`. `None` unless the file starts as one lossy picture.
pub fn shape_of_lossy(file: &[u8]) -> Option<[usize; 3]> {
    const LOSSY: i32 = 1;
    let mut features = WebPDecoderConfig::new().ok()?.input;
    // SAFETY: it reads no more than the file's length, and writes only the features.
    let status = unsafe { WebPGetFeatures(file.as_ptr(), file.len(), &mut features) };
    let shape = [features.height as usize, features.width as usize, if features.has_alpha == 0 { 3 } else { 4 }];
    (status == VP8StatusCode::VP8_STATUS_OK && features.format == LOSSY && features.has_animation == 0).then_some(shape)
}

/// Fills `out` with RGB or RGBA. The region must start at even places, and its edges are taken for the picture's when
/// chroma is enlarged. `None` if there is damage in or above it.
pub fn decode(file: &[u8], region: Region, channels: usize, out: &mut [u8]) -> Option<()> {
    let mut config = WebPDecoderConfig::new().ok()?;
    config.options.use_cropping = 1;
    config.options.crop_top = region.corner[0].try_into().ok()?;
    config.options.crop_left = region.corner[1].try_into().ok()?;
    config.options.crop_height = region.size[0].try_into().ok()?;
    config.options.crop_width = region.size[1].try_into().ok()?;
    config.output.colorspace = if channels == 4 { WEBP_CSP_MODE::MODE_RGBA } else { WEBP_CSP_MODE::MODE_RGB };
    config.output.is_external_memory = 1;
    let stride = (region.size[1] * channels).try_into().ok()?;
    config.output.u.RGBA = WebPRGBABuffer { rgba: out.as_mut_ptr(), stride, size: out.len() };
    // SAFETY: it reads no more than the file's length. It checks that the region fits `out`, which it does not keep.
    let status = unsafe { WebPDecode(file.as_ptr(), file.len(), &mut config) };
    (status == VP8StatusCode::VP8_STATUS_OK).then_some(())
}
