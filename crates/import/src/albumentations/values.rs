//! Albumentations' changes of units, and its plain noises.

use super::geometry::fill_of;
use super::reading::V2;
use crate::arguments::{Transform, constant, drawn, pair_of, signed, tidy};
use crate::array::DType;
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

/// For a step that does not clamp. Albumentations clamps floats to 0..1, even normalised ones.
pub fn clipped(one: Step, context: &Context) -> Vec<Step> {
    vec![one, step("clip", json!({"min": 0, "max": tidy(context.white())}))]
}

fn normalize(transform: &Transform, context: &Context) -> Carried {
    transform.require(&["normalization"], "standard".into())?;
    let white = transform.number(&["max_pixel_value"], 255.0)?;
    let is_rescaled = context.image.range == Some([0.0, white]) && white != 1.0;
    let scaled = |value: &Json| value.as_f64().map(|value| tidy(value * if is_rescaled { 1.0 } else { white }));
    let each = |given: &Json| match given.as_array().map(Vec::as_slice) {
        Some([one]) => scaled(one),
        Some(several) => several.iter().map(scaled).collect(),
        None => scaled(given),
    };
    let values = |name: &str, usual: [f64; 3]| transform.parsed(&[name], each).map(|got| got.or(each(&json!(usual))));
    let keys = json!({"mean": values("mean", [0.485, 0.456, 0.406])?, "std": values("std", [0.229, 0.224, 0.225])?});
    let rescale = is_rescaled.then(|| step("rescale", json!({"to": [0, 1]})));
    Ok(rescale.into_iter().chain([step("normalize", keys)]).collect())
}

fn times(factor: f64, context: &Context) -> Carried {
    let range = context.image.range.ok_or("the image has no range to rescale")?;
    Ok(vec![step("rescale", json!({"to": range.map(|end| tidy(end * factor))}))])
}

fn to_float(transform: &Transform, context: &Context) -> Carried {
    let most = transform.number(&["max_value"], context.white())?;
    // Old releases divide floats too.
    let stays = context.image.dtype == DType::F32 && (most == 1.0 || !transform.is_before([1, 4, 15]));
    if stays { Ok(Vec::new()) } else { times(most.recip(), context) }
}

fn from_float(transform: &Transform, context: &mut Context) -> Carried {
    let usual = if transform.is_before(V2) { DType::U16 } else { DType::U8 };
    let dtype = transform.parsed(&["dtype"], |name| serde_json::from_value(name.clone()).ok())?.unwrap_or(usual);
    let [_, white] = dtype.limits().ok_or("only an integer `dtype` has a counterpart")?;
    let steps = times(transform.number(&["max_value"], white)?, context)?;
    context.image.dtype = dtype;
    Ok(steps)
}

/// A `std` is written as a range, which says that an unlikely one is meant.
fn noise(std: [f64; 2], mean: [f64; 2], per_channel: bool, resolution: f64) -> Step {
    let keys = json!({
        "std": std.map(tidy),
        "mean": (mean != [0.0; 2]).then(|| mean.map(tidy)),
        "per channel": per_channel,
        "resolution": (resolution != 1.0).then_some(resolution),
    });
    step("gaussian noise", keys)
}

fn gauss_noise(transform: &Transform, white: f64) -> Carried<Step> {
    let is_variance =
        transform.json["std_range"].is_null() && (transform.is_before(V2) || !transform.json["var_limit"].is_null());
    let (std, mean) = if is_variance {
        let variance = transform.range(&["var_limit"], [10.0, 50.0], |most| [0.0, most])?;
        transform.note_if(variance[0] != variance[1], "the deviation is drawn evenly, and not the variance");
        (variance.map(f64::sqrt), constant(transform.number(&["mean"], 0.0)?))
    } else {
        let levels =
            |name: &str, usual| transform.range(&[name], usual, constant).map(|ends| ends.map(|end| end * white));
        (levels("std_range", [0.2, 0.44])?, levels("mean_range", [0.0; 2])?)
    };
    Ok(noise(std, mean, transform.flag("per_channel", true)?, transform.number(&["noise_scale_factor"], 1.0)?))
}

