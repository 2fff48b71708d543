//! Albumentations' holes, its grid shuffle, and its crops that keep objects.

use super::geometry::{MASK_FILLS, resizing, size};
use super::reading::{V1_4, V2};
use crate::arguments::{Transform, constant, drawn, tidy};
use crate::array::DType;
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

/// From 1 on, a hole's side would count in pixels.
const NEARLY_ALL: f64 = 0.9999;

/// The name of the first input of a kind. If there is none, the transform that needs it tells of one.
fn needed(context: &mut Context, name: &str, input: Json) -> String {
    let found = context.fields(input["kind"].as_str().unwrap_or_default()).into_iter().next();
    found.unwrap_or_else(|| (context.inputs.insert(name.to_string(), input), name.to_string()).1)
}

fn needed_mask(context: &mut Context) -> String {
    needed(context, "mask", json!({"kind": "mask"}))
}

fn objects(transform: &Transform, context: &Context) -> Option<&'static str> {
    let has_boxes = context.has("boxes");
    let has_points = context.has("keypoints");
    let is_old = transform.is_before(V1_4) && transform.name != "CoarseDropout";
    if is_old || transform.name == "Cutout" || !(has_boxes || has_points) {
        return None;
    }
    transform.note_if(has_points, "a keypoint in a hole is lost, whatever `remove_invisible` says");
    if transform.is_before(V2) || transform.name == "MaskDropout" {
        transform.note_if(has_boxes, "a box that is wholly covered goes, and `min_area` counts the covered part too");
        return Some("drop");
    }
    transform.note_if(has_boxes, "boxes are not cut to whole pixels, and `min_area` counts their covered part too");
    Some("shrink")
}

/// `keys`, with what the holes do to images, masks and objects.
fn filled(transform: &Transform, context: &mut Context, mut keys: Json) -> Carried<Json> {
    match transform.get(&["fill", "fill_value", "image_fill_value"]) {
        Some(kind) if kind == "random" => keys["random fill"] = "pixels".into(),
        Some(kind) if kind == "random_uniform" => keys["random fill"] = "holes".into(),
        Some(Json::String(kind)) => return Err(format!("`fill: {kind}` has no counterpart")),
        Some(fill) if fill.as_f64() != Some(0.0) => keys["fill"] = fill.as_f64().map_or(fill.clone(), tidy),
        _ => {}
    }
    if let Some(id) = transform.parsed(&MASK_FILLS, Json::as_f64)? {
        keys["mask fill"] = tidy(id);
        if !DType::U8.holds(id) {
            context.declare("mask", "dtype", json!(DType::I32));
        }
    }
    keys["objects"] = objects(transform, context).into();
    Ok(keys)
}

fn coarse(transform: &Transform) -> Carried<Json> {
    let is_new = !transform.is_before(V2);
    let range = |name: &str, ends: &str, oldest: &str, default: [f64; 2]| {
        let default = if is_new { default } else { constant(transform.number(&[oldest], 8.0)?) };
        transform.ends(name, [&format!("min_{ends}"), &format!("max_{ends}")], default)
    };
    let height = range("hole_height_range", "height", "max_h_size", [0.1, 0.2])?;
    let width = range("hole_width_range", "width", "max_w_size", [0.1, 0.2])?;
    let is_in_pixels = height[1] >= 1.0;
    let side = |ends: [f64; 2]| drawn(ends.map(|end| if is_in_pixels { end.trunc() } else { end.min(NEARLY_ALL) }));
    transform.note_if(transform.name == "Cutout", "holes lie wholly inside the picture");
    let lacks_fill = transform.name == "Cutout" && transform.json["fill_value"].is_null();
    transform.note_if(lacks_fill, "it does not save its `fill_value`, so holes are 0");
    Ok(json!({
        "holes": drawn(range("num_holes_range", "holes", "num_holes", [1.0, 2.0])?),
        "height": side(height),
        "width": side(width),
        "whole pixels": is_in_pixels.then_some(true),
    }))
}

