//! Albumentations' transforms that bend the grid.

use super::geometry::{MASK_FILLS, bordered};
use super::reading::{V1_4, V2};
use crate::arguments::{Transform, constant, drawn, pair_of, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};
use std::f64::consts::PI;

const STILL: [f64; 2] = [0.0; 2];

fn warping(transform: &Transform, mut keys: Json) -> Carried<Json> {
    match transform.number(&["interpolation"], 1.0)? as i64 {
        0 | 6 => keys["interpolation"] = "nearest".into(),
        code @ (2 | 4) => {
            transform.note_if(code == 4, "it interpolates bicubically, and not by Lanczos");
            keys["interpolation"] = "bicubic".into()
        }
        _ => {}
    }
    Ok(keys)
}

/// `[x, y]`, from one range or a mapping with one for each.
fn per_axis(transform: &Transform, name: &str, default: f64) -> Carried<[[f64; 2]; 2]> {
    let of = |value: &Json, axis: &str| match value.is_object() {
        true => value.get(axis).map_or(Some([default; 2]), |one| pair_of(one, constant)),
        false => pair_of(value, constant),
    };
    Ok(transform.parsed(&[name], |value| Some([of(value, "x")?, of(value, "y")?]))?.unwrap_or([[default; 2]; 2]))
}

/// A fixed amount is written as a range, which says that it is meant. None is left out.
fn directed(range: [f64; 2], sign: f64) -> Json {
    let [a, b] = range.map(|end| end * sign);
    if range == STILL { Json::Null } else { json!([tidy(a.min(b)), tidy(a.max(b))]) }
}

/// With `balanced_scale`, shrinking is as likely as growing.
fn scales(transform: &Transform, [low, high]: [f64; 2]) -> Carried<Json> {
    const PARTS: usize = 8;
    if !transform.flag("balanced_scale", false)? {
        return Ok(drawn([low, high]));
    } else if low >= 1.0 || high <= 1.0 {
        return Ok(drawn([low.min(1.0), high.max(1.0)]));
    }
    transform.note("`balanced_scale` draws from eight scales on each side of 1");
    let side = |end: f64| (0..PARTS).map(move |part| tidy(1.0 + (end - 1.0) * (part as f64 + 0.5) / PARTS as f64));
    Ok(json!({"name": "choice", "values": side(low).chain(side(high)).collect::<Json>()}))
}

fn note_shifts(transform: &Transform, shift: [[f64; 2]; 2]) {
    transform.note_if(shift != [STILL; 2], "shifts are rounded to the nearest whole pixel");
}

/// The signs of the turn, and of the shears along x and y, against augspec's.
fn directions(transform: &Transform) -> [f64; 3] {
    match () {
        _ if transform.is_before([1, 2, 1]) => [1.0, 1.0, -1.0],
        _ if transform.is_before([1, 4, 15]) => [-1.0, -1.0, 1.0],
        _ if transform.is_before([1, 4, 19]) => [-1.0, -1.0, -1.0],
        _ => [-1.0, 1.0, 1.0],
    }
}

fn affine(transform: &Transform) -> Carried<Json> {
    let [scale, scale_y] = per_axis(transform, "scale", 1.0)?;
    let shear = per_axis(transform, "shear", 0.0)?;
    let fractions = per_axis(transform, "translate_percent", 0.0)?;
    let pixels = per_axis(transform, "translate_px", 0.0)?;
    let shift = if pixels == [STILL; 2] { fractions } else { pixels };
    let is_even = transform.flag("keep_ratio", false)? || (scale == scale_y && scale[0] == scale[1]);
    let turn = transform.range(&["rotate"], STILL, constant)?;
    let signs = directions(transform);
    let shears = shear.iter().filter(|range| **range != STILL).count();
    let is_ordered = shears == 2 || (shears == 1 && (turn != STILL || (!is_even && transform.is_before([1, 4, 19]))));
    transform.note_if(is_ordered, "shears and the turn combine in torchvision's order");
    note_shifts(transform, fractions);
    Ok(json!({
        "angle": directed(turn, signs[0]),
        "scale": scales(transform, scale)?,
        "scale y": if is_even { Json::Null } else { scales(transform, scale_y)? },
        "translate x": directed(shift[0], 1.0),
        "translate y": directed(shift[1], 1.0),
        "whole pixels": (pixels != [STILL; 2]).then_some(true),
        "shear x": directed(shear[0], signs[1]),
        "shear y": directed(shear[1], signs[2]),
    }))
}

fn shift_scale_rotate(transform: &Transform) -> Carried<Json> {
    let along = |own: &str| transform.limit(&[own, "shift_limit"], 0.0625);
    let shift = [along("shift_limit_x")?, along("shift_limit_y")?];
    let scale = transform.limit(&["scale_limit"], 0.1)?;
    let factor = drawn(scale.map(|end| 1.0 + end));
    note_shifts(transform, shift);
    Ok(json!({
        "angle": directed(transform.limit(&["rotate_limit"], 45.0)?, -1.0),
        "scale": factor,
        // Since it is an `Affine`, each axis has its own draw.
        "scale y": (scale[0] != scale[1] && !transform.is_before([1, 4, 4])).then_some(&factor),
        "translate x": directed(shift[0], 1.0),
        "translate y": directed(shift[1], 1.0),
    }))
}

