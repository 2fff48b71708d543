//! The inputs that a pipeline tells of, under those that the user gives.

use super::context::Context;
use super::draft::Fields;
use crate::array::DType;
use crate::config::language::Language;
use crate::config::load::{Layer, load};
use serde_json::{Value as Json, json};

/// Refuses keys and values that no field takes, by their path. What a field lacks, the pipeline may still tell.
pub fn check_given(given: &Json) -> Result<(), String> {
    let mut inputs = given.as_object().cloned().unwrap_or_default();
    inputs.values_mut().filter_map(Json::as_object_mut).for_each(|keys| _ = keys.entry("kind").or_insert("map".into()));
    let layer = Layer::Mapping(json!({"inputs": inputs, "steps": []}).to_string());
    let Err(mut error) = load(&[layer], Language::default()) else { return Ok(()) };
    error.diagnostics.retain(|diagnostic| diagnostic.stage == "structure");
    if error.diagnostics.is_empty() { Ok(()) } else { Err(error.to_string()) }
}

/// An image, boxes or keypoints under a name of the user's take the place of the pipeline's.
fn renamed(mut found: Fields, given: &Fields) -> Fields {
    for kind in ["image", "boxes", "keypoints"] {
        let first =
            |fields: &Fields| fields.iter().find(|(_, input)| input["kind"] == kind).map(|(name, _)| name.clone());
        let Some((old, new)) = first(&found).zip(first(given)) else { continue };
        if !given.contains_key(&old) && !found.contains_key(&new) {
            found.values_mut().filter(|input| input["of"] == *old).for_each(|input| input["of"] = json!(new));
            found =
                found.into_iter().map(|(name, input)| (if name == old { new.clone() } else { name }, input)).collect();
        }
    }
    found
}

/// Call it once `context.inputs` has what the pipeline tells, and before the first transform.
///
/// Each key that is `given` wins, and a field given as null is left out.
pub fn settle(context: &mut Context, given: &Json) {
    let given = given.as_object().cloned().unwrap_or_default();
    let mut inputs = renamed(std::mem::take(&mut context.inputs), &given);
    for (name, input) in given {
        match (inputs.get_mut(&name).and_then(Json::as_object_mut), input) {
            (Some(found), Json::Object(keys)) => found.extend(keys),
            (None, input @ Json::Object(_)) => _ = inputs.insert(name, input),
            _ => _ = inputs.shift_remove(&name),
        }
    }
    if let Some(image) = inputs.values().find(|input| input["kind"] == "image") {
        let dtype: DType = serde_json::from_value(image["dtype"].clone()).unwrap_or(DType::U8);
        // The libraries take floats to lie in 0..1.
        let usual = dtype.limits().map_or(Some([0.0, 1.0]), |limits| (limits[0] == 0.0).then_some(limits));
        context.image.range = image.get("range").map_or(usual, |range| serde_json::from_value(range.clone()).ok());
        context.image.channels = image["channels"].as_u64().map_or(3, |count| count as usize);
        context.image.dtype = dtype;
    }
    context.inputs = inputs;
}
