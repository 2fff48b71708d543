//! Dtypes and layouts: what a pipeline takes, and the transforms that change them.

use super::geometry::{center_crop, resize_to};
use super::pixels::needs_usual_range;
use super::reading::{compact, for_class, for_images, is_timms, is_v2, leaves, list, with_comment};
use crate::arguments::{Transform, tidy};
use crate::array::DType;
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

const PRESETS: [&str; 3] = ["ImageClassification", "SemanticSegmentation", "ObjectDetection"];
const FROM_PILLOW: [&str; 6] = ["ToTensor", "PILToTensor", "ToImage", "MaybeToTensor", "MaybePILToTensor", "ToNumpy"];
const CASTS: [&str; 2] = ["ToDtype", "ConvertImageDtype"];
const FOR_FLOATS: [&str; 4] = ["Normalize", "LinearTransformation", "MixUp", "Mixup"];
const FOR_TENSORS: [&str; 4] = ["ToPILImage", "RandomErasing", "GaussianNoise", "CutMix"];

/// A transform does not say what it takes, so the first that takes only one thing decides.
pub fn declare(root: &Json, context: &mut Context) {
    let all = leaves(root);
    // A ToDtype before one of these gets a PIL image, and so tells nothing.
    let converts = all.iter().position(|leaf| ["ToTensor", "PILToTensor", "ToPILImage"].contains(&leaf.name));
    let passed = converts.filter(|&place| all[place].name != "ToPILImage").unwrap_or(0);
    let telling = || {
        all.iter().enumerate().filter(|(place, leaf)| *place >= passed || leaf.name != "ToDtype").map(|(_, leaf)| leaf)
    };
    let first = |sets: &[&[&str]]| telling().find(|leaf| sets.iter().any(|set| set.contains(&leaf.name)));
    let telling = first(&[&PRESETS, &FROM_PILLOW, &CASTS, &FOR_FLOATS, &FOR_TENSORS]);
    let is_tensor = telling
        .map_or(all.iter().any(is_v2), |leaf| !PRESETS.contains(&leaf.name) && !FROM_PILLOW.contains(&leaf.name));
    context.image.is_tensor = is_tensor;
    context.image.channels_first = is_tensor;

    let typing = first(&[&PRESETS, &FROM_PILLOW, &CASTS, &FOR_FLOATS, &["ToPILImage", "RandomErasing"]]);
    let is_timms_erasing = |leaf: &Transform| leaf.name == "RandomErasing" && is_timms(leaf);
    if typing.is_some_and(|leaf| FOR_FLOATS.contains(&leaf.name) || is_timms_erasing(leaf)) {
        context.declare("image", "dtype", json!(DType::F32));
    }

    // One mean is spread over any channels, and 0.5 is as usual for RGB as for grey.
    let is_builtin = |leaf: &&Transform| !leaf.name.contains('.') && leaf.name != "Lambda";
    let counting =
        all.iter().take_while(is_builtin).find(|leaf| ["Normalize", "Grayscale", "RGB"].contains(&leaf.name));
    let means = counting.and_then(|leaf| list(leaf, "mean").ok()).unwrap_or_default();
    if ![0, 3].contains(&means.len()) && means != [0.5] {
        context.declare("image", "channels", means.len().into());
        context.declare("image", "other channels", json!("reject"));
    }
}

pub fn to_tensor(context: &mut Context) {
    if !context.image.is_tensor {
        context.tensor_class = Some("Tensor");
    }
    context.image.is_tensor = true;
    context.image.channels_first = true;
}

