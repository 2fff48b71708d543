//! Albumentations' plain blurs, its sharpening, and its losses of detail.

use super::geometry::{interpolation, with_resampling};
use super::reading::{V1_4, V2};
use super::values::clipped;
use crate::arguments::{Transform, constant, drawn, tidy};
use crate::array::DType;
use crate::context::Context;
use crate::step::{Carried, Step, one_of, step, weighted};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

/// Before it, sides were counted in twos from the lower limit. Since, limits are rounded up to odd numbers.
const ODD_LIMITS: [u32; 3] = [1, 4, 22];

fn odd_sizes(transform: &Transform) -> Carried<[f64; 2]> {
    let [a, b] = transform.range(&["blur_limit"], [3.0, 7.0], |most| [3.0, most])?.map(|side| side as u32);
    let (low, high) = (a.min(b), a.max(b));
    let high = if transform.is_before(ODD_LIMITS) { high - (high - low) % 2 } else { high };
    transform.note_if(transform.is_before(ODD_LIMITS) && low % 2 == 0, "an even side grows by one");
    Ok([low, high].map(|side| (side | 1).into()))
}

/// The σ that OpenCV takes for a kernel's side. Up to 7 it has fixed weights, and these come closest.
fn sigma_for(side: f64) -> f64 {
    match side as u32 {
        3 => 0.8493,
        5 => 1.08,
        7 => 1.43,
        _ => 0.15 * side + 0.35,
    }
}

/// Each side with its weight. 0 stands for the side that suits σ.
fn gaussian_sides(transform: &Transform, [low, high]: [f64; 2]) -> Carried<IndexMap<u32, f64>> {
    if !(0.0 <= low && low <= high && high <= 255.0) {
        return Err(format!("`blur_limit: [{low}, {high}]` has no counterpart"));
    }
    // Other releases draw any number, and round it up.
    let draws_odd = !transform.is_before(ODD_LIMITS) && transform.is_before([2, 0, 5]);
    let mut sides = IndexMap::new();
    for side in low as u32..=high as u32 {
        match side {
            _ if draws_odd => _ = sides.insert(side.max(3) | 1, 1.0),
            0 => _ = sides.insert(0, 1.0),
            _ => *sides.entry(side | 1).or_insert(0.0) += 1.0,
        }
    }
    Ok(sides)
}

fn gaussian_blur(transform: &Transform) -> Carried<Step> {
    let (usual_sides, usual) =
        if transform.is_before([2, 0, 0]) { ([3.0, 7.0], [0.0; 2]) } else { ([0.0; 2], [0.5, 3.0]) };
    let sigma = transform.range(&["sigma_limit"], usual, |most| [0.0, most])?;
    if sigma == [0.0; 2] && !transform.is_before([2, 0, 5]) {
        return Err("this release divides by a `sigma_limit` of 0".to_string());
    }
    let least = if sigma[0] == 0.0 { 3.0 } else { 0.0 };
    let sides = gaussian_sides(transform, transform.range(&["blur_limit"], usual_sides, |most| [least, most])?)?;
    let is_fitted = sigma == [0.0; 2] && (sides.contains_key(&5) || sides.contains_key(&7));
    transform.note_if(is_fitted, "OpenCV has fixed weights for the sides 5 and 7, close to these Gaussians");
    Ok(weighted(sides.into_iter().map(|(side, weight)| {
        let sigma = if sigma == [0.0; 2] { constant(sigma_for(side.into())) } else { sigma };
        (weight, step("gaussian blur", json!({"sigma": drawn(sigma), "size": (side > 0).then_some(side)})))
    })))
}

fn sharpen(transform: &Transform, context: &Context) -> Carried<Step> {
    const LIGHTNESSES: usize = 5;
    let alpha = transform.range(&["alpha"], [0.2, 0.5], |most| [0.0, most])?;
    let [low, high] = transform.range(&["lightness"], [0.5, 1.0], |most| [0.0, most])?;
    let side = transform.number(&["kernel_size"], 5.0)?;
    let sigma = transform.number(&["sigma"], 1.0)?;
    if transform.text(&["method"], "kernel")? == "gaussian" {
        let wraps = context.image.dtype == DType::U8;
        transform.note_if(wraps, "a pixel darker than its blur gets darker, where the original's bytes wrap around");
        let amount = drawn(alpha.map(|end| -end));
        return Ok(step("convolve", json!({"size": side as u32 | 1, "sigma": tidy(sigma), "amount": amount})));
    }
    let adds_clip = context.image.normalized && transform.is_before(V1_4);
    transform.note_if(adds_clip, "normalised values are clipped to 0..1, as by later releases");
    let count = if low == high { 1 } else { LIGHTNESSES };
    transform.note_if(count > 1, "`lightness` is drawn from five values");
    let kernel = |part: usize| {
        let middle = tidy(8.0 + low + (high - low) * (part as f64 + 0.5) / count as f64);
        step("convolve", json!({"weights": [[-1, -1, -1], [-1, middle, -1], [-1, -1, -1]], "amount": drawn(alpha)}))
    };
    Ok(one_of((0..count).map(kernel).collect()))
}

