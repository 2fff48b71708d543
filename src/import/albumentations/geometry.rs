//! Albumentations' spatial transforms.

use super::reading::V2;
use crate::import::arguments::{Transform, drawn, pair_of, tidy};
use crate::import::context::Context;
use crate::import::step::{Carried, Step, container, step};
use serde_json::{Value as Json, json};

pub fn interpolation(transform: &Transform, code: f64) -> Carried<&'static str> {
    Ok(match code as i64 {
        0 => {
            (transform.note("nearest sampling reads under a pixel's centre, and OpenCV under its corner"), "nearest").1
        }
        6 => "nearest",
        1 | 5 => "bilinear",
        2 => "bicubic",
        3 => "area",
        4 => (transform.note("Lanczos has radius 3, and OpenCV's has 4"), "lanczos").1,
        _ => return Err(format!("`interpolation: {code}` has no counterpart")),
    })
}

pub fn with_resampling(mut keys: Json, name: &'static str) -> Json {
    keys["interpolation"] = name.into();
    keys["antialias"] = (!matches!(name, "nearest" | "area")).then_some(false).into();
    keys
}

pub fn resampling(transform: &Transform, keys: Json) -> Carried<Json> {
    Ok(with_resampling(keys, interpolation(transform, transform.number(&["interpolation"], 1.0)?)?))
}

pub fn fill_of(transform: &Transform) -> Carried<Json> {
    match transform.get(&["fill", "value", "cval", "pad_val", "fill_value"]) {
        Some(Json::String(kind)) => Err(format!("`fill: {kind}` has no counterpart")),
        fill => Ok(fill.filter(|fill| fill.as_f64() != Some(0.0)).cloned().unwrap_or_default()),
    }
}

pub const MASK_FILLS: [&str; 5] = ["fill_mask", "mask_value", "cval_mask", "mask_pad_val", "mask_fill_value"];

pub fn bordered(transform: &Transform, context: &mut Context, mut keys: Json) -> Carried<Json> {
    let mirrors_by_default = transform.is_before(V2) && !matches!(transform.name, "Affine" | "Perspective");
    let names: &[&str] =
        if transform.name == "Affine" { &["border_mode", "mode"] } else { &["border_mode", "pad_mode"] };
    let (fill, mask_fill) = (fill_of(transform)?, transform.number(&MASK_FILLS, 0.0)?);
    match transform.number(names, if mirrors_by_default { 4.0 } else { 0.0 })? as i64 {
        0 => {
            context.fill_masks(mask_fill)?;
            keys["fill"] = fill;
        }
        1 => keys["border"] = "edge".into(),
        code @ (2 | 4) => {
            (code == 2).then(|| transform.note("the mirror does not repeat the edge"));
            keys["border"] = "mirror".into();
        }
        code => return Err(format!("`border_mode: {code}` has no counterpart")),
    }
    Ok(keys)
}

fn warping(transform: &Transform, mut keys: Json) -> Carried<Json> {
    match transform.number(&["interpolation"], 1.0)? as i64 {
        0 | 6 => keys["interpolation"] = "nearest".into(),
        2 | 4 => transform.note("it interpolates bilinearly"),
        _ => {}
    }
    Ok(keys)
}

pub fn size(transform: &Transform) -> Carried<Json> {
    let sides = transform.range(
        &["size"],
        [transform.number(&["height"], 0.0)?, transform.number(&["width"], 0.0)?],
        |side| [side; 2],
    )?;
    Ok(json!(sides.map(tidy)))
}

fn position(transform: &Transform, key: &str) -> Carried<Json> {
    match transform.get(&[key]).and_then(Json::as_str).unwrap_or("center") {
        place @ ("center" | "top_left" | "random") => Ok(place.replace('_', " ").into()),
        place => Err(format!("`{key}: {place}` has no counterpart")),
    }
}

fn fixed_crop(transform: &Transform, context: &mut Context) -> Carried {
    let mut steps = Vec::new();
    if transform.flag("pad_if_needed", false)? {
        steps.push(step(
            "pad",
            bordered(
                transform,
                context,
                json!({"size": size(transform)?, "position": position(transform, "pad_position")?}),
            )?,
        ));
    }
    transform.get(&["pad_position", "border_mode", "pad_mode", "fill", "fill_mask", "pad_cval", "pad_cval_mask"]);
    (transform.name == "CenterCrop")
        .then(|| transform.note("with an odd slack, the window may lie one pixel further on"));
    steps.push(step(
        if transform.name == "CenterCrop" { "center crop" } else { "random crop" },
        json!({"size": size(transform)?}),
    ));
    Ok(steps)
}