/// The σ of the whole Gaussian that weakens noise as much as one that is cut to 17 pixels.
fn cut_sigma(sigma: f64) -> f64 {
    let weights = (-8..=8).map(|x| libm::exp(-0.5 * (f64::from(x) / sigma).powi(2)));
    weights.clone().sum::<f64>().powi(2) / weights.map(|weight| weight * weight).sum::<f64>() / (2.0 * PI.sqrt())
}

fn elastic(transform: &Transform) -> Carried<Json> {
    transform.require(&["alpha_affine"], 0.into())?;
    transform.note("the noise is about as strong and as smooth, but is made another way");
    transform.note_if(!transform.is_before(V2), "within `sigma` of an edge, the original moves pixels farther");
    // Some releases read the flag backwards.
    let is_backwards = !transform.is_before([1, 4, 18]) && transform.is_before([2, 0, 6]);
    let sigma = transform.number(&["sigma"], 50.0)?;
    let is_cut = transform.flag("approximate", false)? != is_backwards;
    let usual = if transform.is_before([1, 4, 22]) { "uniform" } else { "gaussian" };
    // The deviation of the noise. It came to be divided by its largest value, some 4.5 deviations.
    let deviation = match transform.text(&["noise_distribution"], usual)? {
        "gaussian" if transform.is_before([2, 0, 3]) => 1.0,
        "gaussian" => 1.0 / 4.5,
        _ => 3f64.sqrt().recip(),
    };
    let rounded = |value: f64| tidy((value * 1e3).round() / 1e3);
    Ok(json!({
        "alpha": rounded(12f64.sqrt() * deviation * transform.number(&["alpha"], 1.0)?),
        "sigma": rounded(if is_cut { cut_sigma(sigma) } else { sigma }),
    }))
}

/// For the steps that show no outside.
fn borderless(transform: &Transform, name: &str, keys: Json) -> Carried<Option<Vec<Step>>> {
    transform.get(&[&MASK_FILLS[..], &["border_mode", "pad_mode", "fill", "value", "pad_val"]].concat());
    Ok(Some(vec![step(name, warping(transform, keys)?)]))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let (name, keys) = match transform.name {
        "Affine" => ("affine", affine(transform)?),
        "ShiftScaleRotate" => ("affine", shift_scale_rotate(transform)?),
        "Rotate" => {
            let [a, b] = transform.limit(&["limit"], 90.0)?;
            ("rotate", json!({"angle": [tidy(a.min(b)), tidy(a.max(b))]}))
        }
        "ElasticTransform" => ("elastic", elastic(transform)?),
        "Perspective" => {
            transform.require(&["keep_size"], true.into())?;
            transform.note("the corners move evenly, by as much on average");
            transform.note_if(transform.is_before(V1_4), "it is sharper, since the original may resample twice");
            let is_1_4 = !transform.is_before(V1_4) && transform.is_before(V2);
            transform.note_if(is_1_4, "the view favours no side, where the original may lean to the top left");
            let deviations = transform.range(&["scale"], [0.05, 0.1], |most| [0.0, most])?;
            let distortion = drawn(deviations.map(|deviation| (3.2 * deviation).min(0.66)));
            return borderless(transform, "perspective", json!({"distortion": distortion, "zoom in": true}));
        }
        "GridDistortion" => {
            transform.note("the bands are scaled so that the picture's edges stay");
            transform.get(&["normalized"]);
            let distortion = transform.limit(&["distort_limit"], 0.3)?.map(|end| end.max(-0.99));
            let cells = tidy(transform.number(&["num_steps"], 5.0)?);
            return borderless(transform, "grid distortion", json!({"cells": cells, "distortion": drawn(distortion)}));
        }
        "OpticalDistortion" => {
            transform.require(&["mode"], "camera".into())?;
            // It is rounded to whole pixels, and later has no effect.
            let shifts = transform.limit(&["shift_limit"], 0.0)?.iter().any(|end| end.abs() > 0.5);
            if shifts && transform.is_before([1, 4, 22]) {
                return Err("`shift_limit` has no counterpart".to_string());
            }
            transform.note("the picture is not also shifted by half a pixel");
            ("optical distortion", json!({"distortion": drawn(transform.limit(&["distort_limit"], 0.05)?)}))
        }
        _ => return Ok(None),
    };
    let is_off_centre = name == "affine" && transform.is_before([1, 4, 15]) && context.has("boxes");
    transform.note_if(is_off_centre, "boxes turn about the picture's centre, and not half a pixel before it");
    let is_bent = matches!(name, "elastic" | "optical distortion");
    transform.note_if(is_bent && context.has("boxes"), "boxes follow their outlines, and not masks drawn of them");
    if is_bent && !transform.is_before([1, 4, 22]) && transform.is_before(V2) {
        // These releases take a border, and always fill with 0.
        context.fill_masks(0.0)?;
        return borderless(transform, name, keys);
    }
    Ok(Some(vec![step(name, bordered(transform, context, warping(transform, keys)?)?)]))
}