/// Adds a drawn fraction of white to each channel.
fn shifts(limits: &[[f64; 2]]) -> Step {
    match limits {
        [first, rest @ ..] if rest.iter().all(|limit| limit == first) => {
            step("channel shift", json!({"shift": signed(*first)}))
        }
        _ => step("channel shift", json!({"limits": limits.iter().copied().map(signed).collect::<Json>()})),
    }
}

fn additive_noise(transform: &Transform, context: &Context) -> Carried {
    let kind = transform.text(&["noise_type"], "uniform")?;
    let mode = transform.text(&["spatial_mode"], "constant")?;
    let resolution = transform.number(&["approximation"], 1.0)?;
    let white = context.white();
    let params = Transform::new(transform.get(&["noise_params"]).unwrap_or(&Json::Null), transform.release);
    let ranges = |list: &Json| list.as_array()?.iter().map(|one| pair_of(one, constant)).collect::<Option<Vec<_>>>();
    let ranges = params.parsed(&["ranges"], |list| ranges(list).filter(|all| !all.is_empty()))?;
    let ranges = ranges.unwrap_or(vec![[-0.1, 0.1]]);
    let mean = params.range(&["mean_range"], [0.0; 2], constant)?;
    let (std, mean) = match (kind, mode, ranges[0]) {
        ("uniform", "constant", _) => return Ok(vec![shifts(&ranges[..ranges.len().min(context.image.channels)])]),
        (_, "constant", _) => return Err(format!("constant `{kind}` noise has no counterpart")),
        ("uniform", _, [low, high]) => (constant((high - low) / 12f64.sqrt()), constant((low + high) / 2.0)),
        ("gaussian", ..) => (params.range(&["std_range"], [0.05, 0.15], constant)?, mean),
        ("laplace", ..) => (params.range(&["scale_range"], [0.05, 0.15], constant)?.map(|end| end * 2f64.sqrt()), mean),
        _ => return Err(format!("`noise_type: {kind}` has no counterpart")),
    };
    let mut one = noise(std.map(|end| end * white), mean.map(|end| end * white), mode == "per_pixel", resolution);
    one.keys["distribution"] = (kind != "gaussian").then_some(kind).into();
    Ok(clipped(one, context))
}

fn shot_noise(transform: &Transform, context: &Context) -> Carried {
    transform.note("the count of photons is normal, and not Poisson's");
    let shot = drawn(transform.range(&["scale_range"], [0.1, 0.3], constant)?);
    let gamma = |power: f64| vec![step("gamma", json!({"gamma": tidy(power)}))];
    Ok([gamma(2.2), clipped(step("sensor noise", json!({"shot": shot, "read": 0})), context), gamma(1.0 / 2.2)]
        .concat())
}

fn pixel_dropout(transform: &Transform, context: &Context) -> Carried<Step> {
    if transform.json.get("drop_value").is_some_and(Json::is_null) {
        return Err("a random `drop_value` has no counterpart".to_string());
    }
    let has_objects = context.has("boxes") || context.has("keypoints");
    transform.note_if(has_objects && !transform.is_before([1, 4, 15]), "objects stay, whatever is dropped of them");
    let keys = json!({
        "amount": transform.number(&["dropout_prob"], 0.01)?,
        "salt": 0,
        "fill": Some(fill_of(transform)?).filter(|fill| !fill.is_null()).unwrap_or(0.into()),
        "per channel": transform.flag("per_channel", false)?,
    });
    Ok(step("impulse noise", keys))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    Ok(Some(match transform.name {
        "NoOp" => Vec::new(),
        "Normalize" => normalize(transform, context)?,
        "ToTensorV2" => {
            context.image.channels_first = true;
            context.image.is_tensor = true;
            Vec::new()
        }
        "ToFloat" => to_float(transform, context)?,
        "FromFloat" => from_float(transform, context)?,
        "GaussNoise" => clipped(gauss_noise(transform, context.white())?, context),
        "AdditiveNoise" => additive_noise(transform, context)?,
        "ShotNoise" => shot_noise(transform, context)?,
        "PixelDropout" => vec![pixel_dropout(transform, context)?],
        "MultiplicativeNoise" => {
            let keys = json!({
                "factor": transform.range(&["multiplier"], [0.9, 1.1], constant)?.map(tidy),
                "per channel": transform.flag("per_channel", false)?,
                "per pixel": transform.flag("elementwise", false)?,
            });
            clipped(step("multiplicative noise", keys), context)
        }
        _ => return Ok(None),
    }))
}
