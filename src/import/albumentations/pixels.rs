//! Albumentations' transforms of colours and values.

use super::geometry::{fill_of, interpolation, with_resampling};
use crate::import::arguments::{Transform, constant, drawn, tidy};
use crate::import::context::Context;
use crate::import::step::{Carried, Step, container, step};
use serde_json::{Value as Json, json};

fn over(range: [f64; 2], unit: f64) -> Json {
    drawn(range.map(|end| end / unit))
}

fn normalize(transform: &Transform, context: &Context) -> Carried {
    transform.require(&["normalization"], "standard".into())?;
    let white = transform.number(&["max_pixel_value"], 255.0)?;
    let is_rescaled = context.image.range.is_some_and(|range| range == [0.0, white] && white != 1.0);
    let values = |name: &str, default: Json| {
        let given = transform.get(&[name]).unwrap_or(&default);
        let list = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);

        list.iter()
            .map(|value| {
                value.as_f64().map_or(value.clone(), |value| tidy(value * if is_rescaled { 1.0 } else { white }))
            })
            .collect::<Json>()
    };
    let keys = json!({
        "mean": values("mean", json!([0.485, 0.456, 0.406])),
        "std": values("std", json!([0.229, 0.224, 0.225])),
    });
    Ok(is_rescaled
        .then(|| step("rescale", json!({"to": [0, 1]})))
        .into_iter()
        .chain([step("normalize", keys)])
        .collect())
}

fn odd_sizes(transform: &Transform) -> Carried<[f64; 2]> {
    Ok(transform.range(&["blur_limit"], [3.0, 7.0], |most| [3.0, most.max(3.0)])?.map(|side| (side as u32 | 1).into()))
}

/// The σ that OpenCV takes for a kernel's side.
fn sigma_for(side: f64) -> f64 {
    0.15 * side + 0.35
}

fn gaussian_blur(transform: &Transform) -> Carried<Step> {
    let sigma = transform.range(&["sigma_limit"], [0.0; 2], |most| [0.0, most])?;
    if transform.range(&["blur_limit"], [3.0, 7.0], constant)? == [0.0; 2] {
        transform.note("the kernel ends at 3σ, and not at 3.5σ");
        return Ok(step("gaussian blur", json!({"sigma": drawn(sigma)})));
    }
    let sizes = odd_sizes(transform)?;
    if sigma != [0.0; 2] {
        return Ok(step("gaussian blur", json!({"sigma": drawn(sigma), "size": drawn(sizes)})));
    }
    transform.note("OpenCV has fixed weights for sides up to 7, close to these Gaussians");
    let blur = |side: usize| step("gaussian blur", json!({"sigma": tidy(sigma_for(side as f64)), "size": side}));
    Ok(container(
        "one of",
        json!({}),
        (sizes[0] as usize..=sizes[1].min(255.0) as usize).step_by(2).map(blur).collect(),
    ))
}

fn dropout(transform: &Transform) -> Carried<Step> {
    let side = |axis: &str, old: &str| {
        transform.ends(
            &format!("hole_{axis}_range"),
            [&format!("min_{axis}"), &format!("max_{axis}")],
            constant(transform.number(&[old], 8.0)?),
        )
    };
    let holes = transform.ends(
        "num_holes_range",
        ["min_holes", "max_holes"],
        constant(transform.number(&["num_holes"], 8.0)?),
    )?;
    (transform.name == "Cutout").then(|| transform.note("holes lie wholly inside the picture"));
    let keys = json!({
        "holes": drawn(holes),
        "height": drawn(side("height", "max_h_size")?),
        "width": drawn(side("width", "max_w_size")?),
        "fill": fill_of(transform)?,
    });
    Ok(step("coarse dropout", keys))
}

/// These do not clamp, and Albumentations' do.
fn damage(transform: &Transform, white: f64) -> Carried<Option<Step>> {
    Ok(Some(match transform.name {
        "GaussNoise" => {
            transform.require(&["noise_scale_factor"], 1.into())?;
            let (std, mean) = match transform.get(&["std_range"]) {
                Some(_) => (
                    transform.range(&["std_range"], [0.0; 2], constant)?.map(|end| end * white),
                    transform.range(&["mean_range"], [0.0; 2], constant)?.map(|end| end * white),
                ),
                None => (
                    transform.range(&["var_limit"], [10.0, 50.0], |most| [0.0, most])?.map(f64::sqrt),
                    constant(transform.number(&["mean"], 0.0)?),
                ),
            };
            (transform.get(&["var_limit"]).is_some() && std[0] != std[1])
                .then(|| transform.note("the deviation is drawn evenly, and not the variance"));
            step(
                "gaussian noise",
                json!({"std": drawn(std), "mean": drawn(mean), "per channel": transform.flag("per_channel", true)?}),
            )
        }
        "MultiplicativeNoise" => {
            let factor = transform.range(&["multiplier"], [0.9, 1.1], constant)?.map(tidy);
            step(
                "multiplicative noise",
                json!({
                    "factor": factor,
                    "per channel": transform.flag("per_channel", false)?,
                    "per pixel": transform.flag("elementwise", false)?,
                }),
            )
        }
        "UnsharpMask" => {
            transform.note("the threshold is a hard one, and the blur's side follows its σ");
            let sigma = Some(transform.range(&["sigma_limit"], [0.0; 2], |most| [0.0, most])?)
                .filter(|sigma| *sigma != [0.0; 2])
                .unwrap_or(odd_sizes(transform)?.map(sigma_for));
            let (amount, threshold) = (
                transform.range(&["alpha"], [0.2, 0.5], constant)?,
                transform.number(&["threshold"], 10.0)? * white / 255.0,
            );
            step("unsharp mask", json!({"sigma": drawn(sigma), "amount": drawn(amount), "threshold": tidy(threshold)}))
        }
        _ => return Ok(None),
    }))
}