/// `[x, y]`, from one range or a mapping with one for each.
fn per_axis(transform: &Transform, name: &str, default: f64) -> Carried<[[f64; 2]; 2]> {
    let Some(value) = transform.get(&[name]) else { return Ok([[default; 2]; 2]) };
    let of = |axis: &str| {
        if value.is_object() {
            value.get(axis).map_or(Some([default; 2]), |one| pair_of(one, |one| [one; 2]))
        } else {
            pair_of(value, |one| [one; 2])
        }
    };
    of("x").zip(of("y")).map(Into::into).ok_or(format!("`{name}: {value}` has no counterpart"))
}

fn affine(transform: &Transform) -> Carried<Json> {
    let ([scale, scale_y], shift, shear) = (
        per_axis(transform, "scale", 1.0)?,
        per_axis(transform, "translate_percent", 0.0)?,
        per_axis(transform, "shear", 0.0)?,
    );
    if scale != scale_y || per_axis(transform, "translate_px", 0.0)? != [[0.0; 2]; 2] {
        return Err("`translate_px`, and scales that differ between x and y, have no counterpart".to_string());
    }
    (!transform.flag("keep_ratio", false)? && scale[0] != scale[1])
        .then(|| transform.note("one scale is drawn for both axes"));
    let is_turned = transform.range(&["rotate"], [0.0; 2], |one| [one; 2])?;
    let combines = [
        is_turned != [0.0; 2] || scale != [1.0; 2],
        shear[0] != [0.0; 2],
        shear[1] != [0.0; 2],
        shift != [[0.0; 2]; 2],
    ];
    (combines.iter().filter(|used| **used).count() > 1)
        .then(|| transform.note("shear, turn and shift combine in torchvision's order"));
    let flipped = |range: [f64; 2]| drawn(range.map(|end| -end));
    Ok(json!({
        "angle": flipped(is_turned),
        "scale": drawn(scale),
        "translate x": drawn(shift[0]),
        "translate y": drawn(shift[1]),
        "shear x": drawn(shear[0]),
        "shear y": drawn(shear[1]),
    }))
}

fn flip(name: &'static str) -> Step {
    step(name, json!({"p": 1}))
}

fn warp(transform: &Transform, context: &mut Context) -> Carried<Option<Step>> {
    let (name, keys) = match transform.name {
        "Affine" => ("affine", affine(transform)?),
        "Rotate" => ("rotate", json!({"angle": drawn(transform.limit(&["limit"], 90.0)?)})),
        "ShiftScaleRotate" => {
            let shift = |own: &str| transform.limit(&[own, "shift_limit"], 0.0625).map(drawn);
            let (scale, angle) = (
                transform.limit(&["scale_limit"], 0.1)?.map(|end| 1.0 + end),
                transform.limit(&["rotate_limit"], 45.0)?.map(|end| -end),
            );
            transform.note("shifts are whole pixels, and one scale is drawn for both axes");
            (
                "affine",
                json!({
                    "angle": drawn(angle),
                    "scale": drawn(scale),
                    "translate x": shift("shift_limit_x")?,
                    "translate y": shift("shift_limit_y")?,
                }),
            )
        }
        "Perspective" => {
            transform.require(&["keep_size"], true.into())?;
            transform.note("the corners move evenly, by as much on average");
            let distortion = transform
                .range(&["scale"], [0.05, 0.1], |most| [0.0, most])?
                .map(|deviation| (3.2 * deviation).min(0.66));
            transform.get(&[&MASK_FILLS[..], &["border_mode", "pad_mode", "fill", "pad_val"]].concat());
            return Ok(Some(step(
                "perspective",
                warping(transform, json!({"distortion": drawn(distortion), "zoom in": true}))?,
            )));
        }
        "ElasticTransform" => {
            transform.require(&["alpha_affine"], 0.into())?;
            transform.note("the noise is as strong and as smooth, but is made another way");
            // 2.x divides normal noise by its largest value, which leaves 0.37 of the deviation of even noise.
            let gain =
                if transform.get(&["noise_distribution"]).is_some_and(|kind| *kind == "gaussian") { 0.74 } else { 2.0 };
            (
                "elastic",
                json!({
                    "alpha": tidy(gain * transform.number(&["alpha"], 1.0)?),
                    "sigma": tidy(transform.number(&["sigma"], 50.0)?),
                }),
            )
        }
        "GridDistortion" => {
            transform.note("the bands are scaled so that the picture's edges stay");
            transform.get(&[&MASK_FILLS[..], &["border_mode", "fill", "value", "normalized"]].concat());
            let keys = json!({
                "cells": tidy(transform.number(&["num_steps"], 5.0)?),
                "distortion": drawn(transform.limit(&["distort_limit"], 0.3)?),
            });
            return Ok(Some(step("grid distortion", warping(transform, keys)?)));
        }
        "OpticalDistortion" => {
            transform.require(&["mode"], "camera".into())?;
            // It is rounded to whole pixels.
            if transform.limit(&["shift_limit"], 0.0)?.iter().any(|end| end.abs() > 0.5) {
                return Err("`shift_limit` has no counterpart".to_string());
            }
            ("optical distortion", json!({"distortion": drawn(transform.limit(&["distort_limit"], 0.05)?)}))
        }
        _ => return Ok(None),
    };
    Ok(Some(step(name, bordered(transform, context, warping(transform, keys)?)?)))
}

