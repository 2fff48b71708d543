//! Cells whose lists differ in length, as the corners of polygons do.

use super::cell::TableCell;
use crate::array::{DType, Fault, Tensor};
use crate::graph::limits;

/// The longest list at each depth. A list that is less deep than its neighbours stands for a list of itself alone.
pub fn shape_of(cell: &TableCell) -> Vec<usize> {
    let TableCell::List(items) = cell else { return Vec::new() };
    let mut inner: Vec<usize> = Vec::new();
    for mut shape in items.iter().map(shape_of).filter(|shape| shape != &[0] || items.len() == 1) {
        let depth = shape.len().max(inner.len());
        for shape in [&mut shape, &mut inner] {
            shape.splice(0..0, vec![1; depth - shape.len()]);
        }
        inner.iter_mut().zip(shape).for_each(|(most, len)| *most = len.max(*most));
    }
    if inner.is_empty() && matches!(items.first(), Some(TableCell::List(_))) {
        inner.push(0);
    }
    [vec![items.len()], inner].concat()
}

fn fill(cell: &TableCell, shape: &[usize], out: &mut [f64]) -> Result<(), Fault> {
    let no_numbers = || Fault::mismatch("it is no list of coordinates; give a list of numbers for each outline");
    match (cell, shape) {
        (TableCell::List(items), _) if items.is_empty() => {}
        (TableCell::List(items), [_, ..]) => {
            let shape = &shape[shape.len() - shape_of(cell).len()..];
            let len = shape[1..].iter().product::<usize>().max(1);
            items.iter().zip(out.chunks_mut(len)).try_for_each(|(item, out)| fill(item, &shape[1..], out))?;
        }
        // JSON's NaN.
        (TableCell::Missing, _) => {}
        (number, []) => out[0] = number.clone().parsed()?.as_real().ok_or_else(no_numbers)?,
        _ => return Err(no_numbers()),
    }
    Ok(())
}

/// As float64, with NaN after the end of each list.
pub fn filled_up(cell: &TableCell) -> Result<Tensor, Fault> {
    let shape = shape_of(cell);
    let len = limits::IMAGE.admit(&[&shape[..], &[DType::F64.size()]].concat())? / DType::F64.size();
    let mut numbers = vec![f64::NAN; len];
    fill(cell, &shape, &mut numbers)?;
    Ok(Tensor::from_slice(shape, &numbers))
}
