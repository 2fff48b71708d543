//! Albumentations' weather and uneven light. Where it paints otherwise, the strengths here are fitted to its pictures.

use super::reading::{V1_4, V2};
use crate::arguments::{Transform, constant, drawn, signed, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, as_one, one_of, step};
use serde_json::{Value as Json, json};
use std::f64::consts::{PI, SQRT_2};

/// A fitted figure has no more digits.
fn roughly(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

/// Stands for `change` of an even draw from the range.
fn changed([low, high]: [f64; 2], change: impl Fn(f64) -> f64) -> Json {
    let at = |eighth: u8| tidy(roughly(change(low + (high - low) * (f64::from(eighth) + 0.5) / 8.0)));
    if low == high { at(0) } else { json!({"name": "choice", "values": (0..8).map(at).collect::<Json>()}) }
}

fn numbers<const N: usize>(value: &Json) -> Option<[f64; N]> {
    value.as_array()?.iter().map(Json::as_f64).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn region(transform: &Transform, name: &str, default: [f64; 4]) -> Carried<Json> {
    Ok(json!(transform.parsed(&[name], numbers)?.unwrap_or(default).map(tidy)))
}

fn shares(levels: [f64; 3]) -> Json {
    json!(levels.map(|level| tidy((level / 255.0 * 1e4).round() / 1e4)))
}

fn fog(transform: &Transform) -> Carried<Step> {
    let amount = transform.ends("fog_coef_range", ["fog_coef_lower", "fog_coef_upper"], [0.3, 1.0])?;
    let alpha = transform.number(&["alpha_coef"], 0.08)?;
    transform.note("the fog is smooth clouds, and not white discs around the center");
    transform.note("its mean depth is that for an image of 400 by 300");
    let (density, variation, blur) = match transform.release {
        release if release < V1_4 => {
            (changed(amount, |fog| 1.1 * alpha * fog * fog), 1.0, drawn(amount.map(|fog| roughly(0.011 * fog))))
        }
        release if release < V2 => (drawn(amount.map(|fog| roughly(0.6 * alpha * fog))), 0.5, json!(0)),
        _ => (changed(amount, |fog| 4.2 * alpha * fog * fog), 1.0, json!(0.006)),
    };
    Ok(step("fog", json!({"density": density, "variation": tidy(variation), "color": 1, "blur": blur})))
}

fn rain(transform: &Transform) -> Carried {
    let kind = transform.text(&["rain_type"], "default")?;
    let length = transform.parsed(&["drop_length"], Json::as_f64)?;
    let side = transform.number(&["blur_value"], 7.0)? as usize;
    let width = transform.number(&["drop_width"], 1.0)?;
    transform.note_if(side.is_multiple_of(2), "the blur's side is the next odd number");
    transform.note("the streaks' ends and edges fall on slightly other pixels");
    let mut keys = json!({
        "slant": drawn(transform.ends("slant_range", ["slant_lower", "slant_upper"], [-10.0, 10.0])?),
        // OpenCV's thick lines have an odd width.
        "width": if width > 1.0 { (width as usize + 1) | 1 } else { 1 },
        "color": shares(transform.parsed(&["drop_color"], numbers)?.unwrap_or([200.0; 3])),
    });
    let mut after = Vec::new();
    if transform.is_before(V2) {
        let (pixels, length) = match kind {
            "drizzle" => (770.0, 10.0),
            "heavy" => (600.0, 30.0),
            "torrential" => (500.0, 60.0),
            _ => (600.0, length.unwrap_or(20.0)),
        };
        keys["drops"] = tidy(roughly(1000.0 / pixels));
        keys["length"] = tidy(length);
        keys["blur"] = 1.into();
        after.extend((side > 1).then(|| step("box blur", json!({"size": side | 1}))));
    } else {
        keys["drops"] = match kind {
            "drizzle" => json!(0.25),
            "heavy" => json!(1),
            "torrential" => json!(2),
            _ => json!(0.333),
        };
        keys["per"] = "row".into();
        keys["length"] = tidy(length.unwrap_or(0.125));
        keys["blur"] = (side | 1).into();
        keys["blend"] = "add".into();
    }
    let dimming = transform.number(&["brightness_coefficient"], 0.7)? - 1.0;
    let dull = step("brightness contrast", json!({"brightness": 0, "contrast": signed([dimming; 2])}));
    Ok([step("rain", keys)].into_iter().chain(after).chain((dimming != 0.0).then_some(dull)).collect())
}

fn snow(transform: &Transform) -> Carried<Step> {
    transform.require(&["method"], "bleach".into())?;
    let point = transform.ends("snow_point_range", ["snow_point_lower", "snow_point_upper"], [0.1, 0.3])?;
    let threshold = point.map(|point| point / 2.0 + 1.0 / 3.0);
    let gain = transform.number(&["brightness_coeff"], 2.5)?;
    Ok(step("snow", json!({"threshold": drawn(threshold), "gain": tidy(gain)})))
}

fn shadow(transform: &Transform) -> Carried<Step> {
    transform
        .note_if(transform.is_before(V1_4), "each shadow halves the channels, and not the HLS lightness once for all");
    transform.note("a shadow lacks the pixels that its outline only touches");
    let keys = json!({
        "count": drawn(transform.ends("num_shadows_limit", ["num_shadows_lower", "num_shadows_upper"], [1.0, 2.0])?),
        "corners": tidy(transform.number(&["shadow_dimension"], 5.0)?),
        "darkness": drawn(transform.range(&["shadow_intensity_range"], [0.5; 2], constant)?),
        "region": region(transform, "shadow_roi", [0.0, 0.5, 1.0, 1.0])?,
    });
    Ok(step("shadow", keys))
}

fn sun_flare(transform: &Transform) -> Carried<Step> {
    transform.require(&["method"], "overlay".into())?;
    transform.note("the glow is smooth, and the circles have its color and the sizes for a height of 300 to 400");
    let radius = transform.number(&["src_radius"], 400.0)?;
    // It lays a disc for each 10 pixels, whose opacity falls by the cube from that of the smallest.
    let (smallest, sizes) =
        if transform.is_before(V1_4) { ([1.3; 2], &[1, 8][..]) } else { ([0.07, 0.5], &[1, 8, 27][..]) };
    let circles = ["num_flare_circles_lower", "num_flare_circles_upper"];
    let keys = json!({
        "region": region(transform, "flare_roi", [0.0, 0.0, 1.0, 0.5])?,
        "radius": tidy(radius),
        "glow": drawn(smallest.map(|opacity| roughly(opacity * radius / 40.0))),
        "circles": drawn(transform.ends("num_flare_circles_range", circles, [6.0, 10.0])?),
        "circle radius": {"name": "choice", "values": sizes},
        "circle opacity": [0.1, 0.65],
        "angle": drawn(transform.ends("angle_range", ["angle_lower", "angle_upper"], [0.0, 1.0])?.map(|turn| -360.0 * turn)),
        "color": shares(transform.parsed(&["src_color"], numbers)?.unwrap_or([255.0; 3])),
    });
    Ok(step("sun flare", keys))
}

fn gravel(transform: &Transform) -> Carried {
    transform.note("the gravel is blots of two greys all over the region, and not squares in patches");
    transform.note("its share is that for an image of 400 by 300");
    let each = if transform.is_before(V1_4) { 0.012 } else { 0.0038 };
    let half = tidy(roughly(each * transform.number(&["number_of_patches"], 2.0)? / 2.0).min(0.5));
    let region = region(transform, "gravel_roi", [0.1, 0.4, 0.9, 0.9])?;
    let stones =
        |grey| step("spatter", json!({"amount": half, "size": 2, "opacity": 1, "color": grey, "region": region}));
    Ok([0.21, 0.79].map(stones).into())
}

fn spatter(transform: &Transform) -> Carried<Step> {
    let [mean, std, sigma, threshold, intensity] =
        [("mean", 0.65), ("std", 0.3), ("gauss_sigma", 2.0), ("cutout_threshold", 0.68), ("intensity", 0.6)]
            .map(|(name, default)| transform.range(&[name], [default; 2], constant));
    let [mean, threshold] = [mean?, threshold?];
    let sigma = sigma?;
    let intensity = intensity?;
    let middle = |[low, high]: [f64; 2]| (low + high) / 2.0;
    // Of the smoothed noise, which is liquid where it passes the threshold.
    let deviation = middle(std?) / (2.0 * PI.sqrt() * middle(sigma)).max(1.0);
    let gap = middle(threshold) - middle(mean);
    let spread = libm::hypot(mean[1] - mean[0], threshold[1] - threshold[0]);
    let wet = |more: f64| {
        let share = |gap: f64| roughly(libm::erfc((gap / deviation.max(1e-9) + more) / SQRT_2) / 2.0);
        changed([gap - spread / 2.0, gap + spread / 2.0], |gap| (share(gap) * 1e4).round() / 1e4)
    };
    let given = transform.get(&["color"]).unwrap_or(&Json::Null);
    let is_old = transform.is_before(V2);
    let of_mode = |mode: &Json| {
        let colour = |default| {
            shares(numbers(mode.as_str().and_then(|mode| given.get(mode)).unwrap_or(given)).unwrap_or(default))
        };
        let mut keys = json!({"amount": wet(0.0), "size": drawn(sigma)});
        match mode.as_str() {
            Some("rain") => {
                transform.note("the drops are even blots of about the same brightness, with no relief");
                keys["opacity"] = drawn(intensity.map(|intensity| roughly(intensity * 0.43)));
                keys["color"] = colour([238.0, 238.0, 175.0]);
                keys["blend"] = "add".into();
            }
            Some("mud") if is_old => {
                transform.note("the mud is even blots that cover about as much");
                keys["amount"] = wet(1.5 * middle(threshold));
                keys["opacity"] = json!(0.9);
                keys["color"] = colour([20.0, 42.0, 63.0]);
            }
            Some("mud") => {
                transform.note("the mud covers the share that its noise gives on average, and may be none");
                keys["blur"] = drawn(sigma);
                keys["opacity"] = drawn(intensity);
                keys["color"] = colour([20.0, 42.0, 63.0]);
            }
            _ => return Err(format!("`mode: {mode}` has no counterpart")),
        }
        Ok(step("spatter", keys))
    };
    let modes = transform.get(&["mode"]).cloned().unwrap_or("rain".into());
    let modes = modes.as_array().filter(|modes| !modes.is_empty()).map_or(std::slice::from_ref(&modes), Vec::as_slice);
    Ok(one_of(modes.iter().map(of_mode).collect::<Carried>()?))
}

/// The keys of a gradient, and its gain for an intensity of 1.
fn gradient(transform: &Transform, [first, last]: [f64; 2]) -> (Json, f64) {
    let mut keys = json!({"angle": drawn([-first, -last])});
    if transform.is_before(V2) {
        transform.note("the gradient is that of a square image");
        keys["x"] = 0.into();
        keys["y"] = 0.into();
        keys["neutral"] = json!(-1.414);
        return (keys, 0.3536);
    }
    // At these angles alone, it is centred on the image and spans 0..1.
    if first == last && first % 45.0 == 0.0 && first < 360.0 {
        return (keys, if first % 90.0 == 0.0 { 2.0 } else { SQRT_2 });
    }
    keys["x"] = 0.into();
    keys["y"] = 0.into();
    keys["neutral"] = json!(0.5);
    (keys, 2.0)
}

fn illumination(transform: &Transform) -> Carried<Step> {
    let [intensity, angle, center, sigma] = [
        ("intensity_range", [0.01, 0.2]),
        ("angle_range", [0.0, 360.0]),
        ("center_range", [0.1, 0.9]),
        ("sigma_range", [0.2, 1.0]),
    ]
    .map(|(name, default)| transform.range(&[name], default, constant));
    let intensity = intensity?;
    let center = drawn(center?);
    let side = json!({"name": "choice", "values": [0, 1]});
    let (keys, gain) = match transform.text(&["mode"], "linear")? {
        "linear" => gradient(transform, angle?),
        "corner" => {
            (json!({"pattern": "radial", "x": side, "y": side, "neutral": transform.is_before(V2).then_some(1)}), -1.0)
        }
        "gaussian" => (json!({"pattern": "spot", "x": center, "y": center, "sigma": drawn(sigma?)}), 1.0),
        other => return Err(format!("`mode: {other}` has no counterpart")),
    };
    let signs: &[f64] = match transform.text(&["effect_type"], "both")? {
        "brighten" => &[1.0],
        "darken" => &[-1.0],
        _ => &[1.0, -1.0],
    };
    let light = |sign: &f64| {
        let mut light = step("uneven light", keys.clone());
        light.keys["gain"] = drawn(intensity.map(|intensity| sign * gain * intensity));
        light
    };
    Ok(one_of(signs.iter().map(light).collect()))
}

fn plasma(transform: &Transform, mut keys: Json) -> Carried<Step> {
    transform.get(&["plasma_size"]);
    transform.note("the pattern is noise summed over scales, not diamonds and squares, and has another mean");
    let roughness = transform.number(&["roughness"], 3.0)?;
    // Older releases add as much noise at every scale, whatever the roughness.
    keys["roughness"] = tidy(if transform.is_before(V2) { 1.0 } else { roughness });
    keys["pattern"] = "plasma".into();
    Ok(step("uneven light", keys))
}

pub fn translate(transform: &Transform, _: &mut Context) -> Carried<Option<Vec<Step>>> {
    let range = |name: &str, default| transform.range(&[name], default, constant);
    Ok(Some(vec![match transform.name {
        "RandomFog" => fog(transform)?,
        "RandomRain" => as_one(rain(transform)?),
        "RandomSnow" => snow(transform)?,
        "RandomShadow" => shadow(transform)?,
        "RandomSunFlare" => sun_flare(transform)?,
        "RandomGravel" => as_one(gravel(transform)?),
        "Spatter" => spatter(transform)?,
        "Illumination" => illumination(transform)?,
        "PlasmaShadow" => {
            plasma(transform, json!({"gain": drawn(range("shadow_intensity_range", [0.3, 0.7])?.map(|end| -end))}))?
        }
        "PlasmaBrightnessContrast" => {
            let amount = |name| {
                let range = range(name, [-0.3, 0.3])?;
                // From 2.0, it clamps a negative change to none.
                let is_clamped = range[0] < 0.0 && !transform.is_before(V2);
                Ok::<_, String>(if is_clamped { changed(range, |draw| draw.max(0.0)) } else { drawn(range) })
            };
            let [brightness, contrast] = ["brightness_range", "contrast_range"].map(amount);
            plasma(transform, json!({"gain": 0, "brightness": brightness?, "contrast": contrast?}))?
        }
        _ => return Ok(None),
    }]))
}
