//! PBM, PGM and PPM, plain and binary.

use super::channels::unpack;
use super::decoder::Decoder;
use super::picture::{Colours, DecodeRequest, Picture, Purpose, damaged};
use crate::array::{DType, Element, Fault, Tensor};

pub const PNM: Decoder = Decoder::new("PPM, PGM", &["ppm", "pgm"], is_pnm, |file, to| {
    to.picture(file, |file, request| decode(file, request, to.conversion.purpose))
});

fn is_pnm(start: &[u8]) -> bool {
    let [b'P', b'1'..=b'6', rest @ ..] = start else { return false };
    matches!(rest.trim_ascii_start(), [b'#' | b'0'..=b'9', ..]) && !rest[0].is_ascii_digit()
}

fn failed(cause: &str) -> Fault {
    damaged("PBM, PGM or PPM", cause)
}

struct Words<'a>(&'a [u8]);

impl Words<'_> {
    fn skip_comment(&mut self) {
        if self.0.starts_with(b"#") {
            self.0 = &self.0[self.0.iter().take_while(|byte| !b"\r\n".contains(byte)).count()..];
        }
    }

    fn number(&mut self, most_digits: usize) -> Result<usize, Fault> {
        while let [b'#' | b' ' | b'\t'..=b'\r', ..] = self.0 {
            self.skip_comment();
            self.0 = self.0.get(1..).unwrap_or_default();
        }
        let len = self.0.iter().take(most_digits).take_while(|byte| byte.is_ascii_digit()).count();
        let number = str::from_utf8(&self.0[..len]).ok().and_then(|digits| digits.parse().ok());
        self.0 = &self.0[len..];
        number.ok_or_else(|| failed("a number is missing"))
    }
}

fn read_plain(mut words: Words, pixels: &mut Tensor, white: usize, most_digits: usize) -> Result<(), Fault> {
    let dtype = pixels.dtype;
    let bytes = pixels.buffer.bytes_mut();
    for i in 0..bytes.len() / dtype.size() {
        match words.number(most_digits)? {
            value if value <= white => dtype.write(bytes, i, value as f64),
            _ => return Err(failed("a value lies above the header's largest")),
        }
    }
    Ok(())
}

/// Makes `white` the dtype's largest value.
fn stretch<T: Element + Into<usize>>(pixels: &mut Tensor, white: usize, top: T, from_real: fn(f64) -> T) {
    if white != top.into() {
        let level = |value: usize| from_real((value as f64 / white as f64 * top.into() as f64).round_ties_even());
        let levels: Vec<T> = (0..=white).map(level).collect();
        pixels.buffer.elements_mut::<T>().iter_mut().for_each(|value| *value = levels[white.min((*value).into())]);
    }
}

fn decode(file: &[u8], request: DecodeRequest, purpose: Purpose) -> Result<Picture, Fault> {
    let is_plain = file[1] <= b'3';
    let is_bilevel = matches!(file[1], b'1' | b'4');
    let mut words = Words(&file[2..]);
    let channels = if matches!(file[1], b'3' | b'6') { 3 } else { 1 };
    let width = words.number(usize::MAX)?;
    let height = words.number(usize::MAX)?;
    let (white, dtype) = match if is_bilevel { 1 } else { words.number(usize::MAX)? } {
        white @ 1..=255 => (white, DType::U8),
        white @ 256..=65535 => (white, DType::U16),
        _ => return Err(failed("its largest value is not from 1 to 65535")),
    };
    words.skip_comment();
    let row_len =
        if is_bilevel && !is_plain { width.div_ceil(8) } else { width.saturating_mul(channels * dtype.size()) };
    let data = words.0.get(1..).and_then(|data| data.get(..row_len.saturating_mul(height)));
    let data = data.or((is_plain && words.0.len() / channels >= width.saturating_mul(height)).then_some(&[]));
    let data = data.ok_or_else(|| failed("it is shorter than its header says"))?;
    let mut pixels = request.used_room(dtype, [height, width, channels])?;
    if is_plain {
        read_plain(words, &mut pixels, white, if is_bilevel { 1 } else { usize::MAX })?;
    } else {
        pixels.buffer.bytes_mut()[..data.len()].copy_from_slice(data);
        match dtype {
            DType::U16 => pixels.buffer.elements_mut().iter_mut().for_each(|value| *value = u16::from_be(*value)),
            _ => unpack(&mut pixels, if is_bilevel { 1 } else { 8 }),
        }
    }
    match (purpose, dtype) {
        // These files store black as 1.
        _ if is_bilevel => pixels.buffer.bytes_mut().iter_mut().for_each(|value| *value ^= 1),
        (Purpose::Mask | Purpose::Map, _) => {}
        (Purpose::Image, DType::U8) => stretch(&mut pixels, white, u8::MAX, |value| value as u8),
        (Purpose::Image, _) => stretch(&mut pixels, white, u16::MAX, |value| value as u16),
    }
    let bits = if is_bilevel { 1 } else { 8 * dtype.size() as u8 };
    Ok(Picture { pixels, colours: if channels == 3 { Colours::Rgb } else { Colours::Grey { bits } }, orientation: 1 })
}
