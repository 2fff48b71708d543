//! What a page's samples stand for. Images are shown as Pillow shows them; masks and maps keep the stored numbers.

use super::codec::Codec;
use super::layout::Layout;
use super::tags::{
    self, INKS, MIN_IS_BLACK, MIN_IS_WHITE, PALETTE, RGB, TRANSPARENCY_MASK, YCBCR, broken, unsupported,
};
use super::ycbcr::YCbCr;
use crate::array::{DType, Element, Fault, Tensor};
use crate::decode::directory::Directory;
use crate::decode::picture::{Colours, Purpose};

const PREMULTIPLIED_ALPHA: u64 = 1;
const PLAIN_ALPHA: u64 = 2;

fn name_of(photometric: u64) -> &'static str {
    match photometric {
        RGB => "RGB",
        PALETTE => "palette",
        INKS => "CMYK",
        YCBCR => "YCbCr",
        8..=10 => "Lab",
        32803 => "a colour filter array",
        32844 | 32845 => "LogLuv",
        34892 => "linear raw",
        _ => "unknown",
    }
}

fn palette(directory: &Directory, bits: usize) -> Result<Colours, Fault> {
    let levels = directory.numbers(tags::COLOR_MAP, 3 << 16)?;
    let len = levels.len() / 3;
    let entry = |i: usize| std::array::from_fn(|k| if k < 3 { (levels[k * len + i] >> 8) as u8 } else { 255 });
    Ok(Colours::Palette((0..len.min(1 << bits)).map(entry).collect()))
}

fn divide_by_alpha<T: Element>(pixels: &mut Tensor, (colours, alpha_at): (usize, usize), divide: impl Fn(T, T) -> T) {
    for pixel in pixels.buffer.elements_mut::<T>().chunks_exact_mut(pixels.shape[2]) {
        let alpha = pixel[alpha_at];
        pixel[..colours].iter_mut().for_each(|value| *value = divide(*value, alpha));
    }
}

pub struct Meaning {
    pub colours: Colours,
    pub ycbcr: Option<YCbCr>,
    /// It is min-is-white, but of a kind that Pillow does not invert.
    pub stays_negative: bool,
    /// The last sample is alpha.
    pub has_alpha: bool,
    /// Of 8 or fewer. White becomes 255.
    bits: usize,
    inverts: bool,
    /// How many samples were multiplied by alpha, and which one that is.
    premultiplier: Option<(usize, usize)>,
    /// The value of an opaque alpha.
    opaque: u64,
}