fn colour(transform: &Transform) -> Carried<Option<Step>> {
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
        "RGBShift" => {
            let limits = ["r_shift_limit", "g_shift_limit", "b_shift_limit"]
                .iter()
                .map(|name| transform.limit(&[name], 20.0))
                .collect::<Carried<Vec<_>>>()?;
            match limits.iter().all(|limit| *limit == limits[0]) {
                true => step("channel shift", json!({"shift": over(limits[0], 255.0)})),
                false if limits.iter().all(|[low, high]| *low == -high) => step(
                    "channel shift",
                    json!({
                        "shift": [-1, 1],
                        "weights": limits.iter().map(|limit| tidy(limit[1] / 255.0)).collect::<Json>(),
                    }),
                ),
                false => return Err("limits that differ and are not symmetric have no counterpart".to_string()),
            }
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
                    "hue": transform.limit(&["hue"], 0.2)?.map(tidy),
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
            let old = transform.range(&["threshold"], [128.0; 2], constant)?.map(|level| (level / 255.0).min(1.0));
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
        "AutoContrast" => {
            transform.require(&["cutoff"], 0.into())?;
            transform.require(&["method"], "pil".into())?;
            step("auto contrast", json!({}))
        }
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
        "ChannelDropout" => {
            transform.require(&["channel_drop_range"], 1.into())?;
            transform.require(&["fill", "fill_value"], 0.into())?;
            container(
                "one of",
                json!({}),
                [[0, 1, 1], [1, 0, 1], [1, 1, 0]].map(|mask| step("channel mask", json!({"mask": mask}))).into(),
            )
        }
        _ => return Ok(None),
    }))
}

fn filter(transform: &Transform) -> Carried<Option<Step>> {
    Ok(Some(match transform.name {
        "Blur" => step("box blur", json!({"size": drawn(odd_sizes(transform)?)})),
        "MedianBlur" => step("median blur", json!({"size": drawn(odd_sizes(transform)?)})),
        "GaussianBlur" => gaussian_blur(transform)?,
        "MotionBlur" => {
            transform.note("the line is whole and centred on the pixel");
            transform.get(&["allow_shifted", "direction_range"]);
            step(
                "motion blur",
                json!({
                    "size": drawn(odd_sizes(transform)?),
                    "angle": drawn(transform.range(&["angle_range"], [0.0, 360.0], constant)?.map(|end| -end)),
                }),
            )
        }
        "Sharpen" => {
            transform.require(&["method"], "kernel".into())?;
            transform.get(&["lightness", "kernel_size", "sigma"]);
            transform.note("`lightness` is 1, and the outermost pixels stay");
            step(
                "sharpen",
                json!({
                    "factor": drawn(transform.range(&["alpha"], [0.2, 0.5], constant)?.map(|alpha| 1.0 + 13.0 * alpha)),
                }),
            )
        }
        "ImageCompression" | "JpegCompression" => {
            if transform.get(&["compression_type"]).is_some_and(|kind| *kind != "jpeg" && *kind != 0) {
                return Err("only JPEG has a counterpart".to_string());
            }
            step(
                "jpeg compression",
                json!({
                    "quality": drawn(transform.ends("quality_range", ["quality_lower", "quality_upper"], [99.0, 100.0])?.map(|end| end.max(1.0))),
                }),
            )
        }
        "Downscale" => {
            let given = transform.get(&["interpolation_pair", "interpolation"]).cloned().unwrap_or(0.into());
            (given["downscale"] != given["upscale"])
                .then(|| transform.note("both resizes interpolate as the first does"));
            let name = interpolation(transform, given.as_f64().or(given["downscale"].as_f64()).unwrap_or(0.0))?;
            step(
                "downscale",
                with_resampling(
                    json!({"scale": drawn(transform.ends("scale_range", ["scale_min", "scale_max"], [0.25; 2])?)}),
                    name,
                ),
            )
        }
        "CoarseDropout" | "Cutout" => dropout(transform)?,
        "Erasing" => {
            transform.note("a rectangle that does not fit is drawn again");
            step(
                "erasing",
                json!({
                    "scale": drawn(transform.range(&["scale"], [0.02, 0.33], constant)?),
                    "ratio": drawn(transform.range(&["ratio"], [0.3, 3.3], constant)?),
                    "fill": fill_of(transform)?,
                }),
            )
        }
        _ => return Ok(None),
    }))
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    if let Some(noise) = damage(transform, context.white())? {
        return Ok(Some(vec![noise, step("clip", json!({"min": 0, "max": tidy(context.white())}))]));
    }
    Ok(Some(match transform.name {
        "NoOp" => Vec::new(),
        "Normalize" => normalize(transform, context)?,
        "ToTensorV2" => (context.image.channels_first = true, Vec::new()).1,
        "ToFloat" => {
            let white = context.white() / transform.number(&["max_value"], context.white())?;
            vec![step("rescale", json!({"to": [0, tidy(white)]}))]
        }
        _ => {
            return Ok(colour(transform)?.map_or_else(|| filter(transform), |one| Ok(Some(one)))?.map(|one| vec![one]));
        }
    }))
}
