//! Fields that are made of several samples' fields.

use super::annotations::class_weights;
use super::geometry::Geometry;
use super::value::Value;
use crate::array::{Fault, Tensor};
use crate::plan::image::Image;
use std::sync::Arc;

/// The rows of the classes' weights, mixed in the given shares.
pub fn mix_labels(parts: &[(&Value, f64)], classes: usize) -> Result<Value, Fault> {
    let mut mixed = vec![0.0; classes];
    for (value, share) in parts {
        let Value::Array(label) = value else {
            return Err(Fault::mismatch("a label with several views cannot be mixed"));
        };
        mixed.iter_mut().zip(class_weights(label, classes)?).for_each(|(sum, weight)| *sum += weight * *share as f32);
    }
    Ok(Value::Array(Arc::new(Tensor::from_slice(vec![classes], &mixed))))
}

/// Adds the boxes or keypoints of `more`, or the masks or labels that belong to them.
pub fn append(value: &mut Value, more: &Value) -> Result<(), Fault> {
    match (value, more) {
        (Value::Boxes(boxes), Value::Boxes(more)) => boxes.items.extend(&more.items),
        (Value::Keypoints(points), Value::Keypoints(more)) if points.items.is_empty() => *points = more.clone(),
        (Value::Keypoints(points), Value::Keypoints(more))
            if more.items.is_empty() || points.has_visibility == more.has_visibility =>
        {
            points.items.extend(&more.items)
        }
        (Value::Instances { masks, .. }, Value::Instances { masks: more, .. }) => masks.extend(more.iter().cloned()),
        (Value::Array(_), Value::Array(more)) if more.shape.first() == Some(&0) => {}
        (Value::Array(rows), Value::Array(more)) if rows.shape.first() == Some(&0) => *rows = more.clone(),
        (Value::Array(rows), Value::Array(more))
            if (rows.dtype, rows.shape.get(1..)) == (more.dtype, more.shape.get(1..)) =>
        {
            let shape = [&[rows.shape[0] + more.shape[0]], &rows.shape[1..]].concat();
            *rows = Arc::new(Tensor::from_bytes(rows.dtype, shape, &[rows.bytes(), more.bytes()].concat()));
        }
        _ => return Err(Fault::mismatch("its rows differ in dtype or shape between samples")),
    }
    Ok(())
}

/// For boxes or keypoints, or for a field that has a row for each of them, if it `is_owned`.
pub fn keep_rows(value: &mut Value, kept: &[usize], is_owned: bool) {
    match value {
        Value::Boxes(boxes) => boxes.items = kept.iter().map(|&row| boxes.items[row]).collect(),
        Value::Instances { masks, .. } => *masks = kept.iter().map(|&row| masks[row].clone()).collect(),
        Value::Array(rows) => *rows = Arc::new(rows.rows(kept)),
        Value::Keypoints(points) => {
            let each = if is_owned { points.per_object } else { 1 };
            points.items =
                kept.iter().flat_map(|&row| points.items.iter().skip(row * each).take(each)).copied().collect();
        }
        Value::Raster(_) | Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Views(_) => {}
    }
}

/// One sample's place in a picture that is made of several.
pub struct Piece {
    /// The part of the sample that is seen. It may reach outside.
    pub window: Geometry,
    /// `[top, left]` in the picture.
    pub at: [usize; 2],
}

/// Pieces that cover `size`, later ones on top, as one value.
pub fn assemble<'v>(
    size: [usize; 2],
    pieces: impl Iterator<Item = (&'v Value, &'v Piece)>,
) -> Result<Option<Value>, Fault> {
    let mut whole = None;
    let mut images = Vec::new();
    for (value, Piece { window, at }) in pieces {
        let mut value = value.clone();
        window.apply(&mut value);
        if let Value::Raster(raster) = &value {
            images.push((at.map(|at| at * raster.scale), raster.image.clone()));
        } else {
            Geometry::Window { corner: at.map(|at| -(at as isize)), size, fill: vec![0.0] }.apply(&mut value);
        }
        match &mut whole {
            None => whole = Some(value),
            Some(Value::Raster(_)) => {}
            Some(whole) => append(whole, &value)?,
        }
    }
    if let Some(Value::Raster(raster)) = &mut whole {
        raster.image = Image::paste(size.map(|side| side * raster.scale), images);
    }
    Ok(whole)
}
