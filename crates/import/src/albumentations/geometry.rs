//! Albumentations' flips, crops, resizes and pads.

use super::reading::{V1_4, V2};
use crate::arguments::{Transform, constant, drawn, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, as_one, container, one_of, step};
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

/// As `resampling`, for a transform that resizes masks too.
pub fn resizing(transform: &Transform, context: &Context, keys: Json) -> Carried<Json> {
    let is_shifted = context.has("mask") && transform.json["mask_interpolation"] != 6;
    transform.note_if(is_shifted, "masks are read under a pixel's centre, as by `INTER_NEAREST_EXACT`");
    resampling(transform, keys)
}

pub fn fill_of(transform: &Transform) -> Carried<Json> {
    match transform.get(&["fill", "value", "cval", "pad_val", "pad_cval", "fill_value", "drop_value"]) {
        Some(Json::String(kind)) => Err(format!("`fill: {kind}` has no counterpart")),
        fill => Ok(fill.filter(|fill| fill.as_f64() != Some(0.0)).cloned().unwrap_or_default()),
    }
}

pub const MASK_FILLS: [&str; 6] =
    ["pad_cval_mask", "fill_mask", "mask_value", "cval_mask", "mask_pad_val", "mask_fill_value"];

pub fn bordered(transform: &Transform, context: &mut Context, mut keys: Json) -> Carried<Json> {
    let mirrors_by_default =
        transform.is_before(V2) && !matches!(transform.name, "Affine" | "Pad" | "RandomCrop" | "CenterCrop");
    let names: &[&str] =
        if transform.name == "Affine" { &["border_mode", "mode"] } else { &["border_mode", "pad_mode"] };
    let fill = fill_of(transform)?;
    let mask_fill = transform.number(&MASK_FILLS, 0.0)?;
    match transform.number(names, if mirrors_by_default { 4.0 } else { 0.0 })? as i64 {
        0 => {
            context.fill_masks(mask_fill)?;
            // Old releases hand one number to OpenCV, which takes it for the first channel alone.
            let is_first_alone = transform.is_before([1, 4, 14]) && fill.is_number() && context.image.channels > 1;
            let of_channel = |channel: usize| if channel.is_multiple_of(4) { fill.clone() } else { 0.into() };
            keys["fill"] = if is_first_alone { (0..context.image.channels).map(of_channel).collect() } else { fill };
        }
        1 => keys["border"] = "edge".into(),
        code @ (2 | 4) => {
            transform.note_if(code == 2, "the mirror does not repeat the edge");
            let copies = !transform.is_before([1, 4, 15]);
            context.declare("boxes", "mirrored", json!(if copies { "copy" } else { "ignore" }));
            let has_copies = copies && context.has("boxes");
            transform.note_if(has_copies, "a mirrored box may lie a pixel apart, and so be kept or lost at the edge");
            transform.note_if(copies && context.has("keypoints"), "the mirror makes no copies of keypoints");
            keys["border"] = "mirror".into();
        }
        code => return Err(format!("`border_mode: {code}` has no counterpart")),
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
    steps.push(match transform.name {
        "CenterCrop" => step("center crop", json!({"size": size(transform)?, "round down": true})),
        _ => step("random crop", json!({"size": size(transform)?})),
    });
    Ok(steps)
}

fn flip(name: &'static str) -> Step {
    step(name, json!({"p": 1}))
}

/// A window of a drawn height, resized.
fn sized_crop(transform: &Transform, context: &Context) -> Carried<Step> {
    const MOST_HEIGHTS: f64 = 16.0;
    let [low, high] = transform.range(&["min_max_height"], [0.0; 2], constant)?;
    let ratio = transform.number(&["w2h_ratio"], 1.0)?;
    let heights = high - low + 1.0;
    let resize = step("resize", resizing(transform, context, json!({"size": size(transform)?}))?);
    transform.note_if(heights > MOST_HEIGHTS, "the height is drawn from sixteen values");
    let count = heights.clamp(1.0, MOST_HEIGHTS);
    let branch = |part: usize| {
        let height = (low + heights * (part as f64 + 0.5) / count).floor();
        as_one(vec![
            step("random crop", json!({"size": [tidy(height), tidy((height * ratio).floor())]})),
            resize.clone(),
        ])
    };
    Ok(one_of((0..count as usize).map(branch).collect()))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let one = match transform.name {
        "HorizontalFlip" | "TimeReverse" => flip("horizontal flip"),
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
            let edges = [("x_min", 0), ("y_min", 0), ("x_max", 1024), ("y_max", 1024)]
                .map(|(edge, usual)| transform.get(&[edge]).cloned().unwrap_or(usual.into()));
            step("crop", json!({"box": edges}))
        }
        "Resize" => step("resize", resizing(transform, context, json!({"size": size(transform)?}))?),
        "LongestMaxSize" | "SmallestMaxSize" => {
            let key = if transform.name == "LongestMaxSize" { "longer side" } else { "shorter side" };
            let sides = transform.get(&["max_size"]).ok_or("only `max_size` has a counterpart")?;
            let keys = resizing(transform, context, json!({key: null, "round": true}))?;
            let resize = |side: &Json| {
                let mut keys = keys.clone();
                keys[key] = side.clone();
                step("resize", keys)
            };
            sides.as_array().map_or_else(|| resize(sides), |sides| one_of(sides.iter().map(resize).collect()))
        }
        "RandomScale" => step(
            "resize",
            resizing(
                transform,
                context,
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
                resizing(
                    transform,
                    context,
                    json!({"size": size(transform)?, "scale": drawn(scale), "ratio": drawn(ratio)}),
                )?,
            )
        }
        "PadIfNeeded" => {
            let pair = |names: [&str; 2]| {
                Some(names.map(|name| transform.get(&[name]).cloned()))
                    .filter(|pair| pair.iter().any(Option::is_some))
                    .map(|pair| pair.map(|side| side.unwrap_or(1.into())))
            };
            let multiple = pair(["pad_height_divisor", "pad_width_divisor"]);
            let usual = multiple.is_none().then(|| [1024.into(), 1024.into()]);
            let keys = json!({
                "size": pair(["min_height", "min_width"]).or(usual),
                "multiple": multiple,
                "position": position(transform, "position")?,
            });
            let is_unsaved = transform.is_before(V1_4) && transform.json["position"].is_null();
            transform.note_if(is_unsaved, "it does not save its `position`, so the picture is centred");
            transform.require(&["padding"], 0.into())?;
            step("pad", bordered(transform, context, keys)?)
        }
        "Pad" => {
            let padding = transform.get(&["padding"]).cloned().unwrap_or(0.into());
            let sides = padding.as_array().cloned().unwrap_or_else(|| vec![padding.clone()]);
            step(
                "pad",
                bordered(transform, context, json!({"padding": sides.iter().cycle().take(4).collect::<Vec<_>>()}))?,
            )
        }
        "RandomSizedCrop" => sized_crop(transform, context)?,
        _ => return Ok(None),
    };
    Ok(Some(vec![one]))
}
