use super::picture::{Colours, DecodeRequest, Picture, damaged, exif_orientation, without_panic};
use crate::array::buffer::Pool;
use crate::array::dtype::DType;
use crate::array::fault::Fault;
use crate::array::region::Region;
use crate::array::tensor::{Decoded, Deferred, Tensor, TensorView};
use crate::kernels::simd::Isa;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

struct Opened<'a> {
    decoder: JpegDecoder<ZCursor<&'a [u8]>>,
    shape: [usize; 3],
    colours: Colours,
    orientation: u8,
}

fn failed(error: zune_jpeg::errors::DecodeErrors) -> Fault {
    damaged("JPEG", error)
}

fn open(file: &[u8]) -> Result<Opened<'_>, Fault> {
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
    let ((width, height), orientation) =
        (decoder.dimensions().unwrap_or_default(), exif_orientation(decoder.exif().map(Vec::as_slice)));
    Ok(Opened { decoder, shape: [height, width, space.num_components()], colours, orientation })
}

pub fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let Opened { mut decoder, shape, colours, orientation } = open(file)?;
    let mut pixels = request.used_room(DType::U8, shape)?;
    decoder.decode_into(pixels.buffer.bytes_mut()).map_err(failed)?;
    Ok(Picture { pixels, colours, orientation })
}

/// The shape of a file that needs no conversion or turn, and whose end shows that it is not truncated.
fn shape_if_plain(file: &[u8], channels: usize, applies_exif: bool) -> Option<[usize; 3]> {
    let opened = (file.starts_with(&[0xFF, 0xD8]) && file.ends_with(&[0xFF, 0xD9])).then(|| open(file).ok())??;
    let is_plain =
        opened.colours != Colours::Print && opened.shape[2] == channels && (opened.orientation == 1 || !applies_exif);
    let is_sane = !opened.shape.contains(&0) && crate::graph::limits::IMAGE.admit(&opened.shape).is_ok();
    (is_plain && is_sane && opened.decoder.buffers_all_coefficients() == Some(false)).then_some(opened.shape)
}

struct Waiting<'a> {
    file: Cow<'a, [u8]>,
    pool: Pool,
    isa: Isa,
}

impl Waiting<'_> {
    /// Rows above are only entropy-decoded, and rows below are never looked at.
    fn decode_rows(&self, rows: Range<usize>) -> Result<Tensor, Fault> {
        let Opened { mut decoder, shape, .. } = open(&self.file)?;
        let (mut pixels, stride) = (
            DecodeRequest { isa: self.isa, pool: &self.pool, channels: shape[2] }.used_room(DType::U8, shape)?,
            shape[1] * shape[2],
        );
        if rows.len() == shape[0] {
            return decoder.decode_into(pixels.buffer.bytes_mut()).map(|()| pixels).map_err(failed);
        }
        let (mut session, mut y) = (decoder.scanline_output(), 0);
        session.start().map_err(failed)?;
        while y < rows.end {
            let status = match rows.start.saturating_sub(y) {
                0 => session.read_scanlines(&mut pixels.buffer.bytes_mut()[y * stride..rows.end * stride], stride),
                above => session.skip_scanlines(above),
            };
            match status.map_err(failed)? {
                ScanlineReadStatus::RowsProcessed { rows: done @ 1.. } => y += done,
                _ => return Err(damaged("JPEG", "its data ends early")),
            }
        }
        Ok(pixels)
    }
}

impl Deferred for Waiting<'_> {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let pixels = without_panic(|| self.decode_rows(wanted.along(0)))?;
        Ok(Decoded { region: Region::whole([pixels.shape[0], pixels.shape[1]]), pixels })
    }
}

/// The picture, to be decoded in part. A file that must be decoded whole is given back.
pub fn defer<'a>(
    file: Cow<'a, [u8]>,
    request: DecodeRequest,
    applies_exif: bool,
) -> Result<TensorView<'a>, Cow<'a, [u8]>> {
    let Ok(Some(shape)) = without_panic(|| Ok(shape_if_plain(&file, request.channels, applies_exif))) else {
        return Err(file);
    };
    let waiting = Waiting { file, pool: request.pool.clone(), isa: request.isa };
    Ok(TensorView::deferred(DType::U8, shape.to_vec(), Arc::new(waiting)))
}
