//! A transform's arguments, as saved or as Python describes them. Each must be read, or have a value that changes nothing.

use serde_json::{Value as Json, json};
use std::cell::RefCell;

/// The error says why a transform cannot be carried over.
type Carried<T> = Result<T, String>;

pub const CLASS: &str = "__class_fullname__";
/// A live transform's number, by which Python finds it again.
const ID: &str = "__id__";
/// Their classes go by their last names. Any other keeps its module, and so is taken for none of theirs.
const LIBRARIES: [&str; 3] = ["albumentations.", "torchvision.", "timm."];

pub struct Transform<'a> {
    pub name: &'a str,
    /// Of its library, whose defaults and meanings change.
    pub release: [u32; 3],
    /// Reading from it does not count as reading an argument.
    pub json: &'a Json,
    used: RefCell<Vec<String>>,
    notes: RefCell<Vec<String>>,
}

/// Without the noise that arithmetic leaves in the last digits.
pub fn tidy(number: f64) -> Json {
    let number: f64 = format!("{number:.9e}").parse().unwrap_or(number);
    if number.fract() == 0.0 && number.abs() < 1e15 { json!(number as i64) } else { json!(number) }
}

/// Both ends, even if they are equal, for keys where one number draws a warning or stands for a range.
pub fn span([a, b]: [f64; 2]) -> Json {
    json!([tidy(a.min(b)), tidy(a.max(b))])
}

/// A constant, or a rising range.
pub fn drawn([a, b]: [f64; 2]) -> Json {
    if a == b { tidy(a) } else { span([a, b]) }
}

/// As `drawn`, for a key whose single number would be warned of as one-sided.
pub fn signed([a, b]: [f64; 2]) -> Json {
    if [a, b] == [0.0; 2] { 0.into() } else { span([a, b]) }
}

pub fn distinct(texts: Vec<String>) -> Vec<String> {
    texts.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// For `Transform::range`, where one number stands for itself.
pub fn constant(one: f64) -> [f64; 2] {
    [one; 2]
}

/// As in `2.0.8` or `0.24.1+cpu`.
pub fn release_of(version: &Json) -> Option<[u32; 3]> {
    let mut parts = version.as_str()?.split(|character: char| !character.is_ascii_digit()).map(str::parse);
    Some([parts.next()?.ok()?, parts.next()?.ok()?, parts.next().and_then(Result::ok).unwrap_or(0)])
}

/// The transforms that hold no others, in the order of their calls.
pub fn singles(json: &Json) -> Vec<&Json> {
    json["transforms"].as_array().map_or(vec![json], |children| children.iter().flat_map(singles).collect())
}

pub fn pair_of(value: &Json, from_one: impl Fn(f64) -> [f64; 2]) -> Option<[f64; 2]> {
    match value.as_array().map(Vec::as_slice) {
        Some([a, b]) => Some([a.as_f64()?, b.as_f64()?]),
        _ => value.as_f64().map(from_one),
    }
}

impl<'a> Transform<'a> {
    pub fn new(json: &'a Json, release: [u32; 3]) -> Transform<'a> {
        let class = json[CLASS].as_str().unwrap_or("an entry without a class");
        let is_theirs = LIBRARIES.iter().any(|library| class.starts_with(library));
        let name = class.rsplit('.').next().filter(|_| is_theirs).unwrap_or(class);
        Transform { name, release, json, used: RefCell::default(), notes: RefCell::default() }
    }

    pub fn id(&self) -> Option<u64> {
        self.json[ID].as_u64()
    }

    pub fn is_before(&self, release: [u32; 3]) -> bool {
        self.release < release
    }

    /// Says how the result differs, in a clause. It becomes a comment, and part of `convert`'s warning.
    pub fn note(&self, difference: impl Into<String>) {
        self.notes.borrow_mut().push(difference.into());
    }

    pub fn note_if(&self, differs: bool, difference: impl Into<String>) {
        self.notes.borrow_mut().extend(differs.then(|| difference.into()));
    }

    pub fn take_notes(&self) -> Vec<String> {
        distinct(self.notes.take())
    }

    /// The first of an argument's names that has a value.
    pub fn get(&self, names: &[&str]) -> Option<&'a Json> {
        self.used.borrow_mut().extend(names.iter().map(|name| name.to_string()));
        names.iter().map(|name| &self.json[*name]).find(|value| !value.is_null())
    }

    pub fn parsed<T>(&self, names: &[&str], parse: impl Fn(&Json) -> Option<T>) -> Carried<Option<T>> {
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

    pub fn text(&self, names: &[&str], default: &'a str) -> Carried<&'a str> {
        self.parsed(names, |value| value.is_string().then_some(()))?;
        Ok(self.get(names).and_then(Json::as_str).unwrap_or(default))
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
        let bottom = self.number(&[low], top.unwrap_or(default[0]))?;
        self.range(&[name], [bottom, top.unwrap_or(default[1])], constant)
    }

    /// For an argument that can be carried over at one value only.
    pub fn require(&self, names: &[&str], wanted: Json) -> Carried<()> {
        let as_range = wanted.as_f64().map(constant);
        let is_same = |value: &Json| *value == wanted || (as_range.is_some() && pair_of(value, constant) == as_range);
        self.parsed(names, |value| is_same(value).then_some(())).map(drop)
    }

    pub fn check_all_used(&self) -> Carried<()> {
        let is_read = |key: &String| self.used.borrow().contains(key) || key.starts_with("__");
        let given =
            self.json.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && **value != false);
        let left: Vec<String> =
            given.filter(|(key, _)| !is_read(key)).map(|(key, value)| format!("`{key}: {value}`")).collect();
        if left.is_empty() { Ok(()) } else { Err(format!("{} has no counterpart", left.join(", "))) }
    }
}
