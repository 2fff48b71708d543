//! The inputs that an Albumentations pipeline tells of.

use super::reading::V2;
use crate::import::arguments::{CLASS, Transform, tidy};
use crate::import::context::Context;
use crate::import::draft::Fields;
use serde_json::{Value as Json, json};

fn annotations(
    root: &Json,
    name: &str,
    saved: &str,
    inputs: &mut Fields,
    comments: &mut Vec<String>,
) -> Result<(), String> {
    let params = Transform::new(&root[saved], V2);
    let format = params.get(&["format"]).and_then(Json::as_str).unwrap_or_default();
    let input = match format {
        "pascal_voc" | "albumentations" | "coco" | "yolo" => {
            let sides = [
                params.number(&["min_width"], 0.0)?,
                params.number(&["min_height"], 0.0)?,
                params.number(&["min_area"], 0.0)?.sqrt(),
            ];
            let least = sides.into_iter().fold(0.0, f64::max);
            comments.extend((least > 0.0).then(|| {
                "Approximates min_area, min_width and min_height: one least side stands for all three.".to_string()
            }));
            let (order, normalized) = (
                if format == "coco" {
                    "xywh"
                } else if format == "yolo" {
                    "cxcywh"
                } else {
                    "xyxy"
                },
                matches!(format, "yolo" | "albumentations"),
            );
            json!({
                "kind": "boxes",
                "format": order,
                "normalized": normalized,
                "min size": tidy(least),
                "min visibility": tidy(params.number(&["min_visibility"], 0.0)?),
            })
        }
        "xy" => {
            comments.push(
                "Approximates keypoints: add 0.5 to pixel indices, and a third column to keep \
                those that leave the picture."
                    .to_string(),
            );
            json!({"kind": "keypoints"})
        }
        _ => return Err(format!("the format `{format}` has no counterpart")),
    };
    inputs.insert(name.to_string(), input);
    for label in params.get(&["label_fields"]).and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str) {
        inputs.insert(label.to_string(), json!({"kind": "label", "of": name}));
    }
    params.get(&["check_each_transform", "remove_invisible", "angle_in_degrees"]);
    params.check_all_used()
}

/// In the order of their calls.
fn singles<'a>(json: &'a Json, found: &mut Vec<&'a Json>) {
    match json["transforms"].as_array() {
        Some(children) => children.iter().for_each(|child| singles(child, found)),
        None => found.push(json),
    }
}

fn image(root: &Json) -> Json {
    let mut all = Vec::new();
    singles(root, &mut all);
    let first = |class: &str| all.iter().find(|one| one[CLASS].as_str().is_some_and(|name| name.ends_with(class)));
    let channels = first("Normalize").and_then(|one| one["mean"].as_array()).map_or(3, Vec::len);
    json!({"kind": "image", "channels": channels})
}

pub fn declare(root: &Json, context: &mut Context) {
    context.inputs["image"] = image(root);
    for (name, saved) in [("bboxes", "bbox_params"), ("keypoints", "keypoint_params")] {
        if root[saved].is_object() {
            let outcome = annotations(root, name, saved, &mut context.inputs, &mut context.remarks);
            context.refusals.extend(outcome.err().map(|reason| format!("{saved}: {reason}")));
        }
    }
    for name in root["__needs__"].as_array().into_iter().flatten().filter_map(Json::as_str) {
        context.inputs.insert(name.to_string(), json!({"kind": "label"}));
    }
    for (name, like) in root["additional_targets"].as_object().into_iter().flatten() {
        let mask = (like == "mask").then(|| json!({"kind": "mask"}));
        match mask.or_else(|| context.inputs.get(like.as_str()?).cloned()) {
            Some(input) => _ = context.inputs.insert(name.clone(), input),
            None => context.refusals.push(format!("additional_targets: `{name}: {like}` has no counterpart")),
        }
    }
}
