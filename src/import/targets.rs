//! The `inputs` and `outputs` of an imported pipeline.

use super::arguments::{Transform, tidy};
use super::step::Context;
use crate::config::yaml::inline;
use crate::engine::pipeline::Pipeline;
use serde_json::{Value as Json, json};

fn annotations(
    root: &Json,
    name: &str,
    saved: &str,
    inputs: &mut Json,
    comments: &mut Vec<String>,
) -> Result<(), String> {
    let params = Transform::new(&root[saved]);
    let format = params.get(&["format"]).and_then(Json::as_str).unwrap_or_default();
    inputs[name] = match format {
        "pascal_voc" | "albumentations" | "coco" | "yolo" => {
            let sides = [
                params.number(&["min_width"], 0.0)?,
                params.number(&["min_height"], 0.0)?,
                params.number(&["min_area"], 0.0)?.sqrt(),
            ];
            let least = sides.into_iter().fold(0.0, f64::max);
            comments.extend((least > 0.0).then(|| {
                "# Approximates min_area, min_width and min_height: one least side stands for all three.".to_string()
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
                "# Approximates keypoints: add 0.5 to pixel indices, and a third column to keep \
                those that leave the picture."
                    .to_string(),
            );
            json!({"kind": "keypoints"})
        }
        _ => return Err(format!("the format `{format}` has no counterpart")),
    };
    for label in params.get(&["label_fields"]).and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str) {
        inputs[label] = json!({"kind": "label", "of": name});
    }
    params.get(&["check_each_transform", "remove_invisible", "angle_in_degrees"]);
    params.check_all_used()
}

pub fn inputs(root: &Json, context: &mut Context, with_mask: bool) -> Vec<String> {
    let fill = context.mask_fills.first().copied().unwrap_or(0.0);
    if context.mask_fills.iter().any(|&other| other != fill) {
        context
            .refusals
            .push(format!("the mask is filled with each of {:?}, and can have only one `fill`", context.mask_fills));
    }
    let (image, mask) =
        (json!({"kind": "image", "channels": context.channels}), json!({"kind": "mask", "fill": tidy(fill)}));
    let (mut inputs, mut comments) = (json!({"image": image}), Vec::new());
    if with_mask || fill != 0.0 {
        inputs["mask"] = mask.clone();
    }
    for (name, saved) in [("bboxes", "bbox_params"), ("keypoints", "keypoint_params")]
        .into_iter()
        .filter(|(_, saved)| root[saved].is_object())
    {
        context.refusals.extend(
            annotations(root, name, saved, &mut inputs, &mut comments).err().map(|reason| format!("{saved}: {reason}")),
        );
    }
    for (name, like) in root["additional_targets"].as_object().into_iter().flatten() {
        match like
            .as_str()
            .map(|like| if like == "mask" { &mask } else { &inputs[like] })
            .filter(|input| input.is_object())
        {
            Some(input) => inputs[name] = input.clone(),
            None => context.refusals.push(format!("additional_targets: `{name}: {like}` has no counterpart")),
        }
    }
    let declared = inputs
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, input)| format!("  {}: {}", inline(&name.as_str().into()), inline(input)));
    let offer = inputs.get("mask").is_none().then(|| format!("  # mask: {}", inline(&mask)));
    comments.into_iter().chain(["inputs:".to_string()]).chain(declared).chain(offer).collect()
}

/// Albumentations works on single samples, so a pipeline that leaves their size open must not be stacked.
pub fn outputs(pipeline: &Pipeline, channels_first: bool) -> Vec<String> {
    let rasters = pipeline.graph().outputs.iter().filter(|spec| spec.field.kind.is_raster());
    let line = |spec: &crate::graph::compiled::OutputSpec| {
        let layout = (channels_first && spec.field.kind.name() == "image").then_some("chw");
        let keys = inline(&json!({"layout": layout, "stack": spec.field.size().is_none().then_some(false)}));
        (keys != "{}").then(|| format!("  {}: {keys}", inline(&spec.name.as_str().into())))
    };
    let lines: Vec<String> = rasters.filter_map(line).collect();
    (!lines.is_empty()).then(|| "outputs:".to_string()).into_iter().chain(lines).collect()
}
