//! From a file's channels to a field's, with Pillow's arithmetic.

use super::picture::{Colours, DecodeRequest, Picture};
use crate::array::{DType, Element, Fault, Tensor};
use crate::graph::counted;
use crate::kernels::jpeg::turn::triple;

/// Spreads rows of packed values, which lie at the start of `pixels`, to a byte each.
pub fn unpack(pixels: &mut Tensor, bits: u8) {
    if bits >= 8 {
        return;
    }
    let width = pixels.shape[1];
    let bits = usize::from(bits);
    let row_len = (width * bits).div_ceil(8);
    let bytes = pixels.buffer.bytes_mut();
    // Backwards, so that nothing is overwritten before it is read.
    for i in (0..bytes.len()).rev() {
        let bit = i % width * bits;
        bytes[i] = bytes[i / width * row_len + bit / 8] >> (8 - bits - bit % 8) & ((1 << bits) - 1);
    }
}

/// The stored numbers: a palette's indices, and not its colours.
pub fn ids(Picture { pixels, colours, .. }: Picture) -> Result<Tensor, Fault> {
    let size = pixels.dtype.size();
    let channels = pixels.shape[2];
    if channels == 1 {
        return Ok(pixels);
    }
    let each = || pixels.bytes().chunks_exact(channels * size);
    let is_grey = |pixel: &[u8]| pixel[..2 * size] == pixel[size..3 * size];
    let is_rgb = matches!(colours, Colours::Rgb | Colours::Keyed { .. });
    if !(matches!(colours, Colours::Grey { .. }) || (is_rgb && each().all(is_grey))) {
        return Err(Fault::mismatch(
            "it has colours, but a mask has one id for each pixel; list them as `colors` in `inputs`, or save it as a \
             grey or palette PNG",
        ));
    }
    let varies = |channel: usize| {
        each().any(|pixel| pixel[channel * size..][..size] != pixels.bytes()[channel * size..][..size])
    };
    if channels.is_multiple_of(2) && !varies(0) && varies(channels - 1) {
        return Err(Fault::mismatch("only its transparency has a shape; save that channel as a grey PNG"));
    }
    let first: Vec<u8> = each().flat_map(|pixel| &pixel[..size]).copied().collect();
    Ok(Tensor::from_bytes(pixels.dtype, vec![pixels.shape[0], pixels.shape[1], 1], &first))
}

fn convert<Stored: Element, T: Element + Into<u32> + TryFrom<u32>>(
    pixels: &Tensor,
    request: DecodeRequest,
    rgba: impl Fn(&[Stored]) -> [T; 4],
) -> Result<Tensor, Fault> {
    let mut converted = request.used_room(T::DTYPE, [pixels.shape[0], pixels.shape[1], request.channels])?;
    let colours = pixels.buffer.elements().chunks_exact(pixels.shape[2]).map(rgba);
    let grey = |[red, green, blue, _]: [T; 4]| {
        T::try_from((19595 * red.into() + 38470 * green.into() + 7471 * blue.into() + 0x8000) >> 16).unwrap_or(red)
    };
    let out = converted.buffer.elements_mut::<T>();
    match request.channels {
        1 => out.iter_mut().zip(colours).for_each(|(out, colour)| *out = grey(colour)),
        2 => out.as_chunks_mut().0.iter_mut().zip(colours).for_each(|(out, colour)| *out = [grey(colour), colour[3]]),
        3 => out
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(colours)
            .for_each(|(out, [red, green, blue, _])| *out = [red, green, blue]),
        _ => out.as_chunks_mut().0.iter_mut().zip(colours).for_each(|(out, colour)| *out = colour),
    }
    Ok(converted)
}

fn with_alpha<T: Copy>(pixel: &[T], opaque: T) -> [T; 4] {
    match *pixel {
        [red, green, blue] => [red, green, blue, opaque],
        [red, green, blue, alpha] => [red, green, blue, alpha],
        _ => [pixel[0], pixel[0], pixel[0], pixel.get(1).copied().unwrap_or(opaque)],
    }
}

fn keyed<T: Copy + Default + PartialEq>(pixel: &[T], key: [T; 3], opaque: T) -> [T; 4] {
    with_alpha(pixel, if *pixel == key[..pixel.len()] { T::default() } else { opaque })
}

fn entry(palette: &[[u8; 4]], index: u16) -> [u8; 4] {
    palette.get(usize::from(index)).copied().unwrap_or([0, 0, 0, 255])
}

