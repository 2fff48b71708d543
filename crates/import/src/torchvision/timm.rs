//! timm's own transforms.

use super::geometry::{crop_keys, joined, outside, random_crop, resampled, size};
use super::pixels::needs_usual_range;
use super::reading::{compact, interpolation_of, list, numbers};
use super::tensors::{cast, to_tensor, to_unit_tensor};
use crate::arguments::{Transform, constant, drawn, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, as_one, container, one_of, step, with_chance};
use serde_json::{Value as Json, json};

/// timm may draw the interpolation from a list.
fn interpolations(value: &Json) -> Option<Vec<&'static str>> {
    value
        .as_array()
        .map_or_else(|| Some(vec![interpolation_of(value)?]), |all| all.iter().map(interpolation_of).collect())
}

fn resampled_by_any(name: &str, keys: Json, transform: &Transform, context: &Context) -> Carried {
    let choices = transform.parsed(&["interpolation"], interpolations)?.ok_or("it has no `interpolation`")?;
    let each = choices.iter().map(|by| resampled(name, keys.clone(), by, transform, context));
    let mut each = each.collect::<Carried<Vec<_>>>()?;
    Ok(if each.len() == 1 { each.remove(0) } else { vec![one_of(each.into_iter().map(as_one).collect())] })
}

fn keep_ratio(transform: &Transform, context: &Context) -> Carried {
    transform.require(&["random_scale_prob"], json!(0))?;
    transform.require(&["random_aspect_prob"], json!(0))?;
    transform.get(&["random_scale_range", "random_scale_area", "random_aspect_range"]);
    let fit = match transform.number(&["longest"], 0.0)? {
        0.0 => "around",
        1.0 => "inside",
        longest => return Err(format!("`longest: {longest}` has no counterpart")),
    };
    resampled_by_any("resize", json!({"size": size(transform, "size")?, "fit": fit, "round": true}), transform, context)
}

/// Several rectangles share the area.
fn erasing(transform: &Transform) -> Carried {
    // The last has no effect on one picture.
    transform.get(&["device", "mode", "num_splits"]);
    let area = [transform.number(&["min_area"], 0.02)?, transform.number(&["max_area"], 1.0 / 3.0)?];
    let ratio = drawn(transform.range(&["log_aspect_ratio"], [0.0; 2], constant)?.map(libm::exp));
    let one_colour = transform.flag("rand_color", false)?;
    let per_pixel = transform.flag("per_pixel", false)?;
    let rectangles = |count: usize| {
        let keys = json!({
            "scale": drawn(area.map(|share| share / count as f64)),
            "ratio": ratio,
            "noise": (one_colour || per_pixel).then_some(1),
            "per pixel": one_colour.then_some(false),
        });
        as_one(vec![step("erasing", keys); count])
    };
    let counts = transform.number(&["min_count"], 1.0)? as usize..=transform.number(&["max_count"], 1.0)? as usize;
    Ok(with_chance(vec![one_of(counts.map(rectangles).collect())], transform.number(&["probability"], 0.5)?))
}

/// timm keeps no policy string, so it is put together again. Python tells which of timm's sets the changes are.
fn policy(name: &str, parts: &[(&str, &str)], shift: f64, transform: &Transform, context: &Context) -> Carried {
    needs_usual_range(context)?;
    let mut preset =
        transform.get(&["set"]).and_then(Json::as_str).ok_or("its changes are none of timm's sets")?.to_string();
    for (part, argument) in [parts, &[("mstd", "magnitude_std")]].concat() {
        match transform.get(&[argument]) {
            // timm reads any `mstd` above 100 so.
            Some(value) if value == "inf" => preset += &format!("-{part}101"),
            Some(value) if part == "d" && value.as_f64() < Some(1.0) => {}
            Some(value) if part == "mstd" && value.as_f64() == Some(0.0) && name != "augmix" => {}
            Some(value) => preset += &format!("-{part}{}", value.as_f64().ok_or(format!("`{argument}` is no number"))?),
            None => {}
        }
    }
    let given = transform.number(&["translate_pct"], 0.45)?;
    transform.note_if(given != shift, format!("shifts reach {shift} of a side, not {given}"));
    let warping = match transform.parsed(&["resample"], interpolations)?.unwrap_or_default()[..] {
        [one] => json!({"interpolation": one}),
        ["bilinear", "bicubic"] => json!({"random interpolation": true}),
        _ => return Err("this choice of interpolations has no counterpart".to_string()),
    };
    let fill = transform.parsed(&["fillcolor"], numbers)?.map(|fill| compact(&fill));
    Ok(vec![step(name, joined(json!({"preset": preset, "fill": fill}), warping))])
}