impl Meaning {
    /// `channels` is the field's count.
    pub fn of(directory: &Directory, layout: &Layout, purpose: Purpose, channels: usize) -> Result<Meaning, Fault> {
        let samples = layout.samples;
        let dtype = layout.coding.dtype;
        let bits = layout.coding.bits;
        let is_image = purpose == Purpose::Image;
        let is_jpeg = matches!(layout.codec, Codec::Jpeg { .. });
        let photometric = directory.number(tags::PHOTOMETRIC)?.unwrap_or(MIN_IS_BLACK);
        let extras = directory.numbers(tags::EXTRA_SAMPLES, samples)?;
        let is_grey = matches!(photometric, MIN_IS_WHITE | MIN_IS_BLACK | TRANSPARENCY_MASK);
        let has_alpha = matches!(extras[..], [PREMULTIPLIED_ALPHA | PLAIN_ALPHA]);
        let has_one_band = samples == 1 || (samples == 2 && has_alpha);
        let colours = match (photometric, samples, dtype) {
            (PALETTE, 1, DType::U8) if directory.has(tags::COLOR_MAP) => palette(directory, bits)?,
            (PALETTE, 1, DType::U16) if is_image && directory.has(tags::COLOR_MAP) => palette(directory, bits)?,
            (PALETTE, 1, _) if is_image && !directory.has(tags::COLOR_MAP) => return Err(broken("it has no ColorMap")),
            (YCBCR, 3, DType::U8) if bits == 8 => Colours::Rgb,
            (RGB, 3 | 4, _) => Colours::Rgb,
            (INKS, 4, DType::U8) if directory.number(tags::INK_SET)? != Some(2) => Colours::Print,
            (RGB | YCBCR, 1, _) => Colours::Grey { bits: 8 },
            _ if is_grey && has_one_band => Colours::Grey { bits: 8 },
            _ if is_grey || photometric == RGB || !is_image => Colours::Bands,
            (INKS, ..) if samples == channels => Colours::Bands,
            (INKS, 4, DType::U8) => return Err(unsupported(tags::INK_SET, "not CMYK", "save it as RGB")),
            _ => {
                let value = format_args!("{photometric} ({}), with {samples} × {dtype},", name_of(photometric));
                let fix = "save it as RGB or grey, or declare `kind: map` for the stored numbers";
                return Err(unsupported(tags::PHOTOMETRIC, value, fix));
            }
        };
        let ycbcr = match photometric == YCBCR && colours == Colours::Rgb {
            // Each such chunk is decoded to RGB.
            true if is_jpeg && layout.chunk_samples == 3 => None,
            true if is_jpeg => Some(YCbCr::OF_JPEG),
            true => Some(YCbCr::of(directory)?),
            false => None,
        };
        let are_levels = is_image && dtype == DType::U8 && !matches!(colours, Colours::Palette(_) | Colours::Bands);
        let is_negative = is_image && photometric == MIN_IS_WHITE;
        let premultiplier = extras.iter().position(|&extra| is_image && extra == PREMULTIPLIED_ALPHA);
        let premultiplier = premultiplier.map(|extra| (samples - extras.len(), samples - extras.len() + extra));
        if premultiplier.is_some() && !matches!(dtype, DType::U8 | DType::U16 | DType::F16 | DType::F32 | DType::F64) {
            let value = format_args!("premultiplied alpha, in {dtype},");
            return Err(unsupported(tags::EXTRA_SAMPLES, value, "save it with unassociated alpha"));
        }
        Ok(Meaning {
            colours,
            ycbcr,
            has_alpha: matches!(extras[..], [.., PREMULTIPLIED_ALPHA | PLAIN_ALPHA]),
            stays_negative: is_negative && !are_levels,
            bits: if are_levels { bits } else { 8 },
            inverts: is_negative && are_levels,
            premultiplier,
            opaque: if are_levels { 255 } else { u64::MAX >> (64 - bits) },
        })
    }

    /// From the stored numbers to what they show.
    pub fn show(&self, pixels: &mut Tensor) {
        if self.bits < 8 {
            let white = (1u16 << self.bits) - 1;
            let levels: [u8; 256] = std::array::from_fn(|value| ((value as u16 * 255 + white / 2) / white) as u8);
            pixels.buffer.bytes_mut().iter_mut().for_each(|value| *value = levels[usize::from(*value)]);
        }
        if let Some(at) = self.premultiplier {
            let whole = |value: u64, alpha: u64| (value * self.opaque).checked_div(alpha).unwrap_or(0).min(self.opaque);
            let real = |value: f64, alpha: f64| if alpha == 0.0 { 0.0 } else { value / alpha };
            match pixels.dtype {
                DType::U8 => divide_by_alpha(pixels, at, |v: u8, a| whole(v.into(), a.into()) as u8),
                DType::U16 => divide_by_alpha(pixels, at, |v: u16, a| whole(v.into(), a.into()) as u16),
                DType::F16 => {
                    divide_by_alpha(pixels, at, |v: half::f16, a| half::f16::from_f64(real(v.into(), a.into())))
                }
                DType::F32 => divide_by_alpha(pixels, at, |v: f32, a| real(v.into(), a.into()) as f32),
                _ => divide_by_alpha(pixels, at, real),
            }
        }
        if self.inverts {
            pixels.buffer.bytes_mut().iter_mut().step_by(pixels.shape[2]).for_each(|value| *value = !*value);
        }
    }
}
