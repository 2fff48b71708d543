//! Albumentations' convolutions, zoom and glass blurs, morphology and chromatic aberration.

use super::reading::V1_4;
use super::values::clipped;
use crate::arguments::{Transform, constant, drawn, tidy};
use crate::array::DType;
use crate::context::Context;
use crate::step::{Carried, Step, one_of, step, weighted};
use serde_json::{Value as Json, json};
use std::f64::consts::PI;

fn odd_sizes(transform: &Transform, default: [f64; 2]) -> Carried<Json> {
    let [low, high] = transform.range(&["blur_limit"], default, |most| [3.0, most])?;
    Ok(drawn([low, high].map(|side| (side as u32 | 1).max(3).into())))
}

fn advanced_blur(transform: &Transform) -> Carried<Step> {
    let from_zero = |names: &[&str], default| transform.range(names, default, |most| [0.0, most]);
    let keys = json!({
        "size": odd_sizes(transform, [3.0, 7.0])?,
        "sigma": drawn(from_zero(&["sigma_x_limit", "sigmaX_limit"], [0.2, 1.0])?),
        "sigma y": drawn(from_zero(&["sigma_y_limit", "sigmaY_limit"], [0.2, 1.0])?),
        "angle": drawn(transform.limit(&["rotate_limit"], 90.0)?),
        "noise": drawn(from_zero(&["noise_limit"], [0.9, 1.1])?.map(|end| end.max(1e-6))),
    });
    // β is as often below 1 as above.
    let toward = |end: f64| {
        let mut keys = keys.clone();
        keys["beta"] = drawn([end, 1.0]);
        step("convolve", keys)
    };
    Ok(one_of(from_zero(&["beta_limit"], [0.5, 8.0])?.map(toward).into()))
}

fn defocus(transform: &Transform) -> Carried<Step> {
    let radius = transform.range(&["radius"], [3.0, 10.0], |most| [1.0, most])?;
    let softness = transform.range(&["alias_blur"], [0.1, 0.5], |most| [0.0, most])?;
    let is_cut = (radius[1] >= 7.0 && softness[1] > 0.3) || softness[1] > 0.5;
    transform.note_if(is_cut, "the disc's soft rim is whole, where the original cuts it and may brighten the image");
    transform.note_if(softness[1] == 0.0, "the disc's rim is hard, where OpenCV picks a blur for it");
    Ok(step("convolve", json!({"kernel": "disc", "radius": drawn(radius), "softness": drawn(softness)})))
}

fn convolution(transform: &Transform) -> Carried<Option<Step>> {
    let range = |name: &str, default| transform.range(&[name], default, constant).map(drawn);
    let keys = match transform.name {
        "AdvancedBlur" => return advanced_blur(transform).map(Some),
        "Defocus" => return defocus(transform).map(Some),
        "RingingOvershoot" => json!({
            "kernel": "sinc",
            "size": odd_sizes(transform, [7.0, 15.0])?,
            "cutoff": range("cutoff", [PI / 4.0, PI / 2.0])?,
        }),
        "Emboss" => json!({
            "kernel": "emboss",
            "strength": range("strength", [0.2, 0.7])?,
            "amount": range("alpha", [0.2, 0.5])?,
        }),
        _ => return Ok(None),
    };
    Ok(Some(step("convolve", keys)))
}

fn glass_blur(transform: &Transform) -> Carried<Step> {
    transform.get(&["mode"]);
    transform.note("each pixel copies a neighbour, up to the edges, where the original swaps pixels inside a margin");
    let keys = json!({
        "sigma": tidy(transform.number(&["sigma"], 0.7)?),
        "distance": tidy(transform.number(&["max_delta"], 4.0)?),
        "rounds": tidy(transform.number(&["iterations"], 2.0)?),
    });
    Ok(step("glass blur", keys))
}

fn zoom_blur(transform: &Transform) -> Carried<Step> {
    transform.note("each copy is enlarged about the very centre, and not about a crop of whole pixels");
    let keys = json!({
        "factor": drawn(transform.range(&["max_factor"], [1.0, 1.31], |most| [1.0, most])?),
        "step": drawn(transform.range(&["step_factor"], [0.01, 0.03], constant)?),
    });
    Ok(step("zoom blur", keys))
}