fn lay_over<T: Element + Into<u32> + TryFrom<u32>>(rgba: &mut Tensor, background: [u16; 3], opaque: u32) {
    for [colour @ .., alpha] in rgba.buffer.elements_mut::<T>().as_chunks_mut::<4>().0 {
        let alpha: u32 = (*alpha).into();
        for (level, under) in colour.iter_mut().zip(background) {
            let sum = (*level).into() * alpha + u32::from(under) * (opaque - alpha);
            *level = T::try_from((sum + opaque / 2) / opaque).unwrap_or(*level);
        }
    }
}

/// The picture as it shows on a background, if it may have transparent pixels. Its alpha is then still to be dropped.
pub fn flattened(picture: Picture, request: DecodeRequest, background: [u16; 3]) -> Result<Picture, Fault> {
    let has_alpha = match &picture.colours {
        Colours::Grey { .. } | Colours::Rgb => matches!(picture.pixels.shape[2], 2 | 4),
        Colours::Palette(entries) => entries.iter().any(|entry| entry[3] < u8::MAX),
        Colours::Keyed { .. } => true,
        Colours::Print | Colours::Bands => false,
    };
    if !has_alpha || !matches!(picture.pixels.dtype, DType::U8 | DType::U16) {
        return Ok(picture);
    }
    let orientation = picture.orientation;
    let mut pixels = colours(picture, DecodeRequest { channels: 4, ..request }, false)?;
    match pixels.dtype {
        DType::U8 => lay_over::<u8>(&mut pixels, background, u8::MAX.into()),
        _ => lay_over::<u16>(&mut pixels, background, u16::MAX.into()),
    }
    Ok(Picture { pixels, colours: Colours::Rgb, orientation })
}

/// A picture that cannot be converted is left as it is, for the input check to refuse.
pub fn colours(
    Picture { mut pixels, colours, .. }: Picture,
    request: DecodeRequest,
    rejects: bool,
) -> Result<Tensor, Fault> {
    let channels = pixels.shape[2];
    if let Colours::Grey { bits: bits @ ..8 } | Colours::Keyed { bits: bits @ ..8, .. } = colours {
        let white = (1 << bits) - 1;
        let levels: [u8; 256] = std::array::from_fn(|value| ((value * 255 + white / 2) / white) as u8);
        pixels.buffer.bytes_mut().iter_mut().for_each(|value| *value = levels[usize::from(*value)]);
    }
    let what = match colours {
        Colours::Print => "is CMYK".to_string(),
        Colours::Palette(_) => "has a palette".to_string(),
        _ if channels == request.channels => return Ok(pixels),
        _ => format!("has {} and not {}", counted(channels, "channel"), request.channels),
    };
    if rejects {
        return Err(Fault::mismatch(format!(
            "it {what}, and `other channels` is `reject`; convert the file, or set `other channels: convert`"
        )));
    }
    match (&colours, pixels.dtype) {
        (Colours::Bands, _) => Ok(pixels),
        _ if request.channels > 4 => Ok(pixels),
        (Colours::Palette(entries), DType::U16) => convert(&pixels, request, |index: &[u16]| entry(entries, index[0])),
        (Colours::Palette(entries), _) => convert(&pixels, request, |index: &[u8]| entry(entries, index[0].into())),
        (&Colours::Keyed { key, .. }, DType::U16) => convert(&pixels, request, |pixel| keyed(pixel, key, u16::MAX)),
        (&Colours::Keyed { key, bits }, _) => {
            let white = (1 << bits) - 1;
            let key = key.map(|level| ((level & white) * (255 / white)) as u8);
            convert(&pixels, request, |pixel| keyed(pixel, key, u8::MAX))
        }
        (Colours::Print, _) if channels == 4 => convert(&pixels, request, |inks: &[u8]| {
            let light = |ink: u8| ((u32::from(255 - ink) * u32::from(255 - inks[3]) + 127) / 255) as u8;
            [light(inks[0]), light(inks[1]), light(inks[2]), 255]
        }),
        (_, DType::U8) if (channels, request.channels) == (1, 3) => {
            let mut tripled = request.used_room(DType::U8, [pixels.shape[0], pixels.shape[1], 3])?;
            triple(request.isa, pixels.bytes(), tripled.buffer.bytes_mut());
            Ok(tripled)
        }
        (_, DType::U8) => convert(&pixels, request, |pixel| with_alpha(pixel, u8::MAX)),
        // Sensors have 16 bits, and a band that is lacking there is no alpha.
        (_, DType::U16) if request.channels.is_multiple_of(2) && channels % 2 == 1 => Err(Fault::mismatch(format!(
            "it {what}; correct `channels` in `inputs`, or give a file with all the bands"
        ))),
        (_, DType::U16) => convert(&pixels, request, |pixel| with_alpha(pixel, u16::MAX)),
        _ => Ok(pixels),
    }
}