/// `None` if it is told of no objects, and so does nothing.
fn constrained(transform: &Transform, context: &mut Context) -> Carried<Option<Json>> {
    let ids = transform.get(&["mask_indices"]);
    let labels = transform.get(&["bbox_labels"]);
    let side = |name: &str| {
        transform.range(&[name], [0.1; 2], constant).map(|ends| drawn(ends.map(|end| end.min(NEARLY_ALL))))
    };
    let mut keys = json!({
        "holes": drawn(transform.range(&["num_holes_range"], [1.0; 2], constant)?),
        "height": side("hole_height_range")?,
        "width": side("hole_width_range")?,
    });
    let (inside, ids) = match (ids, labels.filter(|_| context.has("boxes"))) {
        (Some(ids), labels) if labels.is_none() || context.has("mask") => {
            transform.note("a hole's sides are not rounded down to even numbers");
            (needed_mask(context), ids)
        }
        (_, Some(labels)) if labels.as_array().is_some_and(|labels| labels.iter().all(Json::is_i64)) => {
            let owners = context.fields("boxes");
            let is_theirs = |name: &String| context.inputs[name]["of"] == *owners[0];
            let field = context.fields("label").into_iter().find(is_theirs);
            (field.ok_or("`bbox_labels` needs `label_fields`")?, labels)
        }
        (_, Some(labels)) => return Err(format!("`bbox_labels: {labels}` are not the numbers of classes")),
        (_, None) => return Ok(None),
    };
    keys["inside"] = inside.into();
    keys["ids"] = ids.clone();
    Ok(Some(keys))
}

fn grid(transform: &Transform) -> Carried<Json> {
    // Older releases repeat one square cell from the top left corner.
    let is_old = transform.json.get("shift_x").is_some() || transform.is_before(V1_4);
    let side = tidy(transform.number(&["ratio"], 0.5)?.min(NEARLY_ALL));
    let mut keys = json!({"holes": 1, "height": side, "width": side, "regular": is_old.then_some(true)});
    let pair = |name: &str, [x, y]: [&str; 2]| {
        let across = transform.number(&[x], 0.0)?;
        transform.range(&[name], [across, transform.number(&[y], 0.0)?], constant)
    };
    let [x, y] = pair("holes_number_xy", ["holes_number_x", "holes_number_y"])?;
    let [least, most] = pair("unit_size_range", ["unit_size_min", "unit_size_max"])?;
    if least > 0.0 && most > 0.0 && (is_old || x == 0.0) {
        keys["cell size"] = drawn([least, if is_old { most + 1.0 } else { (most - 1.0).max(least) }]);
    } else {
        let x = if x > 0.0 { x } else { 10.0 };
        // Newer releases take the number for x as that of the rows.
        keys["cells"] = json!(
            if y == 0.0 {
                [x, x]
            } else if is_old {
                [y, x]
            } else {
                [x, y]
            }
            .map(tidy)
        );
        transform
            .note_if(y == 0.0 && is_old, "there are as many rows of cells as columns, so cells need not be square");
        transform.note_if(y == 0.0, "the number of cells stays the same in pictures under 100 pixels");
    }
    transform.note("cells fill the picture, and those that are a pixel larger lie at fixed places");
    let [right, down] = pair("shift_xy", ["shift_x", "shift_y"])?.map(tidy);
    if !transform.flag("random_offset", !is_old)? {
        keys["offset"] = json!([down, right]);
    }
    Ok(keys)
}

fn stripes(transform: &Transform) -> Carried<Vec<Json>> {
    let mut found = Vec::new();
    for (axis, direction, side) in [("x", "vertical", "width"), ("y", "horizontal", "height")] {
        let count = transform.range(&[&format!("num_masks_{axis}")], [0.0; 2], constant)?;
        let length = transform.range(&[&format!("mask_{axis}_length")], [0.0; 2], |most| [0.0, most])?;
        let keys = json!({"stripes": direction, "holes": drawn(count), side: drawn(length), "whole pixels": true});
        found.extend((count[1] > 0.0 && length[1] > 0.0).then_some(keys));
    }
    Ok(found)
}

/// SpecAugment's. The arguments of its base class are saved too, and a single mask there means none or one.
fn one_stripe(transform: &Transform) -> Carried<Json> {
    let (name, most, direction, side) = match transform.name {
        "TimeMasking" => ("time_mask_param", 40.0, "vertical", "width"),
        _ => ("freq_mask_param", 30.0, "horizontal", "height"),
    };
    transform.get(&["num_masks_x", "num_masks_y", "mask_x_length", "mask_y_length"]);
    let length = drawn([0.0, transform.number(&[name], most)?]);
    let keys = json!({"stripes": direction, "holes": [0, 1], side: length, "whole pixels": true, "mask fill": 0});
    Ok(keys)
}

