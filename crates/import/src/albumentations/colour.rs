//! Albumentations' transforms of colours and tones, and its noises of pixels.

use super::reading::{V1_4, V2};
use super::values::clipped;
use crate::arguments::{Transform, constant, drawn, signed, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, container, one_of, step};
use serde_json::{Value as Json, json};

fn normal(mean: f64, std: f64) -> Json {
    json!({"name": "normal", "mean": tidy(mean), "std": tidy(std)})
}

fn brightness_contrast(transform: &Transform) -> Carried<Step> {
    let [brightness, contrast] = [["brightness_limit"], ["contrast_limit"]].map(|name| transform.limit(&name, 0.2));
    let by_mean = !transform.flag("brightness_by_max", true)?;
    let contrast = contrast?;
    transform.note_if(
        by_mean && transform.is_before(V1_4) && contrast != [0.0; 2],
        "the mean is taken before the contrast changes, and not after",
    );
    let keys =
        json!({"brightness": signed(brightness?), "contrast": signed(contrast), "by mean": by_mean.then_some(true)});
    Ok(step("brightness contrast", keys))
}

fn hue_saturation_value(transform: &Transform, context: &Context) -> Carried<Step> {
    let [turn, full] = if transform.is_before(V1_4) && context.white() == 1.0 { [360.0, 1.0] } else { [180.0, 255.0] };
    let [hue, saturation, value] =
        [("hue_shift_limit", 20.0, turn), ("sat_shift_limit", 30.0, full), ("val_shift_limit", 20.0, full)]
            .map(|(name, default, unit)| Ok::<_, String>(transform.limit(&[name], default)?.map(|end| end / unit)));
    let hue = hue?;
    let saturation = saturation?;
    let value = value?;
    if context.image.channels == 1 {
        return Ok(step("brightness contrast", json!({"brightness": signed(value), "contrast": 0})));
    }
    transform.note_if(transform.is_before(V2) && saturation[1] > 0.0, "pure greys stay grey, and do not turn red");
    let keys = json!({"hue": signed(hue), "saturation": signed(saturation), "value": signed(value)});
    Ok(step("hue saturation value", keys))
}

fn rgb_shift(transform: &Transform, context: &Context) -> Carried<Step> {
    // It derives these from the limits.
    transform.get(&["approximation", "noise_params", "noise_type", "spatial_mode"]);
    let share = |name: &str| {
        let limit = transform.limit(&[name], 20.0)?;
        let unit = match transform.is_before([1, 4, 22]) {
            true => context.white(),
            false if limit.iter().all(|end| end.abs() <= 1.0) => 1.0,
            false => 255.0,
        };
        Ok(signed(limit.map(|end| end / unit)))
    };
    let limits = ["r_shift_limit", "g_shift_limit", "b_shift_limit"].into_iter().map(share);
    let limits: Vec<Json> = limits.collect::<Carried<_>>()?;
    let is_shared = limits.iter().all(|limit| *limit == limits[0]);
    Ok(step("channel shift", if is_shared { json!({"shift": limits[0]}) } else { json!({"limits": limits}) }))
}

fn to_gray(transform: &Transform, context: &Context) -> Carried {
    let method = match transform.text(&["method"], "weighted_average")? {
        "weighted_average" => None,
        "average" => Some("mean"),
        "max" => Some("max"),
        "desaturation" => Some("desaturate"),
        "from_lab" => Some("lab"),
        other => return Err(format!("`method: {other}` has no counterpart")),
    };
    let before = context.image.channels;
    let after = transform.number(&["num_output_channels"], 3.0)? as usize;
    let keys = json!({"channels": (after != before).then_some(after), "method": method});
    Ok((before > 1).then(|| step("grayscale", keys)).into_iter().collect())
}

