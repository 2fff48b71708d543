//! What torchvision's and timm's transforms have in common.

use crate::arguments::{CLASS, Transform, singles, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

pub fn read(json: &Json) -> Transform<'_> {
    let transform = Transform::new(json, [0; 3]);
    transform.get(&["inplace"]);
    transform
}

fn comes_from(transform: &Transform, module: &str) -> bool {
    transform.json[CLASS].as_str().is_some_and(|class| class.starts_with(module))
}

pub fn is_timms(transform: &Transform) -> bool {
    comes_from(transform, "timm.")
}

pub fn is_v2(transform: &Transform) -> bool {
    comes_from(transform, "torchvision.transforms.v2.")
}

pub fn leaves(json: &Json) -> Vec<Transform<'_>> {
    singles(json).into_iter().map(read).collect()
}

/// One number, or a list of them.
pub fn numbers(value: &Json) -> Option<Vec<f64>> {
    value.as_array().map_or_else(|| Some(vec![value.as_f64()?]), |items| items.iter().map(Json::as_f64).collect())
}

/// One number where all are equal.
pub fn compact(numbers: &[f64]) -> Json {
    match numbers {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => tidy(*first),
        _ => numbers.iter().copied().map(tidy).collect(),
    }
}

/// As `compact`, and left out where it is 0.
pub fn unless_zero(numbers: &[f64]) -> Json {
    if numbers.iter().all(|&number| number == 0.0) { Json::Null } else { compact(numbers) }
}

pub fn list(transform: &Transform, name: &str) -> Carried<Vec<f64>> {
    Ok(transform.parsed(&[name], numbers)?.unwrap_or_default())
}

/// Says what differs by less than a pixel or a level. It is a comment, but no part of the warning.
pub fn with_comment(mut step: Step, applies: bool, text: &str) -> Step {
    step.comments.extend(applies.then(|| text.to_string()));
    step
}

/// v2 may give each class of input its own value.
pub fn for_class<'a>(value: &'a Json, classes: &[&str]) -> &'a Json {
    let entry = || classes.iter().chain(&["others"]).find_map(|class| value.get(class)).unwrap_or(&Json::Null);
    if value.is_object() { entry() } else { value }
}

/// The entry for the class that the images have here. v2 looks for that very class.
pub fn for_images<'a>(value: &'a Json, transform: &Transform, context: &Context) -> &'a Json {
    match context.tensor_class {
        _ if !context.image.is_tensor => for_class(value, &["PIL"]),
        Some(class) => for_class(value, &[class]),
        None => {
            let [as_image, as_tensor, as_pillow] = ["Image", "Tensor", "PIL"].map(|class| for_class(value, &[class]));
            let differs = |other: &Json| !other.is_null() && other != as_image;
            let note = "its value depends on the picture's class, and is taken for a `tv_tensors.Image`";
            transform.note_if(!as_image.is_null() && (differs(as_tensor) || differs(as_pillow)), note);
            for_class(value, &["Image", "Tensor", "PIL"])
        }
    }
}

fn fill_of(value: &Json) -> Carried<Vec<f64>> {
    if value.is_null() { Ok(vec![0.0]) } else { numbers(value).ok_or(format!("`fill: {value}` has no counterpart")) }
}

pub fn image_fill(transform: &Transform, context: &Context) -> Carried<Json> {
    Ok(unless_zero(&fill_of(for_images(transform.get(&["fill"]).unwrap_or(&Json::Null), transform, context))?))
}

/// The images' fill. v2 puts one number in masks too; v1 takes no masks, so they keep their own.
pub fn fill(transform: &Transform, context: &mut Context) -> Carried<Json> {
    if context.has("mask") && is_v2(transform) {
        match fill_of(for_class(&transform.json["fill"], &["Mask"]))?[..] {
            [one] => context.fill_masks(one)?,
            _ => return Err("a mask takes one number for `fill`".to_string()),
        }
    }
    image_fill(transform, context)
}

/// By name, or by Pillow's number.
pub fn interpolation_of(value: &Json) -> Option<&'static str> {
    const NAMES: [&str; 4] = ["nearest", "lanczos", "bilinear", "bicubic"];
    match value.as_str() {
        Some("nearest-exact") => Some("nearest"),
        Some(name) => NAMES.into_iter().find(|known| *known == name),
        None => NAMES.get(value.as_u64()? as usize).copied(),
    }
}

pub fn interpolation(transform: &Transform) -> Carried<&'static str> {
    Ok(transform.parsed(&["interpolation"], interpolation_of)?.unwrap_or("bilinear"))
}

/// Integers saturate where a filter overshoots, and augspec's steps do not.
pub fn saturated(made: Step, interpolation: &str, context: &Context) -> Vec<Step> {
    let overshoots = ["bicubic", "lanczos"].contains(&interpolation);
    let limits = context.image.dtype.limits().filter(|_| overshoots);
    let clip = limits.map(|[min, max]| step("clip", json!({"min": tidy(min), "max": tidy(max)})));
    [made].into_iter().chain(clip).collect()
}