/// Its ratio is the width over the height, and is drawn evenly.
fn erasing(transform: &Transform) -> Carried<Json> {
    const SHAPES: u8 = 10;
    let [low, high] = transform.range(&["ratio"], [0.3, 3.3], constant)?;
    let ratio = |k: u8| tidy((1e3 / (low + (high - low) * (f64::from(k) + 0.5) / f64::from(SHAPES))).round() / 1e3);
    let ratios = json!({"name": "choice", "values": (0..SHAPES).map(ratio).collect::<Json>()});
    transform.note("there are ten ratios, and a rectangle that does not fit is drawn again, so areas may be larger");
    Ok(json!({
        "scale": drawn(transform.range(&["scale"], [0.02, 0.33], constant)?),
        "ratio": if low == high { tidy(1.0 / low) } else { ratios },
    }))
}

fn mask_dropout(transform: &Transform, context: &mut Context) -> Carried<Json> {
    let count = transform.range(&["max_objects"], [1.0; 2], |most| [1.0, most])?;
    transform.note_if(context.mask_fill.is_some_and(|fill| fill != 0.0), "the mask's `fill` is no object");
    Ok(json!({"from": needed_mask(context), "count": drawn(count), "mask fill": 0}))
}

fn safe_crop(transform: &Transform, context: &mut Context) -> Carried {
    transform.note_if(!context.has("boxes"), "without `bbox_params`, boxes are `xyxy` in fractions of the sides");
    needed(context, "bboxes", json!({"kind": "boxes", "normalized": true}));
    let rate = transform.number(&["erosion_rate"], 0.0)?;
    transform.note("the window's edges are rounded away from the boxes, and not down");
    // Older releases take the rate off each end of each box.
    let is_old = transform.is_before(V1_4);
    transform.note_if(rate > 0.0 && is_old, "the boxes' union is eroded, and not each box");
    transform.note_if(rate > 0.0 && !is_old, "a single box is eroded too");
    let mut steps = vec![step("safe crop", json!({"erosion": (rate > 0.0).then(|| tidy(rate))}))];
    if transform.name == "RandomSizedBBoxSafeCrop" {
        steps.push(step("resize", resizing(transform, context, json!({"size": size(transform)?}))?));
    }
    Ok(steps)
}

fn crop_around(transform: &Transform, context: &mut Context) -> Carried<Step> {
    let field = if transform.name == "AtLeastOneBBoxRandomCrop" {
        let is_eroded = transform.number(&["erosion_factor"], 0.0)? > 0.0;
        transform.note_if(is_eroded, "the window holds the whole of its box, whatever `erosion_factor` says");
        context.fields("boxes").into_iter().next()
    } else {
        transform.require(&["ignore_values"], json!([0]))?;
        transform.note("near an edge, each window that holds the drawn pixel is as likely, and not the outermost more");
        transform.note_if(context.mask_fill.is_some_and(|fill| fill != 0.0), "the mask's `fill` is no foreground");
        Some(needed_mask(context))
    };
    Ok(step("random crop", json!({"size": size(transform)?, "containing": field})))
}

fn grid_shuffle(transform: &Transform) -> Carried<Step> {
    transform.note("where the sides do not divide evenly, the larger cells lie at fixed places");
    Ok(step("grid shuffle", json!({"cells": transform.range(&["grid"], [3.0; 2], constant)?.map(tidy)})))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let (name, each) = match transform.name {
        "CoarseDropout" | "Cutout" => ("coarse dropout", vec![coarse(transform)?]),
        "ConstrainedCoarseDropout" => ("coarse dropout", constrained(transform, context)?.into_iter().collect()),
        "GridDropout" => ("coarse dropout", vec![grid(transform)?]),
        "XYMasking" => ("coarse dropout", stripes(transform)?),
        "TimeMasking" | "FrequencyMasking" => ("coarse dropout", vec![one_stripe(transform)?]),
        "Erasing" => ("erasing", vec![erasing(transform)?]),
        "MaskDropout" => ("mask dropout", vec![mask_dropout(transform, context)?]),
        "BBoxSafeRandomCrop" | "RandomSizedBBoxSafeCrop" => return safe_crop(transform, context).map(Some),
        "AtLeastOneBBoxRandomCrop" | "CropNonEmptyMaskIfExists" => {
            return Ok(Some(vec![crop_around(transform, context)?]));
        }
        "RandomGridShuffle" => return Ok(Some(vec![grid_shuffle(transform)?])),
        _ => return Ok(None),
    };
    // With no holes to make, their fills do not matter.
    transform.get(&["fill", "fill_value"]);
    transform.get(&MASK_FILLS);
    each.into_iter().map(|keys| Ok(step(name, filled(transform, context, keys)?))).collect::<Carried>().map(Some)
}