fn normalize_by_sample(transform: &Transform, kind: &str) -> Carried {
    transform.get(&["normalization", "mean", "std", "max_pixel_value"]);
    transform.note("the result is float32, where the original may give float64");
    let per_channel = kind.ends_with("_per_channel");
    Ok(match kind.trim_end_matches("_per_channel") {
        "min_max" => vec![step("instance normalize", json!({"method": "min max", "per channel": per_channel}))],
        "image" => vec![
            step("instance normalize", json!({"epsilon": 1e-8, "per channel": per_channel})),
            step("clip", json!({"min": -20, "max": 20})),
        ],
        _ => return Err(format!("`normalization: {kind}` has no counterpart")),
    })
}

fn fancy_pca(transform: &Transform) -> Carried<Step> {
    let alpha = transform.number(&["alpha"], 0.1)?;
    if transform.is_before(V1_4) {
        transform.note("the shift is along the principal components, each with its own draw, and not their transpose");
        return Ok(step("pca lighting", json!({"shift": normal(0.0, alpha)})));
    }
    transform.note("each component is stretched by a pixel's place along it, and not by one of the pixel's channels");
    // The first component is nearly grey, so a pixel lies √3 times as far along it as along one channel.
    let std = (alpha / 3f64.sqrt() * 1e4).round() / 1e4;
    Ok(step("pca lighting", json!({"shift": 0, "stretch": normal(0.0, std)})))
}

fn planckian_jitter(transform: &Transform) -> Carried<Step> {
    /// Two draws in five are below this temperature.
    const WHITE: f64 = 6000.0;
    let (illuminant, coolest) = match transform.text(&["mode"], "blackbody")? {
        "blackbody" => (None, 3000.0),
        "cied" => (Some("daylight"), 4000.0),
        other => return Err(format!("`mode: {other}` has no counterpart")),
    };
    let limits = transform.range(&["temperature_limit"], [coolest, 15_000.0], constant)?;
    let is_even = transform.text(&["sampling_method"], "uniform")? == "uniform";
    let side = |limit: f64| {
        let mut temperature = drawn([limit, WHITE]);
        if !is_even && limit != WHITE {
            temperature = normal(WHITE, (limit - WHITE).abs() / 3.0);
            temperature["min"] = tidy(limit.min(WHITE));
            temperature["max"] = tidy(limit.max(WHITE));
        }
        step("color matrix", json!({"temperature": temperature, "illuminant": illuminant}))
    };
    Ok(container("one of", json!({"weights": [0.4, 0.6]}), limits.map(side).into()))
}

/// The densities of haematoxylin and eosin.
const STAINS: [(&str, [[f64; 3]; 2]); 8] = [
    ("ruifrok", [[0.644_211, 0.716_556, 0.266_844], [0.092_789, 0.954_111, 0.283_111]]),
    ("macenko", [[0.5626, 0.7201, 0.4062], [0.2159, 0.8012, 0.5581]]),
    ("standard", [[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]]),
    ("high_contrast", [[0.55, 0.88, 0.11], [0.12, 0.86, 0.49]]),
    ("h_heavy", [[0.75, 0.61, 0.32], [0.04, 0.93, 0.36]]),
    ("e_heavy", [[0.6, 0.75, 0.28], [0.17, 0.95, 0.25]]),
    ("dark", [[0.78, 0.55, 0.28], [0.09, 0.97, 0.21]]),
    ("light", [[0.57, 0.71, 0.38], [0.15, 0.89, 0.42]]),
];

fn he_stain(transform: &Transform) -> Carried<Step> {
    let method = transform.text(&["method"], "random_preset")?;
    let preset = transform.text(&["preset"], "standard")?;
    let scale = drawn(transform.range(&["intensity_scale_range"], [0.7, 1.3], constant)?);
    let shift = signed(transform.range(&["intensity_shift_range"], [-0.2, 0.2], constant)?);
    let background = (!transform.flag("augment_background", false)?).then_some(0.85);
    let jitter = |(_, stains): &(&str, [[f64; 3]; 2])| {
        let keys =
            json!({"stains": stains, "scale": scale, "shift": shift, "background": background, "residual": false});
        step("stain jitter", keys)
    };
    match method {
        "random_preset" => Ok(one_of(STAINS.iter().map(jitter).collect())),
        "preset" => {
            let found = STAINS.iter().find(|(name, _)| *name == preset);
            found.map(jitter).ok_or(format!("`preset: {preset}` has no counterpart"))
        }
        _ => Err(format!("`method: {method}` has no counterpart, as stains are not estimated from the image")),
    }
}

