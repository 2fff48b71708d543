//! Arrays of coordinates whose rows differ in length. NaN fills them up.

use crate::array::{Fault, Tensor};

/// The smallest shape that holds all of these, which have equally many axes.
pub fn common_shape<'s>(shapes: impl IntoIterator<Item = &'s [usize]>) -> Vec<usize> {
    let wider = |most: Vec<usize>, shape: Vec<usize>| most.into_iter().zip(shape).map(|(a, b)| a.max(b)).collect();
    shapes.into_iter().map(<[usize]>::to_vec).reduce(wider).unwrap_or_default()
}

/// Writes an array of floats into the bytes of a larger `shape`, whose dtype is `out`'s.
fn write_padded(array: &Tensor, out: &mut Tensor, start: usize, shape: &[usize]) {
    for (i, value) in array.values().enumerate() {
        let mut rest = i;
        let mut stride = 1;
        let mut place = start;
        for (own, padded) in array.shape.iter().zip(shape).rev() {
            place += rest % own * stride;
            rest /= own;
            stride *= padded;
        }
        out.dtype.write(out.buffer.bytes_mut(), place, value);
    }
}

/// Arrays of floats, one after another on the first axis. Each is filled up to the `shape` that comes with it, and
/// those differ in that axis alone. There is at least one.
pub fn joined(arrays: &[(&Tensor, Vec<usize>)]) -> Result<Tensor, Fault> {
    let (first, mut shape) = arrays[0].clone();
    if arrays.iter().any(|(array, _)| array.shape.len() != shape.len()) {
        return Err(Fault::mismatch("its lists differ in depth; write them all in one way"));
    }
    shape[0] = arrays.iter().map(|(_, shape)| shape[0]).sum();
    let len = shape.iter().product();
    let mut all = Tensor::zeros(first.dtype, shape);
    (0..len).for_each(|i| first.dtype.write(all.buffer.bytes_mut(), i, f64::NAN));
    let mut start = 0;
    for (array, shape) in arrays {
        write_padded(array, &mut all, start, shape);
        start += shape.iter().product::<usize>();
    }
    Ok(all)
}

/// The rows of all the arrays, each as long as the longest.
pub fn rows_of(arrays: &[&Tensor]) -> Result<Tensor, Fault> {
    let common = common_shape(arrays.iter().map(|array| &array.shape[..]));
    let with_shape = |&array: &&'_ Tensor| [&array.shape[..1], &common[1..]].concat();
    joined(&arrays.iter().copied().zip(arrays.iter().map(with_shape)).collect::<Vec<_>>())
}