fn morphology(transform: &Transform, context: &Context) -> Carried<Step> {
    let [width, height] = transform.range(&["scale"], [2.0, 3.0], constant)?.map(tidy);
    let operation = match transform.text(&["operation"], "dilation")? {
        "dilation" => "dilate",
        "erosion" => "erode",
        other => return Err(format!("`operation: {other}` has no counterpart")),
    };
    transform.note_if(context.has("boxes"), "boxes stay as they are");
    Ok(step("morphology", json!({"operation": operation, "size": height, "width": width})))
}

/// The least and the greatest size of a number in the range.
fn sizes([low, high]: [f64; 2]) -> [f64; 2] {
    [if low * high < 0.0 { 0.0 } else { low.abs().min(high.abs()) }, low.abs().max(high.abs())]
}

/// Over a picture, `k₁ r² + k₂ r⁴` is nearest to `k (r² + r⁴)` if `k` has this share of `k₁`, and the rest of `k₂`.
const FIRST_SHARE: f64 = 0.775;

fn chromatic_aberration(transform: &Transform, context: &Context) -> Carried<Step> {
    if context.image.normalized {
        return Err("it turns normalised values into levels".to_string());
    }
    transform.note("each lens has one coefficient, which is fitted to the two");
    let first = transform.limit(&["primary_distortion_limit"], 0.02)?;
    let second = transform.limit(&["secondary_distortion_limit"], 0.05)?;
    let size = [0, 1].map(|end| FIRST_SHARE * sizes(first)[end] + (1.0 - FIRST_SHARE) * sizes(second)[end]);
    let [low, high] = if first == [0.0; 2] { second } else { first };
    let above = if low == high { f64::from(high >= 0.0) } else { (high / (high - low)).clamp(0.0, 1.0) };
    let signs = [(1.0, above), (-1.0, 1.0 - above)];
    let pairs: Vec<(f64, [f64; 2])> = match transform.text(&["mode"], "green_purple")? {
        "green_purple" => signs.map(|(red, share)| (share, [red, red])).into(),
        "red_blue" => signs.map(|(red, share)| (share, [red, -red])).into(),
        "random" => {
            signs.iter().flat_map(|(red, one)| signs.map(|(blue, other)| (one * other, [*red, blue]))).collect()
        }
        other => return Err(format!("`mode: {other}` has no counterpart")),
    };
    let code = transform.number(&["interpolation"], 1.0)? as i64;
    transform.note_if(code == 4, "it interpolates bicubically, and not by Lanczos");
    let interpolation = match code {
        0 | 6 => Some("nearest"),
        2 | 4 => Some("bicubic"),
        _ => None,
    };
    let lenses = |(share, signs): (f64, [f64; 2])| {
        let [red, blue] = signs.map(|sign| drawn(size.map(|end| sign * end)));
        let keys = json!({"distortion": 0, "red": red, "blue": blue, "interpolation": interpolation});
        (share, step("optical distortion", keys))
    };
    Ok(weighted(pairs.into_iter().filter(|(share, _)| *share > 0.0).map(lenses)))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let may_be_outside = context.image.range != Some([0.0, context.white()]);
    let (one, needs_clip) = match transform.name {
        "GlassBlur" => (glass_blur(transform)?, false),
        "ZoomBlur" => (zoom_blur(transform)?, may_be_outside),
        "Morphological" => (morphology(transform, context)?, false),
        "ChromaticAberration" => (chromatic_aberration(transform, context)?, transform.json["interpolation"] == 2),
        name => {
            let Some(one) = convolution(transform)? else { return Ok(None) };
            let clamps = context.image.dtype != DType::F32 || !transform.is_before(V1_4);
            (one, clamps && (may_be_outside || matches!(name, "RingingOvershoot" | "Emboss")))
        }
    };
    Ok(Some(if needs_clip { clipped(one, context) } else { vec![one] }))
}