fn iso_noise(transform: &Transform) -> Carried<Step> {
    let specks = !transform.is_before(V1_4);
    // Those releases take the deviation for degrees.
    let turn = if specks { 360.0 } else { 1.0 };
    let keys = json!({
        "intensity": drawn(transform.range(&["intensity"], [0.1, 0.5], constant)?),
        "hue": drawn(transform.range(&["color_shift"], [0.01, 0.05], constant)?.map(|end| end / turn)),
        "specks": specks.then_some(true),
    });
    Ok(step("iso noise", keys))
}

fn salt_and_pepper(transform: &Transform) -> Carried<Step> {
    let is_old = transform.is_before(V2);
    transform.note(match is_old {
        true => "no value is picked for both salt and pepper, so slightly more are salted",
        false => "each pixel is picked by itself, so their number varies a little around `amount`",
    });
    let keys = json!({
        "amount": drawn(transform.range(&["amount"], [0.01, 0.06], constant)?),
        "salt": drawn(transform.range(&["salt_vs_pepper"], [0.4, 0.6], constant)?),
        "per channel": is_old.then_some(true),
    });
    Ok(step("impulse noise", keys))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let one = match transform.name {
        "Normalize" => {
            let kind = transform.json["normalization"].as_str().filter(|kind| *kind != "standard");
            return kind.map(|kind| normalize_by_sample(transform, kind)).transpose();
        }
        "ToGray" => return to_gray(transform, context).map(Some),
        "ToSepia" if context.image.channels == 1 => return Ok(Some(Vec::new())),
        "ToSepia" if context.image.range.is_none() => {
            return Ok(Some(clipped(step("color matrix", json!({"matrix": "sepia"})), context)));
        }
        "ToSepia" => step("color matrix", json!({"matrix": "sepia"})),
        "RandomBrightnessContrast" => brightness_contrast(transform)?,
        "HueSaturationValue" => hue_saturation_value(transform, context)?,
        "RGBShift" => rgb_shift(transform, context)?,
        "FancyPCA" => fancy_pca(transform)?,
        "PlanckianJitter" => planckian_jitter(transform)?,
        "HEStain" => he_stain(transform)?,
        "ISONoise" => iso_noise(transform)?,
        "SaltAndPepper" => salt_and_pepper(transform)?,
        "RandomToneCurve" => {
            let std = transform.number(&["scale"], 0.1)?;
            let per_channel = transform.flag("per_channel", false)?;
            let keys = json!({"low": normal(0.25, std), "high": normal(0.75, std), "per channel": per_channel.then_some(true)});
            step("tone curve", keys)
        }
        "CLAHE" => {
            let [across, down] = transform.range(&["tile_grid_size"], [8.0; 2], constant)?.map(tidy);
            let limit = drawn(transform.range(&["clip_limit"], [1.0, 4.0], |most| [1.0, most])?);
            let lab = (context.image.channels == 3).then_some(true);
            transform
                .note_if(lab.is_some(), "CIELAB's `a` and `b` are not rounded, and its lightness may be a level apart");
            transform
                .note_if(lab.is_some(), "Lab is exact, and not OpenCV's bytes, which moves the result by a few levels");
            step("clahe", json!({"clip limit": limit, "tiles": [down, across], "lab": lab}))
        }
        _ => return Ok(None),
    };
    Ok(Some(vec![one]))
}
