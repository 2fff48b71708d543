//! The steps that a translation makes, and what it learns on the way.

use crate::config::yaml::inline;
use serde_json::{Value as Json, json};

pub const CLASS: &str = "__class_fullname__";
/// An operator's name and keys, or a container with its steps.
pub struct Step {
    pub name: &'static str,
    pub keys: Json,
    pub children: Vec<Step>,
    pub comments: Vec<String>,
}

pub fn step(name: &'static str, keys: Json) -> Step {
    Step { name, keys, children: Vec::new(), comments: Vec::new() }
}

pub fn container(name: &'static str, keys: Json, children: Vec<Step>) -> Step {
    Step { children, ..step(name, keys) }
}

impl Step {
    pub fn write(&self, indent: usize, lines: &mut Vec<String>) {
        let margin = " ".repeat(indent);
        lines.extend(self.comments.iter().map(|comment| format!("{margin}# {comment}")));
        if self.children.is_empty() {
            return lines.push(format!("{margin}- {}: {}", self.name, inline(&self.keys)));
        }
        lines.push(format!("{margin}- {}:", self.name));
        lines.extend(
            self.keys
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| format!("{margin}    {key}: {}", inline(value))),
        );
        lines.push(format!("{margin}    steps:"));
        self.children.iter().for_each(|child| child.write(indent + 6, lines));
    }
}

/// As one step, so that it can have a `p` or be a branch.
pub fn as_one(mut steps: Vec<Step>) -> Step {
    match steps.len() {
        0 => step("sequence", json!({"steps": []})),
        1 if steps[0].keys.get("p").is_none_or(|chance| *chance == 1) => steps.remove(0),
        _ => container("sequence", json!({}), steps),
    }
}

/// What the transforms so far have told about the whole pipeline.
pub struct Context {
    /// The value of white, which `ToFloat` changes.
    pub white: f64,
    pub channels: usize,
    pub mask_fills: Vec<f64>,
    pub channels_first: bool,
    pub refusals: Vec<String>,
}

/// Why a transform cannot be carried over.
pub type Carried<T = Vec<Step>> = Result<T, String>;
