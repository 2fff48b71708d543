//! NumPy's `.npy` format.

use crate::array::dtype::DType;
use crate::array::fault::Fault;
use crate::array::tensor::{Tensor, TensorView};
use regex_lite::Regex;
use std::sync::LazyLock;

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MOST_AXES: usize = 64;

pub struct Header {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Its byte order is not this machine's.
    swapped: bool,
    fortran: bool,
    /// Where the elements lie in the file.
    elements: std::ops::Range<usize>,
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
    Some((String::from_utf8_lossy(file.get(start..)?.get(..len.min(1 << 16))?).into_owned(), start + len))
}

impl Header {
    /// `file` is the whole file, whose length is checked.
    pub fn parse(file: &[u8]) -> Result<Header, Fault> {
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
        if file.len() < start + len {
            let has = file.len().saturating_sub(start);
            return Err(Fault::damaged(format!(
                "it is truncated: {dtype} {shape:?} needs {len} bytes, and it has {has}; save or copy it again"
            )));
        }
        let swapped = dtype.size() > 1 && descr.starts_with(if cfg!(target_endian = "little") { '>' } else { '<' });
        Ok(Header {
            dtype,
            fortran: value(1)? == "True" && shape.len() > 1,
            shape,
            swapped,
            elements: start..start + len,
        })
    }

    /// The whole array, or one `slice` along its first axis. It is borrowed where the layout allows.
    pub fn read<'a>(&self, file: &'a [u8], slice: Option<usize>) -> TensorView<'a> {
        let (size, elements) = (self.dtype.size(), &file[self.elements.clone()]);
        let shape = &self.shape[usize::from(slice.is_some())..];
        let len = shape.iter().product::<usize>() * size;
        let in_order = &elements[slice.unwrap_or(0) * len..][..len];
        if let Some(view) =
            TensorView::from_bytes(self.dtype, shape, in_order).filter(|_| !self.fortran && !self.swapped)
        {
            return view;
        }
        let mut copy = Tensor::from_bytes(self.dtype, shape.to_vec(), in_order);
        for (i, element) in copy.buffer.bytes_mut().chunks_exact_mut(size).enumerate() {
            if self.fortran {
                let (from, _) =
                    shape.iter().rev().fold((0, i), |(from, rest), axis| (from * axis + rest % axis, rest / axis));
                let from = slice.map_or(from, |slice| from * self.shape[0] + slice);
                element.copy_from_slice(&elements[from * size..][..size]);
            }
            if self.swapped {
                element.reverse();
            }
        }
        copy.into()
    }
}

/// What precedes an array's bytes in its file.
pub fn header_of(tensor: &Tensor) -> Vec<u8> {
    let order = match tensor.dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    let axes: String = tensor.shape.iter().map(|axis| format!("{axis}, ")).collect();
    let text = format!("{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({axes}), }}", tensor.dtype.code());
    let len = (text.len() + 11).next_multiple_of(64) - 10;
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), format!("{text:0$}\n", len - 1).as_bytes()].concat()
}
