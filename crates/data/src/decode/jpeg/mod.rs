//! JPEG. Baseline files are decoded here, whole or in part, to the bytes that the library gives for all others.

mod baseline;
mod entries;
mod entropy;
mod header;
mod huffman;
mod library;
mod planes;
mod scan;
mod segments;
#[cfg(test)]
mod tests;

use super::picture::{Colours, DecodeRequest, Picture};
use crate::array::{DType, Deferred, Fault, Pool, Region, TensorView};
use crate::kernels::simd::Isa;
use baseline::Baseline;
use header::Parts;
use std::borrow::Cow;
use std::sync::Arc;

pub fn decode(file: &[u8], request: DecodeRequest) -> Result<Picture, Fault> {
    let Some(parts) = Parts::of(file) else { return library::decode(file, request) };
    let [height, width, channels] = parts.header.shape();
    let orientation = super::orientation::of_jpeg(file);
    let pixels = Baseline::open(parts, request, None)?.decode(Region::whole([height, width]))?.pixels;
    Ok(Picture { pixels, colours: if channels == 1 { Colours::Grey { bits: 8 } } else { Colours::Rgb }, orientation })
}

/// The picture as it is stored, to be decoded in part. A file that must be decoded whole, or is truncated, is given
/// back. With the file's own [`entry_points`], little outside a rectangle is parsed.
pub fn defer<'a>(
    file: Cow<'a, [u8]>,
    request: DecodeRequest,

    entry_points: Option<&[u8]>,
) -> Result<TensorView<'a>, Cow<'a, [u8]>> {
    let is_plain = |parts: &Parts| parts.header.shape()[2] == request.channels && parts.could_hold_its_size();
    let deferred = Parts::of(&file).filter(is_plain).and_then(|parts| {
        let shape = parts.header.shape().to_vec();
        Some(TensorView::deferred(DType::U8, shape, Arc::new(Baseline::open(parts, request, entry_points).ok()?)))
    });
    deferred.ok_or(file)
}

/// A table for [`defer`], of at most 0.9% of the file's size less 24 bytes. `None` if the file is too small
/// for one, is truncated, or is never decoded in part.
pub fn entry_points(file: &[u8]) -> Option<Vec<u8>> {
    let budget = (file.len() * 9 / 1000).checked_sub(24)?;
    let request = DecodeRequest { isa: Isa::available().pop()?, pool: &Pool::default(), channels: 1 };
    Baseline::open(Parts::of(file).filter(Parts::could_hold_its_size)?, request, None).ok()?.survey(budget)
}

/// For the fuzzer: the corner, size and bytes of a baseline file's rectangle, whose sides are in 255ths of each axis.
pub fn rectangle(
    isa: Isa,
    file: &[u8],
    entry_points: Option<&[u8]>,
    sides: [[u8; 2]; 2],
) -> Option<([[usize; 2]; 2], Vec<u8>)> {
    let parts = Parts::of(file).filter(Parts::could_hold_its_size)?;
    let wanted = Region::spanning([0, 1].map(|axis| {
        let [a, b] = sides[axis].map(|share| usize::from(share) * (parts.header.size[axis] - 1) / 255);
        a.min(b)..a.max(b) + 1
    }))?;
    let request = DecodeRequest { isa, pool: &Pool::default(), channels: 1 };
    let decoded = Baseline::open(parts, request, entry_points).ok()?.decode(wanted).ok()?;
    Some(([wanted.corner, wanted.size], decoded.pixels.bytes().to_vec()))
}
