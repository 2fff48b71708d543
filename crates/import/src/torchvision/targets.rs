//! Labels, boxes and keypoints: which a pipeline needs, and the transforms that tidy them.

use super::reading::leaves;
use crate::arguments::{Transform, tidy};
use crate::context::Context;
use crate::step::{Carried, Step};
use serde_json::{Value as Json, json};

const RESIZES: [&str; 5] = ["Resize", "RandomResize", "RandomResizedCrop", "RandomShortestSize", "ScaleJitter"];
const SANITIZE: &str = "SanitizeBoundingBoxes";

pub fn declare(root: &Json, context: &mut Context) {
    for leaf in leaves(root) {
        let mut add = |name: &str, input: Json| _ = context.inputs.entry(name).or_insert(input);
        match leaf.name {
            "MixUp" | "CutMix" | "Mixup" => add("label", json!({"kind": "label", "classes": leaf.json["num_classes"]})),
            "RandomIoUCrop" | "ClampBoundingBoxes" | SANITIZE => add("boxes", json!({"kind": "boxes"})),
            "ClampKeyPoints" | "SanitizeKeyPoints" => add("keypoints", json!({"kind": "keypoints"})),
            _ => {}
        }
        if leaf.name == SANITIZE && !leaf.json["labels_getter"].is_null() {
            add("labels", json!({"kind": "label", "of": "boxes"}));
        }
    }
}

/// augspec drops objects once, at the end, and torchvision where it is told to.
pub fn remark_on_dropping(root: &Json, steps: &mut [Step], context: &mut Context) {
    let all = leaves(root);
    let mut comments = Vec::new();
    if context.has("boxes") {
        match all.iter().rposition(|leaf| leaf.name == SANITIZE) {
            None => comments.push("Boxes that leave the picture are dropped; torchvision keeps them with no area."),
            Some(at) if all[at..].iter().any(|leaf| RESIZES.contains(&leaf.name)) => {
                context.remarks.push(format!("The `min_size` of {SANITIZE} counts in pixels of the last size."))
            }
            Some(_) => {}
        }
    }
    if context.has("keypoints") {
        comments.push("A keypoint that leaves the picture is dropped or hidden, and the first pixel's centre is 0.5.");
    }
    steps.iter_mut().take(1).for_each(|first| first.comments.extend(comments.iter().map(|text| text.to_string())));
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    match transform.name {
        SANITIZE => {
            transform.get(&["labels_getter"]);
            let side = transform.number(&["min_size"], 1.0)?;
            let area = transform.number(&["min_area"], 1.0)?;
            transform.note_if(area > side * side, "boxes are dropped by `min_size` alone, not by `min_area`");
            context.declare("boxes", "min size", tidy(side));
        }
        "SanitizeKeyPoints" => _ = transform.get(&["labels_getter"]),
        "ClampBoundingBoxes" | "SetClampingMode" => {
            let is_off = transform.get(&["clamping_mode"]).is_none();
            transform.note_if(is_off && context.has("boxes"), "boxes are always cut to the picture");
        }
        "ClampKeyPoints" => transform.note("a keypoint outside is dropped or hidden, not moved to the edge"),
        "ConvertBoundingBoxFormat" => {
            let wanted = transform.text(&["format"], "xyxy")?.to_lowercase();
            let format = |name: &String| context.inputs[name]["format"].as_str().unwrap_or("xyxy") != wanted;
            transform
                .note_if(context.fields("boxes").iter().any(format), "boxes leave in the format that they came in");
        }
        _ => return Ok(None),
    }
    Ok(Some(Vec::new()))
}
