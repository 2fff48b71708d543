//! Fields that are made of several samples' fields, or of some of their own rows.

use super::geometry::Geometry;
use super::reflections::Reflection;
use super::value::Value;
use crate::array::{Fault, Tensor};
use crate::plan::image::Image;
use std::sync::Arc;

/// A label as a weight for each class. It is one class, or such weights already.
pub fn class_weights(label: &Tensor, classes: usize) -> Result<Vec<f32>, Fault> {
    match label.values().collect::<Vec<_>>()[..] {
        [class] if label.shape != [classes] && class.fract() == 0.0 && (0.0..classes as f64).contains(&class) => {
            Ok((0..classes).map(|other| f32::from(other as f64 == class)).collect())
        }
        ref weights if label.shape == [classes] => Ok(weights.iter().map(|&weight| weight as f32).collect()),
        _ => Err(Fault::mismatch(format!(
            "a label that is mixed must be one class below {classes}, or {classes} weights"
        ))),
    }
}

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

/// Adds the coordinates of `more`, or the masks or labels that belong to them.
pub fn append(value: &mut Value, more: &Value) -> Result<(), Fault> {
    let unlike = || Fault::mismatch("its rows differ in dtype or shape between samples");
    match (value, more) {
        (Value::Annotation(own), Value::Annotation(more)) => {
            own.coordinates.append(&*more.coordinates).ok_or_else(unlike)?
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
        _ => return Err(unlike()),
    }
    Ok(())
}

/// For coordinates, or for a field that has a row for each of their objects.
pub fn keep_rows(value: &mut Value, kept: &[usize]) {
    match value {
        Value::Annotation(annotation) => annotation.coordinates.keep_rows(kept),
        Value::Instances { masks, .. } => *masks = kept.iter().map(|&row| masks[row].clone()).collect(),
        Value::Array(rows) => *rows = Arc::new(rows.rows(kept)),
        Value::Raster(_) | Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Views(_) => {}
    }
}

/// Adds a row for each copy, to the same values.
pub fn add_reflections(value: &mut Value, copies: &[Reflection]) {
    match value {
        Value::Annotation(annotation) => annotation.coordinates.reflect(copies),
        Value::Instances { masks, blank, origins } => {
            *origins = vec![[0, 0]; masks.len()];
            for copy in copies {
                let (mask, origin) = copy.mask(&masks[copy.row], blank.scale);
                masks.push(mask);
                origins.push(origin);
            }
        }
        Value::Array(rows) => {
            let picked: Vec<usize> = (0..rows.shape[0]).chain(copies.iter().map(|copy| copy.row)).collect();
            *rows = Arc::new(rows.rows(&picked));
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
