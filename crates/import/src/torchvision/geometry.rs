//! torchvision's transforms that move pixels.

use super::reading::{compact, fill, interpolation, list, saturated, with_comment};
use crate::arguments::{Transform, constant, drawn, span, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

pub fn size(transform: &Transform, name: &str) -> Carried<Json> {
    Ok(compact(&list(transform, name)?))
}

/// A `resize` or a `random resized crop`.
pub fn resampled(name: &str, mut keys: Json, by: &str, transform: &Transform, context: &Context) -> Carried {
    // Pillow always antialiases, and timm leaves it to torchvision's default.
    let is_asked = transform.flag("antialias", transform.json.get("antialias").is_none())?;
    keys["interpolation"] = json!((by != "bilinear").then_some(by));
    keys["antialias"] = json!((!is_asked && context.image.is_tensor && by != "nearest").then_some(false));
    transform.note_if(
        context.image.is_tensor && by == "nearest" && transform.json["interpolation"] != "nearest-exact",
        "`nearest` is torchvision's `nearest-exact`, which lies half a pixel from its `nearest` on tensors",
    );
    let masks = "Masks take the nearest pixel; torchvision's lie up to half a pixel from that.";
    let made = with_comment(step(name, keys), context.has("mask"), masks);
    let ties = "Where two pixels are equally near, Pillow may take the other.";
    Ok(saturated(with_comment(made, by == "nearest" && !context.image.is_tensor, ties), by, context))
}

fn resize(keys: Json, transform: &Transform, context: &Context) -> Carried {
    resampled("resize", keys, interpolation(transform)?, transform, context)
}

/// One number is the shorter side.
pub fn resize_to(name: &str, transform: &Transform, context: &Context) -> Carried {
    let most = transform.get(&["max_size"]);
    let keys = match list(transform, name)?[..] {
        [] => json!({"longer side": most}),
        [shorter] => json!({"shorter side": tidy(shorter), "max size": most}),
        ref sides => json!({"size": compact(sides)}),
    };
    resize(keys, transform, context)
}

pub fn crop_keys(transform: &Transform) -> Carried<Json> {
    let unless = |name: &str, usual: [f64; 2]| -> Carried<Option<Json>> {
        Ok(Some(transform.range(&[name], usual, constant)?).filter(|range| *range != usual).map(span))
    };
    let scale = unless("scale", [0.08, 1.0])?;
    let ratio = unless("ratio", [0.75, 4.0 / 3.0])?;
    Ok(json!({"size": size(transform, "size")?, "scale": scale, "ratio": ratio}))
}

/// `border` and `fill`.
pub fn outside(transform: &Transform, context: &mut Context) -> Carried<Json> {
    let mode = transform.text(&["padding_mode"], "constant")?;
    transform.get(&["fill"]);
    match mode {
        "constant" => Ok(json!({"fill": fill(transform, context)?})),
        "edge" => Ok(json!({"border": "edge"})),
        "reflect" => {
            context.declare("boxes", "mirrored", json!("ignore"));
            Ok(json!({"border": "mirror"}))
        }
        _ => Err(format!("`padding_mode: {mode}` has no counterpart")),
    }
}

pub fn joined(mut keys: Json, more: Json) -> Json {
    more.as_object().into_iter().flatten().for_each(|(key, value)| keys[key] = value.clone());
    keys
}

/// `[left, top, right, bottom]`.
fn padding(transform: &Transform) -> Carried<[f64; 4]> {
    match list(transform, "padding")?[..] {
        [] => Ok([0.0; 4]),
        [all] => Ok([all; 4]),
        [beside, above] => Ok([beside, above, beside, above]),
        // v2's RandomCrop keeps them in PyTorch's order.
        [left, right, top, bottom] if transform.name == "RandomCrop" && super::reading::is_v2(transform) => {
            Ok([left, top, right, bottom])
        }
        [left, top, right, bottom] => Ok([left, top, right, bottom]),
        _ => Err("this `padding` has no counterpart".to_string()),
    }
}

/// Negative padding cuts. `least` is the size to reach, at a random place.
pub fn padded(least: Option<Json>, transform: &Transform, context: &mut Context) -> Carried {
    let sides = padding(transform)?;
    let part =
        |sign: f64| sides.iter().any(|side| side * sign > 0.0).then(|| sides.map(|side| tidy((side * sign).max(0.0))));
    let mut made: Vec<Step> = part(-1.0).map(|margins| step("crop", json!({"margins": margins}))).into_iter().collect();
    transform.get(&["fill", "padding_mode"]);
    if least.is_some() || part(1.0).is_some() {
        let keys = json!({"padding": part(1.0), "size": least, "position": least.as_ref().map(|_| "random")});
        made.push(step("pad", joined(keys, outside(transform, context)?)));
    }
    Ok(made)
}

pub fn random_crop(pads: bool, transform: &Transform, context: &mut Context) -> Carried {
    let size = size(transform, "size")?;
    Ok([padded(pads.then(|| size.clone()), transform, context)?, vec![step("random crop", json!({"size": size}))]]
        .concat())
}

pub fn center_crop(name: &str, transform: &Transform, context: &mut Context) -> Carried {
    let has_other_fill = context.has("mask") && context.mask_fill.is_some_and(|fill| fill != 0.0);
    transform.note_if(has_other_fill, "a smaller mask is padded with its `fill`, not with 0");
    let made = step("center crop", json!({"size": size(transform, name)?, "if smaller": "pad"}));
    let boxes = "Boxes follow a padded picture; torchvision's may lie a pixel beside it.";
    Ok(vec![with_comment(made, context.has("boxes"), boxes)])
}

fn warp(name: &str, keys: Json, transform: &Transform, context: &mut Context) -> Carried {
    let by = interpolation(transform)?;
    let keys = joined(keys, json!({"interpolation": by, "fill": fill(transform, context)?}));
    let edge = "Pixels at the picture's edge blend once with the fill, so they differ from torchvision's.";
    let made = with_comment(step(name, keys), by != "nearest", edge);
    let cubic = "The cubic is that of torchvision on tensors, which is softer than Pillow's.";
    Ok(saturated(with_comment(made, by == "bicubic" && !context.image.is_tensor, cubic), by, context))
}

/// Left out where it is 0.
fn signed(range: [f64; 2]) -> Option<Json> {
    (range != [0.0; 2]).then(|| span(range))
}

fn affine(transform: &Transform, context: &mut Context) -> Carried {
    let [right, down] = transform.range(&["translate"], [0.0; 2], constant)?;
    let shears = [list(transform, "shear")?, vec![0.0; 4]].concat();
    let keys = json!({
        "angle": signed(transform.limit(&["degrees"], 0.0)?),
        "translate x": signed([-right, right]),
        "translate y": signed([-down, down]),
        "scale": Some(transform.range(&["scale"], [1.0; 2], constant)?).filter(|scale| *scale != [1.0; 2]).map(drawn),
        "shear x": signed([shears[0], shears[1]]),
        "shear y": signed([shears[2], shears[3]]),
    });
    let is_idle = keys.as_object().is_some_and(|keys| keys.values().all(Json::is_null));
    let made = warp("affine", joined(keys, json!({"center": transform.get(&["center"])})), transform, context)?;
    Ok(if is_idle { Vec::new() } else { made })
}

fn elastic(transform: &Transform, context: &mut Context) -> Carried {
    let both = |name: &str| match transform.range(&[name], [0.0; 2], constant)? {
        [x, y] if x == y => Ok(tidy(x)),
        _ => Err(format!("another `{name}` for each axis has no counterpart")),
    };
    let mut made = warp("elastic", json!({"alpha": both("alpha")?, "sigma": both("sigma")?}), transform, context)?;
    made[0].comments.push("Shifts are as strong everywhere; torchvision's grow stronger towards the edges.".into());
    Ok(made)
}

/// The corners and the centre, and then those of the mirror image.
fn crops(transform: &Transform) -> Carried {
    let size = size(transform, "size")?;
    let flip = if transform.flag("vertical_flip", false)? { "vertical flip" } else { "horizontal flip" };
    let five = ["top left", "top right", "bottom left", "bottom right", "center"]
        .map(|anchor| json!({"crop": {"size": size, "anchor": anchor}}));
    let mirrored = five.iter().map(|crop| json!([{flip: {"p": 1}}, crop])).filter(|_| transform.name == "TenCrop");
    let each: Vec<Json> = five.iter().map(|crop| json!([crop])).chain(mirrored).collect();
    Ok(vec![step("views", json!({"into": "crops", "each": each}))])
}

fn iou_crop(transform: &Transform) -> Carried {
    let ends = |what: &str| -> Carried<Json> {
        Ok(span([transform.number(&[&format!("min_{what}")], 0.0)?, transform.number(&[&format!("max_{what}")], 0.0)?]))
    };
    let overlaps = transform.get(&["options"]);
    let trials = transform.get(&["trials"]);
    let keys = json!({"scale": ends("scale")?, "ratio": ends("aspect_ratio")?, "overlaps": overlaps, "trials": trials});
    Ok(vec![step("iou crop", keys)])
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    Ok(Some(match transform.name {
        "RandomHorizontalFlip" => vec![step("horizontal flip", json!({"p": 1}))],
        "RandomVerticalFlip" => vec![step("vertical flip", json!({"p": 1}))],
        "Resize" => resize_to("size", transform, context)?,
        "RandomResize" => {
            let sides = [transform.number(&["min_size"], 1.0)?, transform.number(&["max_size"], 2.0)? - 1.0];
            resize(json!({"shorter side": drawn(sides)}), transform, context)?
        }
        "RandomShortestSize" => {
            let sides = size(transform, "min_size")?;
            let sides = if sides.is_array() { json!({"name": "choice", "values": sides}) } else { sides };
            let mut made =
                resize(json!({"shorter side": sides, "max size": transform.get(&["max_size"])}), transform, context)?;
            made[0].comments.push("A side may differ from torchvision's by a pixel of rounding.".to_string());
            made
        }
        "ScaleJitter" => {
            // torchvision reads its target as width and height.
            let target: Vec<f64> = list(transform, "target_size")?.into_iter().rev().collect();
            let scale = drawn(transform.range(&["scale_range"], [1.0; 2], constant)?);
            resize(json!({"size": compact(&target), "fit": "inside", "scale": scale}), transform, context)?
        }
        "RandomResizedCrop" => {
            resampled("random resized crop", crop_keys(transform)?, interpolation(transform)?, transform, context)?
        }
        "CenterCrop" => center_crop("size", transform, context)?,
        "RandomCrop" => random_crop(transform.flag("pad_if_needed", false)?, transform, context)?,
        "FiveCrop" | "TenCrop" => crops(transform)?,
        "RandomIoUCrop" => iou_crop(transform)?,
        "Pad" => padded(None, transform, context)?,
        "RandomZoomOut" => {
            let scale = drawn(transform.range(&["side_range"], [1.0, 4.0], constant)?);
            vec![step("zoom out", json!({"scale": scale, "fill": fill(transform, context)?}))]
        }
        "RandomRotation" => {
            let angle = span(transform.limit(&["degrees"], 0.0)?);
            let expands = transform.flag("expand", false)?;
            let center = transform.get(&["center"]);
            transform.note_if(
                expands && center.is_some(),
                "with `expand`, it turns about the middle and holds all of the picture",
            );
            let keys =
                json!({"angle": angle, "expand": expands.then_some(true), "center": center.filter(|_| !expands)});
            warp("rotate", keys, transform, context)?
        }
        "RandomAffine" => affine(transform, context)?,
        "RandomPerspective" => {
            warp("perspective", json!({"distortion": transform.get(&["distortion_scale"])}), transform, context)?
        }
        "ElasticTransform" => elastic(transform, context)?,
        _ => return Ok(None),
    }))
}
