//! NumPy's `.npy` format.
//!
//! The header is parsed here, in 8 µs. The `npyz` crate takes 31 µs, 43 processor seconds to build, and a C compiler.

use super::conversion::retyped;
use super::decoder::{Decoder, Destination, Frames};
use crate::array::{Buffer, DType, Fault, Tensor, TensorView};
use regex_lite::Regex;
use std::sync::LazyLock;

pub const NPY: Decoder = Decoder {
    frames: Some(Frames::OnFirstAxis),
    ..Decoder::new(".npy", &["npy"], |start| start.starts_with(MAGIC), decode)
};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// Nothing beyond this much of a file is looked at to parse its header.
pub const LONGEST_HEADER: usize = 12 + LONGEST_DICTIONARY;
const LONGEST_DICTIONARY: usize = 1 << 16;
const MOST_AXES: usize = 64;

pub struct NpyHeader {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Its byte order is not this machine's.
    swapped: bool,
    /// The first axis varies fastest.
    pub fortran: bool,
    /// Where the elements lie in the file.
    pub elements: std::ops::Range<usize>,
}

static KEYS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let values = [("descr", r#"['"]?([^'"]*)"#), ("fortran_order", "(True|False)"), ("shape", r"\(([^)]*)\)")];
    values.iter().filter_map(|(key, value)| Regex::new(&format!(r#"['"]{key}['"]\s*:\s*{value}"#)).ok()).collect()
});

fn dictionary(file: &[u8]) -> Option<(String, usize)> {
    let (start, len) = match file.strip_prefix(MAGIC)? {
        [1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([*a, *b]))),
        [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([*a, *b, *c, *d]) as usize),
        _ => return None,
    };
    Some((String::from_utf8_lossy(file.get(start..)?.get(..len.min(LONGEST_DICTIONARY))?).into_owned(), start + len))
}

impl NpyHeader {
    /// From the start of a file that is `file_len` long.
    pub fn parse(file: &[u8], file_len: usize) -> Result<NpyHeader, Fault> {
        let damaged = || Fault::damaged("its .npy header is damaged; save it again with `numpy.save`");
        let (text, start) = dictionary(file).ok_or_else(damaged)?;
        let value = |key: usize| {
            KEYS[key].captures(&text).and_then(|found| found.get(1)).map(|found| found.as_str()).ok_or_else(damaged)
        };
        let descr = value(0)?;
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let dtype = *DType::ALL.iter().find(|dtype| dtype.code() == code).ok_or_else(|| {
            Fault::unsupported(match code {
                "O" => "it holds Python objects, which are never unpickled; save an array of numbers".to_string(),
                _ => format!("it holds `{descr}`, and not plain numbers; save an array of integers or floats"),
            })
        })?;
        let axes = value(2)?.split(',').map(|axis| axis.trim().trim_end_matches('L')).filter(|axis| !axis.is_empty());
        let shape: Vec<usize> = axes.map(str::parse).collect::<Result<_, _>>().map_err(|_| damaged())?;
        let bound = shape.iter().try_fold(dtype.size(), |len, &axis| len.checked_mul(axis.max(1)));
        bound.filter(|&bound| shape.len() <= MOST_AXES && bound <= isize::MAX as usize).ok_or_else(damaged)?;
        let len = shape.iter().product::<usize>() * dtype.size();
        if file_len < start + len {
            let has = file_len.saturating_sub(start);
            return Err(Fault::damaged(format!(
                "it is truncated: {dtype} {shape:?} needs {len} bytes, and it has {has}; save or copy it again"
            )));
        }
        let swapped = dtype.size() > 1 && descr.starts_with(if cfg!(target_endian = "little") { '>' } else { '<' });
        Ok(NpyHeader {
            dtype,
            fortran: value(1)? == "True" && shape.len() > 1 && len > 0,
            shape,
            swapped,
            elements: start..start + len,
        })
    }

    /// `None` unless the file's order is this machine's.
    pub fn borrowed<'a>(&self, shape: &[usize], stored: &'a [u8]) -> Option<TensorView<'a>> {
        TensorView::from_bytes(self.dtype, shape, stored).filter(|_| !self.fortran && !self.swapped)
    }

    /// An array of `shape` from its elements as the file orders them.
    pub fn arranged(&self, shape: &[usize], mut buffer: Buffer) -> Tensor {
        let size = self.dtype.size();
        if self.swapped {
            buffer.bytes_mut().chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        if self.fortran {
            let mut rows = Buffer::zeroed(buffer.bytes().len());
            reverse_axes(buffer.bytes(), size, shape, size, rows.bytes_mut());
            buffer = rows;
        }
        Tensor { dtype: self.dtype, shape: shape.to_vec(), buffer }
    }
}

fn decode(file: &[u8], to: &Destination) -> Result<TensorView<'static>, Fault> {
    let header = NpyHeader::parse(file, file.len())?;
    let elements = &file[header.elements.clone()];
    let array = header.borrowed(&header.shape, elements).unwrap_or_else(|| {
        let mut stored = Buffer::zeroed(elements.len());
        stored.bytes_mut().copy_from_slice(elements);
        header.arranged(&header.shape, stored).into()
    });
    if let Some(ids) = to.field.map(|field| field.ids_of_colours(&array)).transpose()?.flatten() {
        return Ok(ids.into());
    }
    Ok(retyped(&array, to.conversion.purpose, to.conversion.dtype)?.unwrap_or_else(|| array.to_tensor()).into())
}

/// Fills `out` with elements of `size` bytes that lie `stride` bytes apart.
pub fn gather(from: &[u8], stride: usize, size: usize, out: &mut [u8]) {
    fn each<const SIZE: usize>(from: &[u8], stride: usize, out: &mut [u8]) {
        for (i, element) in out.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            element.copy_from_slice(&from[i * stride..][..SIZE]);
        }
    }
    match size {
        1 => each::<1>(from, stride, out),
        2 => each::<2>(from, stride, out),
        4 => each::<4>(from, stride, out),
        _ => each::<8>(from, stride, out),
    }
}

/// From Fortran's order, with `stride` bytes between the slices of the first axis, to row-major order.
fn reverse_axes(from: &[u8], stride: usize, shape: &[usize], size: usize, out: &mut [u8]) {
    let [len, inner @ ..] = shape else { return };
    if inner.is_empty() {
        return gather(from, stride, size, out);
    }
    for (i, out) in out.chunks_exact_mut(out.len() / len).enumerate() {
        reverse_axes(&from[i * stride..], stride * len, inner, size, out);
    }
}

/// What precedes an array's bytes in its file.
pub fn header_of(tensor: &TensorView) -> Vec<u8> {
    let order = match tensor.dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    header_for(&format!("{order}{}", tensor.dtype.code()), &tensor.shape)
}

/// `descr` is NumPy's name for the type of the elements.
pub fn header_for(descr: &str, shape: &[usize]) -> Vec<u8> {
    let axes: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({axes}), }}");
    let len = (text.len() + 11).next_multiple_of(64) - 10;
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), format!("{text:0$}\n", len - 1).as_bytes()].concat()
}
