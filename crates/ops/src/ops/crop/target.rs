//! The object or the pixel that a crop is drawn around.

use super::containing::Containing;
use super::mask_pixel::{draw_by_ids, draw_foreground};
use crate::ops::compile::unknown_field;
use crate::ops::prelude::*;
use crate::plan::{Coordinates, Foreground};

/// The first of the step's fields that holds boxes.
pub fn needs_boxes<'a>(step: &'a Check, around: &str, fix: &str) -> Outcome<(&'a str, &'a FieldType)> {
    let missing = || Problem::new(format!("this step crops around {around}, and there are none"), fix).inferred();
    step.fields().find(|(_, field)| field.kind == Kind::Boxes).ok_or_else(missing)
}

/// `[x0, y0, x1, y1]` of all the boxes that are left.
pub fn boxes_left(sample: &Draw) -> Vec<[f64; 4]> {
    let fields = sample.values().filter_map(|(value, _)| value.boxes());
    fields.flat_map(|boxes| boxes.survivors().into_iter().map(|row| boxes.items[row].corners)).collect()
}

pub fn check_target(step: &Check, containing: &Containing) -> Outcome {
    let name = containing.field();
    check_field(step, name)
        .map_err(|problem| if let Containing::Options(_) = containing { problem.at("field") } else { problem })?;
    containing.check_ids(&step.types[name])
}

fn check_field(step: &Check, name: &str) -> Outcome {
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
pub fn draw_target(sample: &mut Draw, containing: &Containing) -> Outcome<Option<[f64; 4]>> {
    let name = containing.field();
    let field = &sample.touched[name];
    let rasters = sample.fields.leaves(name).into_iter();
    let masks: Vec<_> =
        rasters.filter_map(|value| if let Value::Raster(mask) = value { Some(mask) } else { None }).collect();
    let drawn = match masks[..] {
        [_, ..] if !containing.is_as_short_form() => draw_by_ids(sample, containing, field, &masks),
        [mask] if mask.kept_census(&mask.image).is_some() => draw_foreground(sample, field, mask),
        _ => return search(sample, name),
    };
    drawn.map_err(|fault| Problem::caused_by(fault, "the mask cannot be read"))
}

/// As `draw_target`, by going through all of the field.
fn search(sample: &mut Draw, name: &str) -> Outcome<Option<[f64; 4]>> {
    let mut places = Vec::new();
    let mut masks = Vec::new();
    let owners = sample.fields.leaves(sample.touched[name].of.as_deref().unwrap_or(name));
    for (view, value) in sample.fields.leaves(name).into_iter().enumerate() {
        let owner = owners.get(view).and_then(|owner| owner.coordinates());
        let is_left = |row: usize| owner.is_none_or(|owner| owner.is_left(row));
        match value {
            Value::Annotation(annotation) => {
                let extents = annotation.coordinates.extents();
                places.extend(extents.into_iter().filter(|(row, _)| is_left(*row)).map(|(_, extent)| extent));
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
