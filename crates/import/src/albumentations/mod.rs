//! Albumentations, of any generation.

mod blurs;
mod colour;
mod composition;
mod dropout;
mod filters;
mod geometry;
mod pixels;
mod reading;
mod targets;
mod values;
mod warps;
mod weather;

use super::arguments::Transform;
use super::context::{Context, Family, Picture};
use super::step::{Carried, Step};
use serde_json::Value as Json;

const FAMILIES: &[Family] = &[
    // One to a line.
    colour::translate,
    weather::translate,
    dropout::translate,
    filters::translate,
    geometry::translate,
    pixels::translate,
    blurs::translate,
    values::translate,
    warps::translate,
];

fn single(transform: &Transform, context: &mut Context) -> Carried {
    let steps = context.translate(transform, FAMILIES)?;
    check_white(transform, context, &steps).map(|()| steps)
}

/// Albumentations takes black and white from the dtype, and augspec's steps from the range.
fn check_white(transform: &Transform, context: &Context, steps: &[Step]) -> Carried<()> {
    let Some([black, white]) = context.image.range.filter(|range| *range != [0.0, context.white()]) else {
        return Ok(());
    };
    let changes_units = matches!(transform.name, "Normalize" | "ToFloat" | "FromFloat");
    if changes_units || context.after(&Picture { range: None, ..context.image.clone() }, steps).is_ok() {
        return Ok(());
    }
    Err(format!("it takes the image to be in 0..{}, and here it is in {black}..{white}", context.white()))
}

pub fn translate(root: &Json, given: &Json, context: &mut Context) -> Vec<Step> {
    targets::declare(root, context);
    super::inputs::settle(context, given);
    composition::steps(root, false, context, single)
}
