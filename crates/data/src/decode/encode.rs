//! From pixels to a file's bytes.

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
    encoder.set_depth(if pixels.len() > height * width * channels {
        png::BitDepth::Sixteen
    } else {
        png::BitDepth::Eight
    });
    encoder.set_compression(png::Compression::Fast);
    software.into_iter().try_for_each(|name| encoder.add_text_chunk("Software".to_string(), name.to_string()))?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}
