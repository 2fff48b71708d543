//! What every decoder is given, and gives.

use crate::array::block::shortage;
use crate::array::{DType, Fault, Pool, Tensor};
use crate::graph::limits;
use crate::kernels::simd::Isa;

/// What a picture is read for. An image is what the file shows; the others are numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Image,
    Map,
    Mask,
}

/// What a picture's channels mean.
#[derive(Clone, PartialEq)]
pub enum Colours {
    /// With alpha if there are two channels. Values below 8 bits are as stored.
    Grey {
        bits: u8,
    },
    /// With alpha if there are four channels.
    Rgb,
    /// Grey or RGB, with one stored colour that is transparent.
    Keyed {
        bits: u8,
        key: [u16; 3],
    },
    /// A CMYK file, as RGB or as its four inks.
    Print,
    Palette(Vec<[u8; 4]>),
    Bands,
}

pub struct Picture {
    /// `[H, W, C]`
    pub pixels: Tensor,
    pub colours: Colours,
    /// EXIF's number, from 1 to 8.
    pub orientation: u8,
}

/// What a decoder is asked for.
#[derive(Clone, Copy)]
pub struct DecodeRequest<'a> {
    pub isa: Isa,
    pub pool: &'a Pool,
    pub channels: usize,
}

impl DecodeRequest<'_> {
    /// Zeroed, because decoders may leave parts alone, or merge packed bits into what is there.
    pub fn room(&self, dtype: DType, shape: [usize; 3]) -> Result<Tensor, Fault> {
        let mut pixels = self.used_room(dtype, shape)?;
        pixels.buffer.bytes_mut().fill(0);
        Ok(pixels)
    }

    /// Room for pixels, if the size that the header claims is within the limit. It holds earlier contents.
    pub fn used_room(&self, dtype: DType, shape: [usize; 3]) -> Result<Tensor, Fault> {
        let claim = |fault: Fault| fault.within(format_args!("its header claims {dtype} {shape:?}"));
        if shape.contains(&0) {
            return Err(claim(Fault::damaged("it has no pixels")));
        }
        let len =
            limits::IMAGE.admit(&[shape[0], shape[1], shape[2].max(self.channels), dtype.size()]).map_err(claim)?;
        Ok(Tensor {
            dtype,
            shape: shape.to_vec(),
            buffer: self.pool.take(len / shape[2].max(self.channels) * shape[2]),
        })
    }
}

pub fn damaged(format: &str, error: impl std::fmt::Display) -> Fault {
    Fault::damaged(format!(
        "this {format} is truncated, damaged or of an unusual kind ({}); replace or remove it",
        error.to_string().trim().trim_matches('"')
    ))
}

/// The decoders are other people's code, and a file must never end the run with a panic.
pub fn without_panic<T>(decode: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    let decoded = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    decoded.unwrap_or_else(|payload| {
        Err(shortage(payload.as_ref()).unwrap_or_else(|| damaged("file", "its decoder gave up")))
    })
}
