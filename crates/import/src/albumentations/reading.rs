//! What all of Albumentations' transforms have in common.

use crate::arguments::{CLASS, Transform};
use crate::context::Context;
use serde_json::Value as Json;

/// Most transforms were written anew during 1.4.
pub const V1_4: [u32; 3] = [1, 4, 0];
pub const V2: [u32; 3] = [2, 0, 0];

/// Keys that only releases before 2.0 write.
const OLD_KEYS: [&str; 9] =
    ["always_apply", "value", "mask_value", "cval", "cval_mask", "pad_val", "pad_mode", "fill_value", "var_limit"];
/// Read elsewhere, or without effect on the result.
const HARMLESS: [&str; 12] = [
    "p",
    "always_apply",
    "bbox_params",
    "keypoint_params",
    "additional_targets",
    "is_check_shapes",
    "strict",
    "seed",
    "save_applied_params",
    "save_key",
    "keypoint_remapping_method",
    "transpose_mask",
];

/// Where no release is told, or the keys are older than it, they give the generation.
pub fn read<'a>(json: &'a Json, context: &Context) -> Transform<'a> {
    let has_old_name = json[CLASS].as_str().is_some_and(|class| class.starts_with("albumentations."));
    let is_old = has_old_name || OLD_KEYS.iter().any(|key| json.get(key).is_some());
    let told = context.release.filter(|release| *release < V2 || !is_old);
    let transform = Transform::new(json, told.unwrap_or(if is_old { [1, 3, 1] } else { [2, 0, 8] }));
    transform.get(&HARMLESS);
    // Without masks or boxes these change nothing. A saved pipeline may yet be given masks.
    let is_nearest = json["mask_interpolation"] == 0 || json["mask_interpolation"] == 6;
    if is_nearest || (context.is_live() && !context.has("mask")) {
        transform.get(&["mask_interpolation"]);
    }
    if json["rotate_method"] == "largest_box" || !context.has("boxes") {
        transform.get(&["rotate_method"]);
    }
    transform
}

/// Parts of the names of the classes whose `p` is 1 unless it is given.
const SURE: &str =
    "Compose SomeOf RandomOrder Normalize Resize Crop MaxSize Pad Float ToTensor ToRGB Rotate90 D4 SquareSymmetry";

pub fn chance(transform: &Transform) -> f64 {
    let is_sure = SURE.split(' ').any(|part| transform.name.contains(part));
    if transform.json["always_apply"] == true {
        1.0
    } else {
        transform.json["p"].as_f64().unwrap_or(if is_sure { 1.0 } else { 0.5 })
    }
}
