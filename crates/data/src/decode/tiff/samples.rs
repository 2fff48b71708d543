//! From a row of a chunk to numbers in this machine's byte order.

use super::codec::Codec;
use super::tags::{self, broken, unsupported};
use crate::array::{DType, Fault};
use crate::decode::directory::{Dialect, Directory, Tag};
use bytemuck::Pod;
use std::num::Wrapping;
use std::ops::{AddAssign, Range};

#[derive(Clone, Copy, PartialEq)]
enum Predictor {
    None,
    Differences,
    /// Differences of bytes, after the values' bytes were sorted by significance.
    Float,
}

pub struct SampleCoding {
    /// The smallest that holds `bits`.
    pub dtype: DType,
    pub bits: usize,
    predictor: Predictor,
    dialect: Dialect,
}

fn same_for_all(directory: &Directory, tag: Tag, samples: usize) -> Result<u64, Fault> {
    match &directory.numbers(tag, samples)?[..] {
        [] => Ok(1),
        [first, rest @ ..] if rest.iter().all(|other| other == first) => Ok(*first),
        mixed => Err(unsupported(tag, format_args!("{mixed:?}"), "save it with one type for all bands")),
    }
}

fn dtype_of(format: u64, bits: u64) -> Result<DType, Fault> {
    Ok(match (format, bits) {
        (_, 0) => return Err(broken("its BitsPerSample is 0")),
        (1 | 4, ..=8) => DType::U8,
        (1 | 4, ..=16) => DType::U16,
        (1 | 4, ..=32) => DType::U32,
        (1 | 4, 64) => DType::U64,
        (2, ..=8) => DType::I8,
        (2, ..=16) => DType::I16,
        (2, ..=32) => DType::I32,
        (2, 64) => DType::I64,
        (3, 16) => DType::F16,
        (3, 32) => DType::F32,
        (3, 64) => DType::F64,
        (1..=4, _) => return Err(unsupported(tags::BITS_PER_SAMPLE, bits, "save it with 16, 32 or 64 bits")),
        (5 | 6, _) => return Err(unsupported(tags::SAMPLE_FORMAT, "complex", "save the two parts as bands")),
        _ => return Err(unsupported(tags::SAMPLE_FORMAT, format, "save it as integers or floats")),
    })
}

fn accumulate<T: Pod + AddAssign>(row: &mut [u8], stride: usize) {
    fn in_registers<T: Pod + AddAssign, const N: usize>(values: &mut [T]) {
        let mut sums = [T::zeroed(); N];
        for pixel in values.as_chunks_mut::<N>().0 {
            sums.iter_mut().zip(*pixel).for_each(|(sum, difference)| *sum += difference);
            *pixel = sums;
        }
    }
    let values: &mut [T] = bytemuck::cast_slice_mut(row);
    match stride {
        1 => in_registers::<T, 1>(values),
        2 => in_registers::<T, 2>(values),
        3 => in_registers::<T, 3>(values),
        4 => in_registers::<T, 4>(values),
        _ => {
            let mut pixels = values.chunks_exact_mut(stride);
            let Some(mut left) = pixels.next() else { return };
            for pixel in pixels {
                pixel.iter_mut().zip(&*left).for_each(|(value, left)| *value += *left);
                left = pixel;
            }
        }
    }
}

fn swap_bytes<const N: usize>(row: &mut [u8]) {
    row.as_chunks_mut::<N>().0.iter_mut().for_each(|value| value.reverse());
}

/// Keeps the low bytes of `value`.
fn store(value: u64, slot: &mut [u8]) {
    let skipped = if cfg!(target_endian = "big") { 8 - slot.len() } else { 0 };
    slot.iter_mut().zip(&value.to_ne_bytes()[skipped..]).for_each(|(slot, byte)| *slot = *byte);
}

