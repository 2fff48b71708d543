//! Albumentations, of any generation.

mod colour;
mod composition;
mod geometry;
mod pixels;
mod reading;
mod targets;
mod weather;

use super::arguments::Transform;
use super::context::Context;
use super::step::{Carried, Step};
use serde_json::Value as Json;

/// Gives `None` for a transform that it does not know.
type Family = fn(&Transform, &mut Context) -> Carried<Option<Vec<Step>>>;

/// The first that knows a transform translates it.
const FAMILIES: &[Family] = &[
    // One to a line.
    colour::translate,
    weather::translate,
    geometry::translate,
    pixels::translate,
];

fn single(transform: &Transform, context: &mut Context) -> Carried {
    let found = FAMILIES.iter().find_map(|family| family(transform, context).transpose());
    found.unwrap_or_else(|| Err("there is no such operator".to_string()))
}

pub fn translate(root: &Json, given: &Json, context: &mut Context) -> Vec<Step> {
    targets::declare(root, context);
    super::inputs::settle(context, given);
    composition::steps(root, false, context, single)
}
