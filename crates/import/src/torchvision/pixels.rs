//! torchvision's transforms that change values.

use super::reading::{list, numbers, unless_zero, with_comment};
use crate::arguments::{Transform, constant, drawn, span, tidy};
use crate::array::DType;
use crate::context::Context;
use crate::step::{Carried, Step, as_one, one_of, step, with_chance};
use serde_json::{Value as Json, json};

const JITTERS: [&str; 4] = ["brightness", "contrast", "saturation", "hue"];

/// torchvision takes a float's white for 1, whatever came before.
pub fn needs_usual_range(context: &Context) -> Carried<()> {
    match context.image.range {
        Some(range) if range == [0.0, context.white()] => Ok(()),
        _ => Err("it takes its values to lie in 0..1, and here they do not".to_string()),
    }
}

/// One channel has no saturation or hue to change.
fn jitter(names: &[&str], transform: &Transform, context: &Context) -> Carried {
    let mut keys = serde_json::Map::new();
    for name in names {
        let is_idle = context.image.channels == 1 && JITTERS[2..].contains(name);
        if transform.get(&[name]).is_some() && !is_idle {
            keys.insert(name.to_string(), span(transform.range(&[name], [1.0; 2], constant)?));
        }
    }
    Ok(Vec::from_iter((!keys.is_empty()).then(|| step("color jitter", keys.into()))))
}

/// SSD's: each change has the chance `p`, and contrast comes before or after the colours.
fn photometric(transform: &Transform, context: &Context) -> Carried {
    let chance = transform.number(&["p"], 0.5)?;
    let in_order = |names: &[&str]| -> Carried {
        let each = names.iter().map(|name| Ok(with_chance(jitter(&[name], transform, context)?, chance)));
        Ok(each.collect::<Carried<Vec<_>>>()?.concat())
    };
    let orders = [in_order(&["contrast", "saturation", "hue"])?, in_order(&["saturation", "hue", "contrast"])?];
    let shuffle = with_chance(channel_shuffle(context), chance);
    Ok([in_order(&["brightness"])?, vec![one_of(orders.map(as_one).into())], shuffle].concat())
}

fn channel_shuffle(context: &Context) -> Vec<Step> {
    Vec::from_iter((context.image.channels > 1).then(|| step("channel shuffle", json!({}))))
}

fn solarize(transform: &Transform, context: &Context) -> Carried {
    let share = transform.number(&["threshold"], 0.0)? / context.white();
    // Cut short, so that no level crosses it.
    let threshold = tidy((share * 1e4 + 1e-7).floor() / 1e4);
    Ok(Vec::from_iter((share <= 1.0).then(|| step("solarize", json!({"threshold": threshold})))))
}

fn noise(transform: &Transform, context: &Context) -> Carried {
    let white = context.white();
    let is_whole = context.image.dtype != DType::F32;
    let clips = transform.flag("clip", true)?;
    if is_whole && !clips {
        return Err("integers that wrap around have no counterpart".to_string());
    }
    let mean = transform.number(&["mean"], 0.0)? * white;
    let std = transform.number(&["sigma"], 0.1)? * white;
    let made = step("gaussian noise", json!({"std": span([std; 2]), "mean": unless_zero(&[mean])}));
    let cut = "torchvision cuts noise towards 0 on integers, which makes it up to half a level weaker.";
    let clip = clips.then(|| step("clip", json!({"min": 0, "max": tidy(white)})));
    Ok([with_comment(made, is_whole, cut)].into_iter().chain(clip).collect())
}

fn erasing(transform: &Transform, context: &Context) -> Carried {
    let fill = transform.get(&["value"]).and_then(numbers);
    if fill.is_none() && context.image.dtype != DType::F32 {
        return Err("random values in integers have no counterpart".to_string());
    }
    let keys = json!({
        "scale": drawn(transform.range(&["scale"], [0.02, 0.33], constant)?),
        "ratio": drawn(transform.range(&["ratio"], [0.3, 3.3], constant)?),
        "fill": fill.as_deref().map(unless_zero),
        "noise": fill.is_none().then_some(1),
    });
    Ok(vec![step("erasing", keys)])
}

fn blur(transform: &Transform) -> Carried {
    let size = match list(transform, "kernel_size")?[..] {
        [across, down] if across == down => tidy(down),
        _ => return Err("a kernel that is no square has no counterpart".to_string()),
    };
    let sigma = drawn(transform.range(&["sigma"], [0.1, 2.0], constant)?);
    Ok(vec![step("gaussian blur", json!({"sigma": sigma, "size": size}))])
}

/// Those that clamp to the range, or measure by it.
fn within_range(transform: &Transform, context: &Context) -> Carried<Option<Vec<Step>>> {
    let plain = |name: &str| vec![step(name, json!({}))];
    let with = |name: &str, key: &str, argument: &str| vec![step(name, json!({key: transform.get(&[argument])}))];
    Ok(Some(match transform.name {
        "ColorJitter" => jitter(&JITTERS, transform, context)?,
        "RandomPhotometricDistort" => photometric(transform, context)?,
        "RandomInvert" => plain("invert"),
        "RandomEqualize" => plain("equalize"),
        "RandomAutocontrast" => plain("auto contrast"),
        "RandomPosterize" => with("posterize", "bits", "bits"),
        "RandomAdjustSharpness" => with("sharpen", "factor", "sharpness_factor"),
        "RandomSolarize" => solarize(transform, context)?,
        "JPEG" => {
            let quality = drawn(transform.range(&["quality"], [75.0; 2], constant)?);
            let made = step("jpeg compression", json!({"quality": quality}));
            vec![with_comment(made, true, "Values lie about a level from libjpeg's, which rounds on the way.")]
        }
        _ => return Ok(None),
    }))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    if let Some(made) = within_range(transform, context)? {
        return if made.is_empty() { Ok(Some(made)) } else { needs_usual_range(context).map(|()| Some(made)) };
    }
    let channels = context.image.channels;
    Ok(Some(match transform.name {
        "Grayscale" | "RandomGrayscale" | "RGB" => {
            let wanted = if transform.name == "RGB" { 3.0 } else { channels as f64 };
            match (channels, transform.number(&["num_output_channels"], wanted)? as usize) {
                (1, 1) => Vec::new(),
                (1, 3) => vec![step("select channels", json!({"channels": [0, 0, 0]}))],
                (3, _) if transform.name == "RGB" => Vec::new(),
                (3, count) => vec![step("grayscale", json!({"channels": Json::from((count != 3).then_some(count))}))],
                _ => return Err(format!("it has no counterpart on {channels} channels")),
            }
        }
        "RandomChannelPermutation" => channel_shuffle(context),
        "GaussianBlur" => blur(transform)?,
        "GaussianNoise" => noise(transform, context)?,
        "RandomErasing" => erasing(transform, context)?,
        _ => return Ok(None),
    }))
}