fn mixing(transform: &Transform) -> Carried {
    transform.require(&["correct_lam"], json!(true))?;
    transform.get(&["num_classes"]);
    let per_sample = match transform.text(&["mode"], "batch")? {
        "batch" => None,
        "elem" => Some(true),
        mode => return Err(format!("`mode: {mode}` has no counterpart")),
    };
    let switch = transform.number(&["switch_prob"], 0.5)?;
    let mut mixes = Vec::new();
    let mut weights = Vec::new();
    for (name, weight) in [("mixup", 1.0 - switch), ("cutmix", switch)] {
        let alpha = transform.number(&[&format!("{name}_alpha")], 0.0)?;
        if alpha > 0.0 {
            mixes.push(step(name, json!({"alpha": tidy(alpha), "partner": "opposite", "per sample": per_sample})));
            weights.push(tidy(weight));
        }
    }
    if mixes.len() > 1 {
        mixes = vec![container("one of", json!({"weights": weights, "per sample": per_sample}), mixes)];
    }
    let chance = transform.number(&["mix_prob"], 1.0)? * f64::from(transform.flag("mixup_enabled", true)?);
    let smoothing = step("label smoothing", json!({"epsilon": transform.get(&["label_smoothing"])}));
    Ok([with_chance(mixes, chance), vec![smoothing]].concat())
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    Ok(Some(match transform.name {
        "MaybeToTensor" if context.image.is_tensor => Vec::new(),
        "MaybeToTensor" => to_unit_tensor(context)?,
        "MaybePILToTensor" | "ToNumpy" | "ToTensor" => {
            to_tensor(context);
            context.image.is_tensor = transform.name != "ToNumpy";
            transform.get(&["dtype"]).map_or(Ok(Vec::new()), |dtype| cast(dtype, false, context))?
        }
        "RandomResizedCropAndInterpolation" => {
            resampled_by_any("random resized crop", crop_keys(transform)?, transform, context)?
        }
        "ResizeKeepRatio" => keep_ratio(transform, context)?,
        "CenterCropOrPad" => {
            let size = json!({"size": size(transform, "size")?});
            vec![step("pad", joined(size.clone(), outside(transform, context)?)), step("center crop", size)]
        }
        "RandomCropOrPad" => random_crop(true, transform, context)?,
        "TrimBorder" => {
            let margins = list(transform, "border_size")?.repeat(4).into_iter().map(tidy);
            vec![step("crop", json!({"margins": Vec::from_iter(margins)}))]
        }
        "RandomErasing" => erasing(transform)?,
        "RandAugment" => {
            let parts = [("m", "magnitude"), ("n", "num_layers"), ("p", "prob"), ("mmax", "magnitude_max")];
            policy("rand augment", &parts, 0.45, transform, context)?
        }
        "AutoAugment" => policy("auto augment", &[], 0.45, transform, context)?,
        "AugMixAugment" => {
            transform.get(&["blended"]);
            transform.require(&["prob"], json!(1))?;
            policy(
                "augmix",
                &[("m", "magnitude"), ("w", "width"), ("d", "depth"), ("a", "alpha")],
                0.3,
                transform,
                context,
            )?
        }
        "Mixup" => mixing(transform)?,
        _ => return Ok(None),
    }))
}
