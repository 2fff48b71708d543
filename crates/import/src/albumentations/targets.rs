//! The inputs that an Albumentations pipeline tells of.

use super::reading::V2;
use crate::arguments::{Transform, singles, tidy};
use crate::context::Context;
use crate::draft::Fields;
use crate::step::Carried;
use serde_json::{Value as Json, json};

fn boxes(params: &Transform, format: &str) -> Carried<Json> {
    let (order, normalized) = match format {
        "pascal_voc" => ("xyxy", false),
        "albumentations" => ("xyxy", true),
        "coco" => ("xywh", false),
        "yolo" => ("cxcywh", true),
        _ => return Err(format!("the format `{format}` has no counterpart")),
    };
    let [width, height] = [params.number(&["min_width"], 0.0)?, params.number(&["min_height"], 0.0)?];
    let area = params.number(&["min_area"], 0.0)?;
    let visibility = params.number(&["min_visibility"], 0.0)?;
    let is_one_side = width == height && area <= width * height;
    params.note_if(!is_one_side, "one least side stands for `min_area`, `min_width` and `min_height`");
    params.note_if(visibility > 0.0, "`min_visibility` counts what all steps together cut off, and not each alone");
    params.note_if(params.flag("filter_invalid_bboxes", false)?, "a box that runs backwards is an error");
    params.note_if(params.get(&["max_accept_ratio"]).is_some(), "boxes beyond `max_accept_ratio` stay");
    Ok(json!({
        "kind": "boxes",
        "format": order,
        "normalized": normalized,
        "min size": tidy(width.max(height).max(area.sqrt())),
        "min visibility": tidy(visibility),
        "outside": params.flag("clip", false)?.then_some("clip"),
    }))
}

fn annotations(params: &Transform, name: &str, inputs: &mut Fields) -> Carried<()> {
    let input = match params.text(&["format"], "")? {
        "xy" => {
            params.note("add 0.5 to pixel indices, and a third column to keep the points that leave the picture");
            json!({"kind": "keypoints"})
        }
        format => boxes(params, format)?,
    };
    inputs.insert(name.to_string(), input);
    for label in params.get(&["label_fields"]).and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str) {
        inputs.insert(label.to_string(), json!({"kind": "label", "of": name}));
    }
    params.get(&["check_each_transform", "remove_invisible", "angle_in_degrees"]);
    params.check_all_used()
}

/// The first transform that changes the units, or the channels, tells what they were.
fn image(root: &Json) -> Json {
    let all = singles(root);
    let first = |names: &[&str]| all.iter().map(|one| Transform::new(one, V2)).find(|one| names.contains(&one.name));
    let means = first(&["Normalize", "ToGray", "ToRGB"]).and_then(|one| one.json["mean"].as_array());
    let mut image = json!({"kind": "image", "channels": means.map_or(3, Vec::len)});
    if let Some(one) = first(&["ToFloat", "FromFloat", "Normalize"]) {
        let white = one.number(&["max_value", "max_pixel_value"], 255.0).unwrap_or(255.0);
        if one.name == "FromFloat" {
            image["dtype"] = "float32".into();
        } else if white > 256.0 {
            image["dtype"] = "uint16".into();
            image["range"] = json!([0, tidy(white.min(65535.0))]);
        }
    }
    image
}

pub fn declare(root: &Json, context: &mut Context) {
    context.inputs["image"] = image(root);
    for (name, saved) in [("bboxes", "bbox_params"), ("keypoints", "keypoint_params")] {
        if root[saved].is_object() {
            let params = Transform::new(&root[saved], V2);
            let outcome = annotations(&params, name, &mut context.inputs);
            context.remarks.extend(params.take_notes().iter().map(|note| format!("Approximates {saved}: {note}.")));
            context.refusals.extend(outcome.err().map(|reason| format!("{saved}: {reason}")));
        }
    }
    for name in root["__needs__"].as_array().into_iter().flatten().filter_map(Json::as_str) {
        context.inputs.insert(name.to_string(), json!({"kind": "label"}));
        context.metadata.push(name.to_string());
    }
    for (name, like) in root["additional_targets"].as_object().into_iter().flatten() {
        let mask = (like == "mask").then(|| json!({"kind": "mask"}));
        match mask.or_else(|| context.inputs.get(like.as_str()?).cloned()) {
            Some(input) => _ = context.inputs.insert(name.clone(), input),
            None => context.refusals.push(format!("additional_targets: `{name}: {like}` has no counterpart")),
        }
    }
}
