//! The object or the pixel that a crop is drawn around.

use crate::ops::compile::unknown_field;
use crate::ops::prelude::*;
use crate::plan::Foreground;

pub fn check_target(step: &Check, name: &str) -> Outcome {
    let field = step.types.get(name).ok_or_else(|| unknown_field(name, step.types))?;
    if field.kind != Kind::Mask && !field.kind.is_annotation() {
        let message = format!("`{name}` is of kind {}, which marks no place", field.kind.name());
        return Err(Problem::new(message, "name boxes, keypoints or a mask"));
    }
    if !step.touched.iter().any(|other| other == name) {
        return Err(Problem::new(format!("this step does not move `{name}`"), "add it to `fields`"));
    }
    Ok(())
}

fn draw_pixel(sample: &mut Draw, masks: Vec<Foreground>) -> Option<[f64; 4]> {
    let counts: Vec<f64> = masks.iter().map(|mask| mask.count() as f64).collect();
    let mask = counts.iter().any(|&count| count > 0.0).then(|| &masks[sample.rng.weighted(&counts)])?;
    mask.pixel(sample.rng.below(mask.count()))
}

/// `[x0, y0, x1, y1]` of one of the field's objects or foreground pixels, if it has any.
pub fn draw_target(sample: &mut Draw, name: &str) -> Outcome<Option<[f64; 4]>> {
    let mut places = Vec::new();
    let mut masks = Vec::new();
    let owners = sample.touched[name].of.as_ref().and_then(|owner| sample.fields.get(owner)).map(Value::leaves);
    for (view, value) in sample.fields.get(name).into_iter().flat_map(Value::leaves).enumerate() {
        let is_left = |row: usize| match owners.as_ref().and_then(|owners| owners.get(view)) {
            Some(Value::Boxes(boxes)) => boxes.survives(row),
            _ => true,
        };
        match value {
            Value::Boxes(boxes) => places.extend(boxes.survivors().map(|row| boxes.items[row].corners)),
            Value::Keypoints(points) => {
                let seen = points
                    .items
                    .iter()
                    .enumerate()
                    .filter(|(i, point)| !point.lost && point.visibility > 0.0 && is_left(i / points.per_object));
                places.extend(seen.map(|(_, point)| [0, 1, 0, 1].map(|axis| point.at[axis])));
            }
            Value::Raster(mask) => masks.push(sample.peers.foreground(&mask.image, mask)?),
            Value::Instances { masks: instances, blank, .. } => {
                for (_, mask) in instances.iter().enumerate().filter(|(row, _)| is_left(*row)) {
                    masks.push(sample.peers.foreground(mask, blank)?);
                }
            }
            Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Array(_) | Value::Views(_) => {}
        }
    }
    Ok(if places.is_empty() { draw_pixel(sample, masks) } else { Some(places[sample.rng.below(places.len())]) })
}