fn unsharp_mask(transform: &Transform, white: f64) -> Carried<Step> {
    transform.note("the threshold is a hard one, and the blur's side follows its σ");
    let given = transform.range(&["sigma_limit"], [0.0; 2], |most| [0.0, most])?;
    let sides = odd_sizes(transform)?;
    let keys = json!({
        "sigma": drawn(if given == [0.0; 2] { sides.map(sigma_for) } else { given }),
        "amount": drawn(transform.range(&["alpha"], [0.2, 0.5], |most| [0.0, most])?),
        "threshold": tidy(transform.number(&["threshold"], 10.0)? * white / 255.0),
    });
    Ok(step("unsharp mask", keys))
}

fn jpeg(transform: &Transform, context: &Context) -> Carried {
    if transform.get(&["compression_type"]).is_some_and(|kind| *kind != "jpeg" && *kind != 0) {
        return Err("only JPEG has a counterpart".to_string());
    }
    let quality = transform.ends("quality_range", ["quality_lower", "quality_upper"], [99.0, 100.0])?;
    let compress = step("jpeg compression", json!({"quality": drawn(quality.map(|end| end.max(1.0)))}));
    transform.note("nothing is rounded inside the codec, so a few blocks are quantised differently");
    // OpenCV takes the channels for blue, green and red.
    let swap = step("select channels", json!({"channels": [2, 1, 0]}));
    transform.note_if(![1, 3].contains(&context.image.channels), "each channel is saved by itself");
    Ok(if context.image.channels == 3 { vec![swap.clone(), compress, swap] } else { vec![compress] })
}

fn downscale(transform: &Transform) -> Carried<Step> {
    let given = transform.get(&["interpolation_pair", "interpolation"]).unwrap_or(&Json::Null);
    transform.note_if(given["downscale"] != given["upscale"], "both resizes interpolate as the first does");
    let name = interpolation(transform, given.as_f64().or(given["downscale"].as_f64()).unwrap_or(0.0))?;
    let scale = transform.ends("scale_range", ["scale_min", "scale_max"], [0.25; 2])?;
    transform.note("the first resize scales by the ratio of the rounded sides");
    Ok(step("downscale", with_resampling(json!({"scale": drawn(scale)}), name)))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let clipped_since = |release: [u32; 3], one: Step| {
        if context.image.normalized && !transform.is_before(release) { clipped(one, context) } else { vec![one] }
    };
    Ok(Some(match transform.name {
        "MedianBlur" if context.image.normalized => return Err("it turns normalised values into levels".to_string()),
        "Blur" => vec![step("box blur", json!({"size": drawn(odd_sizes(transform)?)}))],
        "MedianBlur" => vec![step("median blur", json!({"size": drawn(odd_sizes(transform)?)}))],
        "GaussianBlur" => clipped_since(V2, gaussian_blur(transform)?),
        "MotionBlur" => {
            transform.note("the line is whole, even, and centred on the pixel");
            transform.get(&["allow_shifted", "direction_range"]);
            let angle = transform.range(&["angle_range"], [0.0, 360.0], constant)?.map(|end| -end);
            clipped_since(
                V1_4,
                step("motion blur", json!({"size": drawn(odd_sizes(transform)?), "angle": drawn(angle)})),
            )
        }
        "Sharpen" => clipped(sharpen(transform, context)?, context),
        "UnsharpMask" => clipped(unsharp_mask(transform, context.white())?, context),
        "ImageCompression" | "JpegCompression" => jpeg(transform, context)?,
        "Downscale" => {
            let lacks_clip = context.image.normalized && !transform.is_before(V2);
            transform.note_if(lacks_clip, "normalised values stay, where the original may clip them to 0..1");
            vec![downscale(transform)?]
        }
        _ => return Ok(None),
    }))
}
