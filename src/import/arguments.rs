//! A saved transform's arguments. Each must be read, or have a value that changes nothing.

use super::step::{CLASS, Carried};
use serde_json::{Value as Json, json};
use std::cell::RefCell;

/// Keys that only releases before 2.0 write.
const OLD_KEYS: [&str; 9] =
    ["always_apply", "value", "mask_value", "cval", "cval_mask", "pad_val", "pad_mode", "fill_value", "var_limit"];
/// Read elsewhere, or without effect on the result.
const HARMLESS: [&str; 14] = [
    CLASS,
    "p",
    "always_apply",
    "bbox_params",
    "keypoint_params",
    "additional_targets",
    "is_check_shapes",
    "strict",
    "seed",
    "save_applied_params",
    "save_key",
    "keypoint_remapping_method",
    "approximate",
    "transpose_mask",
];

fn is_neutral(key: &str, value: &Json) -> bool {
    match key {
        "mask_interpolation" => *value == 0 || *value == 6,
        "rotate_method" => *value == "largest_box",
        _ => value.is_null() || *value == false,
    }
}

pub struct Transform<'a> {
    pub name: &'a str,
    /// It was saved before 2.0, whose defaults differ.
    pub is_old: bool,
    json: &'a Json,
    used: RefCell<Vec<String>>,
    /// How the result differs.
    pub notes: RefCell<Vec<&'static str>>,
}

/// Without the noise that arithmetic leaves in the last digits.
pub fn tidy(number: f64) -> Json {
    let number: f64 = format!("{number:.9e}").parse().unwrap_or(number);
    if number.fract() == 0.0 && number.abs() < 1e15 { json!(number as i64) } else { json!(number) }
}

/// A constant, or a rising range.
pub fn drawn([a, b]: [f64; 2]) -> Json {
    if a == b { tidy(a) } else { json!([tidy(a.min(b)), tidy(a.max(b))]) }
}

pub fn pair_of(value: &Json, from_one: impl Fn(f64) -> [f64; 2]) -> Option<[f64; 2]> {
    match value.as_array().map(Vec::as_slice) {
        Some([a, b]) => Some([a.as_f64()?, b.as_f64()?]),
        _ => value.as_f64().map(from_one),
    }
}

impl<'a> Transform<'a> {
    pub fn new(json: &'a Json) -> Transform<'a> {
        let class = json[CLASS].as_str().unwrap_or("an entry without a class");
        let is_old = class.starts_with("albumentations.") || OLD_KEYS.iter().any(|key| json.get(key).is_some());
        Transform {
            name: class.rsplit('.').next().unwrap_or(class),
            is_old,
            json,
            used: RefCell::default(),
            notes: RefCell::default(),
        }
    }

    pub fn note(&self, difference: &'static str) {
        self.notes.borrow_mut().push(difference);
    }

    pub fn chance(&self) -> f64 {
        let is_sure = ["Compose", "Normalize", "Resize", "Crop", "MaxSize", "Pad", "ToFloat", "ToTensor"]
            .iter()
            .any(|part| self.name.contains(part));
        if self.json["always_apply"] == true {
            1.0
        } else {
            self.json["p"].as_f64().unwrap_or(if is_sure { 1.0 } else { 0.5 })
        }
    }

    /// The first of an argument's names that has a value.
    pub fn get(&self, names: &[&str]) -> Option<&'a Json> {
        self.used.borrow_mut().extend(names.iter().map(|name| name.to_string()));
        names.iter().map(|name| &self.json[*name]).find(|value| !value.is_null())
    }

    fn parsed<T>(&self, names: &[&str], parse: impl Fn(&Json) -> Option<T>) -> Carried<Option<T>> {
        self.get(names)
            .map(|value| parse(value).ok_or(format!("`{}: {value}` has no counterpart", names[0])))
            .transpose()
    }

    pub fn number(&self, names: &[&str], default: f64) -> Carried<f64> {
        Ok(self.parsed(names, Json::as_f64)?.unwrap_or(default))
    }

    pub fn flag(&self, name: &str, default: bool) -> Carried<bool> {
        Ok(self.parsed(&[name], Json::as_bool)?.unwrap_or(default))
    }

    /// `from_one` makes the range that a single number stands for.
    pub fn range(&self, names: &[&str], default: [f64; 2], from_one: impl Fn(f64) -> [f64; 2]) -> Carried<[f64; 2]> {
        Ok(self.parsed(names, |value| pair_of(value, &from_one))?.unwrap_or(default))
    }

    /// One number `x` means `-x..x`.
    pub fn limit(&self, names: &[&str], default: f64) -> Carried<[f64; 2]> {
        self.range(names, [-default, default], |limit| [-limit, limit])
    }

    /// A range, which older releases saved as its two ends.
    pub fn ends(&self, name: &str, [low, high]: [&str; 2], default: [f64; 2]) -> Carried<[f64; 2]> {
        let top = self.parsed(&[high], Json::as_f64)?;
        self.range(&[name], [self.number(&[low], top.unwrap_or(default[0]))?, top.unwrap_or(default[1])], |one| {
            [one; 2]
        })
    }

    /// For an argument that can be carried over at one value only.
    pub fn require(&self, names: &[&str], wanted: Json) -> Carried<()> {
        let is_same = |value: &Json| {
            *value == wanted
                || wanted.as_f64().is_some_and(|wanted| pair_of(value, |one| [one; 2]) == Some([wanted; 2]))
        };
        self.parsed(names, |value| is_same(value).then_some(())).map(drop)
    }

    pub fn check_all_used(&self) -> Carried<()> {
        let is_left = |(key, value): &(&String, &Json)| {
            !(self.used.borrow().contains(key) || HARMLESS.contains(&key.as_str()) || is_neutral(key, value))
        };
        let left: Vec<String> = self
            .json
            .as_object()
            .into_iter()
            .flatten()
            .filter(is_left)
            .map(|(key, value)| format!("`{key}: {value}`"))
            .collect();
        if left.is_empty() { Ok(()) } else { Err(format!("{} has no counterpart", left.join(", "))) }
    }
}
