//! The steps that a translation makes.

use super::arguments::tidy;
use crate::array::printable;
use crate::config::yaml::inline;
use serde_json::{Value as Json, json};

/// The error says why a transform cannot be carried over.
pub type Carried<T = Vec<Step>> = Result<T, String>;

/// An operator's name and keys, or a container with its steps. A key that is null is left out.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub keys: Json,
    pub children: Vec<Step>,
    pub comments: Vec<String>,
}

pub fn step(name: &str, keys: Json) -> Step {
    Step { name: name.to_string(), keys, children: Vec::new(), comments: Vec::new() }
}

pub fn container(name: &str, keys: Json, children: Vec<Step>) -> Step {
    Step { children, ..step(name, keys) }
}

/// Each as likely as the others.
pub fn one_of(mut branches: Vec<Step>) -> Step {
    if branches.len() == 1 { branches.remove(0) } else { container("one of", json!({}), branches) }
}

/// Each branch after its weight.
pub fn weighted(branches: impl IntoIterator<Item = (f64, Step)>) -> Step {
    let (weights, branches): (Vec<Json>, Vec<Step>) =
        branches.into_iter().map(|(weight, one)| (tidy(weight), one)).unzip();
    if weights.iter().all(|weight| *weight == weights[0]) {
        return one_of(branches);
    }
    container("one of", json!({"weights": weights}), branches)
}

/// As one step, so that it can have a `p` or be a branch.
pub fn as_one(mut steps: Vec<Step>) -> Step {
    match steps.len() {
        0 => step("sequence", json!({"steps": []})),
        1 => steps.remove(0),
        _ => container("sequence", json!({}), steps),
    }
}

/// The steps apply together or not at all.
pub fn with_chance(steps: Vec<Step>, chance: f64) -> Vec<Step> {
    if chance >= 1.0 || steps.is_empty() {
        return steps;
    }
    let mut one = as_one(steps);
    if one.keys.get("p").is_some_and(|own| *own != 1) {
        one = container("sequence", json!({}), vec![one]);
    }
    one.keys["p"] = chance.into();
    vec![one]
}

pub fn comment(text: &str) -> String {
    format!("# {}", printable(text))
}

impl Step {
    pub fn write(&self, indent: usize, lines: &mut Vec<String>) {
        let margin = " ".repeat(indent);
        let name = inline(&self.name.as_str().into());
        lines.extend(self.comments.iter().map(|text| format!("{margin}{}", comment(text))));
        if self.children.is_empty() {
            return lines.push(format!("{margin}- {name}: {}", inline(&self.keys)));
        }
        lines.push(format!("{margin}- {name}:"));
        let given = self.keys.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        lines.extend(given.map(|(key, value)| format!("{margin}    {key}: {}", inline(value))));
        lines.push(format!("{margin}    steps:"));
        self.children.iter().for_each(|child| child.write(indent + 6, lines));
    }
}