/// `None` for a transform that is not spatial.
pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let one = match transform.name {
        "HorizontalFlip" => flip("horizontal flip"),
        "VerticalFlip" => flip("vertical flip"),
        "Flip" => container(
            "one of",
            json!({}),
            vec![flip("horizontal flip"), flip("vertical flip"), step("rotate 90", json!({"turns": 2}))],
        ),
        "Transpose" => step("transpose", json!({})),
        "RandomRotate90" => step("rotate 90", json!({})),
        "D4" | "SquareSymmetry" => {
            return Ok(Some(vec![step("rotate 90", json!({})), step("horizontal flip", json!({"p": 0.5}))]));
        }
        "RandomCrop" | "CenterCrop" => return fixed_crop(transform, context).map(Some),
        "Crop" => {
            transform.get(&["pad_position", "border_mode", "fill", "fill_mask"]);
            let edges = ["x_min", "y_min", "x_max", "y_max"].map(|edge| transform.get(&[edge]));
            step("crop", json!({"box": edges}))
        }
        "Resize" => step("resize", resampling(transform, json!({"size": size(transform)?}))?),
        "LongestMaxSize" | "SmallestMaxSize" => {
            let key = if transform.name == "LongestMaxSize" { "longer side" } else { "shorter side" };
            let sides = transform.get(&["max_size"]).ok_or("only `max_size` has a counterpart")?;
            let keys = resampling(transform, json!({key: null, "round": true}))?;
            let resize = |side: &Json| {
                let mut keys = keys.clone();
                keys[key] = side.clone();
                step("resize", keys)
            };
            sides.as_array().map_or_else(
                || resize(sides),
                |sides| container("one of", json!({}), sides.iter().map(resize).collect()),
            )
        }
        "RandomScale" => step(
            "resize",
            resampling(
                transform,
                json!({"scale": drawn(transform.limit(&["scale_limit"], 0.1)?.map(|end| 1.0 + end))}),
            )?,
        ),
        "RandomResizedCrop" => {
            let [scale, ratio] = [
                transform.range(&["scale"], [0.08, 1.0], |one| [one; 2])?,
                transform.range(&["ratio"], [0.75, 4.0 / 3.0], |one| [one; 2])?,
            ];
            step(
                "random resized crop",
                resampling(transform, json!({"size": size(transform)?, "scale": drawn(scale), "ratio": drawn(ratio)}))?,
            )
        }
        "PadIfNeeded" => {
            let pair = |names: [&str; 2]| {
                Some(names.map(|name| transform.get(&[name]).cloned()))
                    .filter(|pair| pair.iter().any(Option::is_some))
                    .map(|pair| pair.map(|side| side.unwrap_or(1.into())))
            };
            let keys = json!({
                "size": pair(["min_height", "min_width"]),
                "multiple": pair(["pad_height_divisor", "pad_width_divisor"]),
                "position": position(transform, "position")?,
            });
            transform.require(&["padding"], 0.into())?;
            step("pad", bordered(transform, context, keys)?)
        }
        "Pad" => {
            let padding = transform.get(&["padding"]).ok_or("it has no `padding`")?;
            let sides = padding.as_array().cloned().unwrap_or_else(|| vec![padding.clone()]);
            step(
                "pad",
                bordered(transform, context, json!({"padding": sides.iter().cycle().take(4).collect::<Vec<_>>()}))?,
            )
        }
        _ => return Ok(warp(transform, context)?.map(|one| vec![one])),
    };
    Ok(Some(vec![one]))
}
