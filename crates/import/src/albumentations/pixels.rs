//! Albumentations' transforms of tones and channels.

use super::reading::V2;
use crate::arguments::{Transform, constant, drawn, signed, tidy};
use crate::context::Context;
use crate::graph::limits;
use crate::step::{Carried, Step, step, weighted};
use serde_json::{Value as Json, json};

fn over(range: [f64; 2], unit: f64) -> Json {
    drawn(range.map(|end| end / unit))
}

/// A branch for each set of channels that it may drop.
fn channel_dropout(transform: &Transform, channels: usize) -> Carried<Step> {
    const MOST_BRANCHES: usize = 64;
    let [fewest, most] = transform.range(&["channel_drop_range"], [1.0; 2], constant)?.map(|count| count as u32);
    transform.require(&["fill", "fill_value"], 0.into())?;
    let sets = (1..1u32 << channels.min(16)).filter(|set| (fewest..=most).contains(&set.count_ones()));
    if channels > 16 || !(1..=MOST_BRANCHES).contains(&sets.clone().count()) {
        return Err(format!("dropping {fewest} to {most} of {channels} channels has no counterpart"));
    }
    Ok(weighted(sets.clone().map(|set| {
        let alike = sets.clone().filter(|other| other.count_ones() == set.count_ones()).count();
        let mask: Json = (0..channels).map(|channel| !set >> channel & 1).collect();
        ((alike as f64).recip(), step("channel mask", json!({"mask": mask})))
    })))
}

fn auto_contrast(transform: &Transform) -> Carried<Step> {
    transform.require(&["cutoff"], 0.into())?;
    let equalizes = transform.text(&["method"], "cdf")? == "cdf";
    transform.note_if(equalizes, "the `cdf` method equalises, and the table is Pillow's");
    Ok(step(if equalizes { "equalize" } else { "auto contrast" }, json!({})))
}

fn colour(transform: &Transform, context: &Context) -> Carried<Option<Step>> {
    Ok(Some(match transform.name {
        "RandomBrightness" => {
            step("brightness contrast", json!({"brightness": signed(transform.limit(&["limit"], 0.2)?), "contrast": 0}))
        }
        "RandomContrast" => {
            step("brightness contrast", json!({"brightness": 0, "contrast": signed(transform.limit(&["limit"], 0.2)?)}))
        }
        "ColorJitter" => {
            let factor = |name: &str| {
                transform
                    .range(&[name], [0.8, 1.2], |spread| [(1.0 - spread).max(0.0), 1.0 + spread])
                    .map(|range| range.map(tidy))
            };
            step(
                "color jitter",
                json!({
                    "brightness": factor("brightness")?,
                    "contrast": factor("contrast")?,
                    "saturation": factor("saturation")?,
                    "hue": transform.limit(&["hue"], if transform.is_before(V2) { 0.2 } else { 0.5 })?.map(tidy),
                }),
            )
        }
        "RandomGamma" => {
            transform.get(&["eps"]);
            step("gamma", json!({"gamma": over(transform.range(&["gamma_limit"], [80.0, 120.0], constant)?, 100.0)}))
        }
        "Solarize" => {
            let usual = if transform.is_before(V2) { 128.0 } else { context.white() / 2.0 };
            let old =
                transform.range(&["threshold"], [usual; 2], constant)?.map(|level| (level / context.white()).min(1.0));
            // Just below, so that the rounded fraction cannot pass its level.
            step(
                "solarize",
                json!({
                    "threshold": drawn(transform.range(&["threshold_range"], old.map(|share| (share * 1e6).floor() / 1e6), constant)?),
                }),
            )
        }
        "Posterize" => step("posterize", json!({"bits": drawn(transform.range(&["num_bits"], [4.0; 2], constant)?)})),
        "Equalize" => {
            transform.require(&["by_channels"], true.into())?;
            transform.require(&["mask_params"], json!([]))?;
            let is_pillows = transform.text(&["mode"], "cv")? == "pil";
            transform.note_if(!is_pillows, "the table is Pillow's, and not OpenCV's");
            let is_brighter = is_pillows && !transform.is_before(V2);
            transform.note_if(is_brighter, "the table is Pillow's own, which is a level or two darker");
            step("equalize", json!({}))
        }
        "AutoContrast" => auto_contrast(transform)?,
        "InvertImg" => step("invert", json!({})),
        "ChannelShuffle" => step("channel shuffle", json!({})),
        "ChannelDropout" => channel_dropout(transform, context.image.channels)?,
        "ToRGB" => {
            let count = (transform.number(&["num_output_channels"], 3.0)? as usize).min(limits::CHANNELS);
            let channels =
                if context.image.channels == 1 { vec![0; count] } else { (0..context.image.channels).collect() };
            step("select channels", json!({"channels": channels}))
        }

        _ => return Ok(None),
    }))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    Ok(colour(transform, context)?.map(|one| vec![one]))
}
