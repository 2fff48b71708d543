//! From stored numbers to those of a field.

use crate::array::{Buffer, DType, Fault};
use bytemuck::Pod;

/// So many values at a time pass through float64, in which nibabel scales them too.
const BLOCK: usize = 1024;
/// From here on, float64 leaves out whole numbers.
const INEXACT: f64 = (1u64 << 53) as f64;
/// A scaled value that is farther than this from a whole number was none.
const SCALING_SLACK: f64 = 0.05;

fn widen(dtype: DType, bytes: &[u8], out: &mut [f64]) {
    fn each<T: Pod + Into<f64>>(bytes: &[u8], out: &mut [f64]) {
        out.iter_mut().zip(bytemuck::cast_slice::<_, T>(bytes)).for_each(|(out, &value)| *out = value.into());
    }
    match dtype {
        DType::U8 => each::<u8>(bytes, out),
        DType::U16 => each::<u16>(bytes, out),
        DType::I16 => each::<i16>(bytes, out),
        DType::I32 => each::<i32>(bytes, out),
        DType::F32 => each::<f32>(bytes, out),
        DType::F64 => each::<f64>(bytes, out),
        _ => out.iter_mut().enumerate().for_each(|(i, out)| *out = dtype.read(bytes, i)),
    }
}

/// Gives a value that the dtype does not hold, if there is one. Floats may round.
fn narrow(values: &[f64], dtype: DType, out: &mut [u8]) -> Option<f64> {
    fn each<T: Pod>(
        values: &[f64],
        out: &mut [u8],
        cast: impl Fn(f64) -> T,
        fits: impl Fn(f64, T) -> bool,
    ) -> Option<f64> {
        let mut all_fit = true;
        for (out, &value) in bytemuck::cast_slice_mut(out).iter_mut().zip(values) {
            *out = cast(value);
            all_fit &= fits(value, *out);
        }
        if all_fit { None } else { values.iter().copied().find(|&value| !fits(value, cast(value))) }
    }
    fn is_same(value: f64, stored: impl Into<f64>) -> bool {
        stored.into() == value
    }
    match dtype {
        DType::U8 => each(values, out, |value| value as u8, is_same),
        DType::U16 => each(values, out, |value| value as u16, is_same),
        DType::I16 => each(values, out, |value| value as i16, is_same),
        DType::I32 => each(values, out, |value| value as i32, is_same),
        DType::F32 => each(values, out, |value| value as f32, |value, stored| stored.is_finite() == value.is_finite()),
        _ => {
            values.iter().enumerate().for_each(|(i, &value)| dtype.write(out, i, value));
            let fits = |value: f64| dtype.is_float() || (dtype.holds(value) && value.abs() < INEXACT);
            values.iter().copied().find(|&value| !fits(value))
        }
    }
}

fn misfit(value: f64, dtype: DType, is_scaled: bool) -> Fault {
    let scaled = if is_scaled { ", scaled by its slope and intercept," } else { "" };
    let fix = match value.fract() == 0.0 {
        _ if dtype.is_float() => {
            return Fault::mismatch(format!("the value {value:e} does not fit {dtype}; rescale the file"));
        }
        true => "declare a `dtype` that holds it",
        false => "declare an image as `dtype: float32`, and save a mask as whole numbers",
    };
    Fault::mismatch(format!("the value {value}{scaled} does not fit {dtype}; {fix}"))
}

/// An integer dtype gets every value exactly, or it is an error.
pub fn converted(stored: Buffer, from: DType, scaling: Option<[f64; 2]>, to: DType) -> Result<Buffer, Fault> {
    if from == to && scaling.is_none() {
        return Ok(stored);
    }
    let mut out = Buffer::scratch(stored.bytes().len() / from.size() * to.size());
    let mut block = [0.0; BLOCK];
    for (bytes, out) in stored.bytes().chunks(BLOCK * from.size()).zip(out.bytes_mut().chunks_mut(BLOCK * to.size())) {
        let values = &mut block[..bytes.len() / from.size()];
        widen(from, bytes, values);
        if let Some([slope, intercept]) = scaling {
            values.iter_mut().for_each(|value| *value = *value * slope + intercept);
            // nibabel saves whole numbers as steps of a slope, if it is given floats and an integer header.
            let slack = if to.is_float() { 0.0 } else { (slope.abs() / 2.0).min(SCALING_SLACK) };
            for value in values.iter_mut().filter(|value| slack > 0.0 && (**value - value.round()).abs() <= slack) {
                *value = value.round();
            }
        }
        if let Some(value) = narrow(values, to, out) {
            return Err(misfit(value, to, scaling.is_some()));
        }
    }
    Ok(out)
}
