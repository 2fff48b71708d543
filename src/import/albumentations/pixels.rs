//! Albumentations' transforms of tones and channels.

use super::reading::V2;
use super::values::shifts;
use crate::graph::limits;
use crate::import::arguments::{Transform, constant, drawn, tidy};
use crate::import::context::Context;
use crate::import::step::{Carried, Step, step, weighted};
use serde_json::{Value as Json, json};

fn over(range: [f64; 2], unit: f64) -> Json {
    drawn(range.map(|end| end / unit))
}

fn rgb_shift(transform: &Transform, white: f64) -> Carried<Step> {
    // It repeats the limits as the arguments of its base class.
    transform.get(&["noise_params", "noise_type", "spatial_mode", "approximation"]);
    let fractions = |name: &str| {
        let limit = transform.limit(&[name], 20.0)?;
        let unit = match limit.iter().all(|end| end.abs() <= 1.0) {
            _ if transform.is_before([1, 4, 22]) => white,
            true => 1.0,
            false => 255.0,
        };
        Ok(limit.map(|end| end / unit))
    };
    let limits = ["r_shift_limit", "g_shift_limit", "b_shift_limit"].into_iter().map(fractions);
    Ok(shifts(&limits.collect::<Carried<Vec<_>>>()?))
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
        "RandomBrightnessContrast" => {
            transform.require(&["brightness_by_max"], true.into())?;
            step(
                "brightness contrast",
                json!({
                    "brightness": drawn(transform.limit(&["brightness_limit"], 0.2)?),
                    "contrast": drawn(transform.limit(&["contrast_limit"], 0.2)?),
                }),
            )
        }
        "RandomBrightness" => {
            step("brightness contrast", json!({"brightness": drawn(transform.limit(&["limit"], 0.2)?), "contrast": 0}))
        }
        "RandomContrast" => {
            step("brightness contrast", json!({"brightness": 0, "contrast": drawn(transform.limit(&["limit"], 0.2)?)}))
        }
        "HueSaturationValue" => {
            let [hue, saturation, value] =
                [("hue_shift_limit", 20.0, 180.0), ("sat_shift_limit", 30.0, 255.0), ("val_shift_limit", 20.0, 255.0)]
                    .map(|(name, default, unit)| transform.limit(&[name], default).map(|range| over(range, unit)));
            step("hue saturation value", json!({"hue": hue?, "saturation": saturation?, "value": value?}))
        }
        "RGBShift" => rgb_shift(transform, context.white())?,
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
        "ToGray" => {
            transform.require(&["method"], "weighted_average".into())?;
            step("grayscale", json!({"channels": transform.get(&["num_output_channels"]).filter(|count| **count != 3)}))
        }
        "Solarize" => {
            let old =
                transform.range(&["threshold"], [128.0; 2], constant)?.map(|level| (level / context.white()).min(1.0));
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
            transform
                .get(&["mode"])
                .is_none_or(|mode| *mode != "pil")
                .then(|| transform.note("the table is Pillow's, and not OpenCV's"));
            step("equalize", json!({}))
        }
        "AutoContrast" => auto_contrast(transform)?,
        "CLAHE" => {
            transform.note("the grey is equalised, and not CIELAB's lightness");
            let [across, down] = transform.range(&["tile_grid_size"], [8.0; 2], constant)?.map(tidy);
            step(
                "clahe",
                json!({
                    "clip limit": drawn(transform.range(&["clip_limit"], [1.0, 4.0], |most| [1.0, most])?),
                    "tiles": [down, across],
                }),
            )
        }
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