impl SampleCoding {
    pub fn of(directory: &Directory, samples: usize, codec: &Codec) -> Result<SampleCoding, Fault> {
        let bits = same_for_all(directory, tags::BITS_PER_SAMPLE, samples)?;
        let dtype = dtype_of(same_for_all(directory, tags::SAMPLE_FORMAT, samples)?, bits)?;
        let bits = bits as usize;
        if let Some((_, name)) = codec.fixed_bits().filter(|&(fixed, _)| fixed != bits) {
            let value = format_args!("{bits}, with {name} compression,");
            return Err(unsupported(tags::BITS_PER_SAMPLE, value, "save it with deflate, LZW or ZSTD"));
        }
        if bits == 24 && !directory.dialect.is_big_endian {
            let value = "24, in a little-endian file, whose writers disagree on the order of the bytes,";
            return Err(unsupported(tags::BITS_PER_SAMPLE, value, "save it with 32 bits"));
        }
        // Readers disagree on packed samples too, with whatever compression.
        let has_predictor = codec.takes_predictor() || (bits != 8 * dtype.size() && bits > 1);
        let predictor = match directory.number(tags::PREDICTOR)?.filter(|_| has_predictor).unwrap_or(1) {
            1 => Predictor::None,
            2 if bits == 8 * dtype.size() => Predictor::Differences,
            3 if dtype.is_float() => Predictor::Float,
            other => {
                let value = format_args!("{other}, with samples of {bits} bits,");
                return Err(unsupported(tags::PREDICTOR, value, "save it without a predictor"));
            }
        };
        Ok(SampleCoding { dtype, bits, predictor, dialect: directory.dialect })
    }

    pub fn is_packed(&self) -> bool {
        self.bits != 8 * self.dtype.size()
    }

    fn unpack(&self, row: &[u8], i: usize) -> u64 {
        let start = i * self.bits;
        let end = start + self.bits;
        let bytes = &row[start / 8..end.div_ceil(8)];
        let word = bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)) >> (end.wrapping_neg() % 8);
        let raised = word << (64 - self.bits);
        let spare = 64 - self.bits;
        match self.dtype {
            DType::I8 | DType::I16 | DType::I32 => (raised as i64 >> spare) as u64,
            _ => raised >> spare,
        }
    }

    /// The values `wanted` of a `row` that has `stride` of them for each pixel. They lie in `row` or in `spare`.
    pub fn decode<'a>(&self, row: &'a mut [u8], stride: usize, wanted: Range<usize>, spare: &'a mut [u8]) -> &'a [u8] {
        let size = self.dtype.size();
        if self.is_packed() {
            spare.chunks_exact_mut(size).zip(wanted.clone()).for_each(|(slot, i)| store(self.unpack(row, i), slot));
            return &spare[..wanted.len() * size];
        }
        if self.predictor == Predictor::Float {
            accumulate::<Wrapping<u8>>(row, stride);
            for (rank, bytes) in row.chunks_exact(row.len() / size).enumerate() {
                let place = if cfg!(target_endian = "big") { rank } else { size - 1 - rank };
                spare.chunks_exact_mut(size).zip(&bytes[wanted.clone()]).for_each(|(slot, byte)| slot[place] = *byte);
            }
            return &spare[..wanted.len() * size];
        }
        let first = if self.predictor == Predictor::None { wanted.start } else { 0 };
        let needed = &mut row[first * size..wanted.end * size];
        match size {
            _ if self.dialect.is_big_endian == cfg!(target_endian = "big") => {}
            2 => swap_bytes::<2>(needed),
            4 => swap_bytes::<4>(needed),
            8 => swap_bytes::<8>(needed),
            _ => {}
        }
        match size {
            _ if self.predictor == Predictor::None => {}
            1 => accumulate::<Wrapping<u8>>(needed, stride),
            2 => accumulate::<Wrapping<u16>>(needed, stride),
            4 => accumulate::<Wrapping<u32>>(needed, stride),
            _ => accumulate::<Wrapping<u64>>(needed, stride),
        }
        &row[wanted.start * size..wanted.end * size]
    }

    /// One value of a chunk that the file leaves out.
    pub fn blank(&self, directory: &Directory) -> Result<Vec<u8>, Fault> {
        let text = tags::nodata(directory)?;
        let mut value = vec![0; self.dtype.size()];
        match (text.parse::<i128>(), text.parse::<f64>()) {
            _ if text.is_empty() => {}
            (Ok(whole), _) if matches!(self.dtype, DType::I64 | DType::U64) => store(whole as u64, &mut value),
            (_, Ok(number)) => self.dtype.write(&mut value, 0, number),
            _ => return Err(unsupported(tags::GDAL_NODATA, format_args!("{text:?}"), "make it a number")),
        }
        Ok(value)
    }
}