/// Steps compute in float32, so another float is only the outputs' dtype.
pub fn cast(name: &Json, scales: bool, context: &mut Context) -> Carried {
    let lacking = || format!("`dtype: {name}` has no counterpart here");
    let wanted: DType = serde_json::from_value(name.clone()).map_err(|_| lacking())?;
    let old = context.image.dtype.limits();
    let new = wanted.limits();
    if wanted == context.image.dtype && context.image_dtype.is_none() {
        return Ok(Vec::new());
    } else if new.is_some() && !(scales && [DType::U8, DType::U16].contains(&wanted)) {
        return Err(lacking());
    }
    let mut made = Vec::new();
    if scales && old != new {
        needs_usual_range(context)?;
        let rescale = step("rescale", json!({"to": new.unwrap_or([0.0, 1.0]).map(tidy)}));
        made.push(with_comment(
            rescale,
            new.is_some(),
            "Values are rounded at the end, where torchvision truncates here.",
        ));
    }
    context.image.dtype = if new.is_some() { wanted } else { DType::F32 };
    context.image_dtype = (wanted != context.image.dtype).then_some(wanted);
    Ok(made)
}

/// ToTensor scales bytes, and nothing else.
pub fn to_unit_tensor(context: &mut Context) -> Carried {
    to_tensor(context);
    if context.image.dtype == DType::U8 { cast(&json!(DType::F32), true, context) } else { Ok(Vec::new()) }
}

fn normalize(transform: &Transform) -> Carried {
    // timm gives them in float32, whose digits beyond the seventh are noise.
    let short = |number: f64| (number as f32).to_string().parse().unwrap_or(number);
    let values = |name| list(transform, name).map(|values| compact(&Vec::from_iter(values.into_iter().map(short))));
    Ok(vec![step("normalize", json!({"mean": values("mean")?, "std": values("std")?}))])
}

fn to_dtype(transform: &Transform, context: &mut Context) -> Carried {
    let dtypes = transform.get(&["dtype"]).unwrap_or(&Json::Null);
    let scales = transform.flag("scale", transform.name == "ConvertImageDtype")?;
    for (kind, class) in [("mask", "Mask"), ("boxes", "BoundingBoxes"), ("keypoints", "KeyPoints")] {
        let dtype = for_class(dtypes, &[class]);
        if dtypes.is_object() && !dtype.is_null() && context.has(kind) {
            transform.note_if(kind != "mask" && dtype != "float32", format!("{kind} stay float32"));
            context.mask_dtype =
                serde_json::from_value(dtype.clone()).ok().filter(|_| kind == "mask").or(context.mask_dtype);
        }
    }
    let dtype = for_images(dtypes, transform, context);
    // ToDtype passes on what is no tensor.
    let passes = dtype.is_null() || (transform.name == "ToDtype" && !context.image.is_tensor);
    if passes { Ok(Vec::new()) } else { cast(dtype, scales, context) }
}

/// What `weights.transforms()` gives.
fn preset(transform: &Transform, context: &mut Context) -> Carried {
    let mut made = Vec::new();
    transform.get(&["interpolation", "antialias"]);
    let has = |name: &str| transform.get(&[name]).is_some();
    if has("resize_size") {
        made.extend(resize_to("resize_size", transform, context)?);
    }
    if has("crop_size") {
        made.extend(center_crop("crop_size", transform, context)?);
    }
    to_tensor(context);
    made.extend(cast(&json!(DType::F32), true, context)?);
    Ok(if has("mean") { [made, normalize(transform)?].concat() } else { made })
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    Ok(Some(match transform.name {
        "Identity" => Vec::new(),
        "ToPureTensor" => {
            context.tensor_class = Some("Tensor");
            Vec::new()
        }
        "PILToTensor" | "ToImage" => {
            to_tensor(context);
            context.tensor_class = Some("Image").filter(|_| transform.name == "ToImage").or(context.tensor_class);
            Vec::new()
        }
        // v2's passes a tensor on as it is.
        "ToTensor" if context.image.is_tensor => Vec::new(),
        "ToTensor" => to_unit_tensor(context)?,
        "ToPILImage" => {
            transform.require(&["mode"], json!(if context.image.channels == 1 { "L" } else { "RGB" }))?;
            context.image.is_tensor = false;
            context.image.channels_first = false;
            if context.image.dtype == DType::F32 { cast(&json!(DType::U8), true, context)? } else { Vec::new() }
        }
        "ToDtype" | "ConvertImageDtype" => to_dtype(transform, context)?,
        "Normalize" => normalize(transform)?,
        name if PRESETS.contains(&name) => preset(transform, context)?,
        _ => return Ok(None),
    }))
}
