//! The smallest change of a text that gives one value, in the style of what is around it.

use super::outline::{Node, Shape};
use crate::config::yaml;
use crate::editor::studio::edits::PathKey;
use serde_json::{Value as Json, json};
use std::ops::Range;

const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    fn at(place: usize, text: String) -> Splice {
        Splice { range: place..place, text }
    }

    pub fn applied_to(&self, text: &str) -> String {
        [&text[..self.range.start], &self.text, &text[self.range.end..]].concat()
    }
}

/// `value` without the keys that are off the path, which keep their defaults. A `name` says what a mapping is.
fn pruned(value: &Json, path: &[PathKey]) -> Json {
    let [PathKey::Name(key), rest @ ..] = path else { return value.clone() };
    let name = value.get("name").map(|name| ("name".to_string(), name.clone()));
    name.into_iter().chain([(key.clone(), pruned(&value[key], rest))]).collect()
}

#[derive(Clone, Copy)]
pub struct Source<'t> {
    pub text: &'t str,
    pub is_json: bool,
}

impl Source<'_> {
    fn written(&self, value: &Json) -> String {
        if self.is_json { value.to_string() } else { yaml::inline(value) }
    }

    /// A mapping's entries, with no braces.
    fn written_bare(&self, mapping: &Json) -> String {
        let entry = |(key, value): (&String, &Json)| format!("{}: {}", self.written(&json!(key)), self.written(value));
        mapping.as_object().into_iter().flatten().map(entry).collect::<Vec<_>>().join(", ")
    }

    fn has_braces(&self, mapping: &Node) -> bool {
        self.text[mapping.range.clone()].starts_with('{')
    }

    /// A line end like the file's first, and the spaces that lead to where `node` begins.
    fn new_line_like(&self, node: &Node) -> String {
        let from_line_end = self.text.find(LINE_ENDS).map_or("\n", |at| &self.text[at..]);
        let line_end = if from_line_end.starts_with("\r\n") { "\r\n" } else { &from_line_end[..1] };
        let before = self.text[..node.range.start].rsplit(LINE_ENDS).next().unwrap_or_default();
        let indent = before.chars().map(|character| if character == '\t' { '\t' } else { ' ' });
        line_end.chars().chain(indent).collect()
    }

    /// `entry` is `key: value`. It goes after the others.
    fn insert(&self, mapping: &Node, entry: String) -> Option<Splice> {
        let Some(last) = mapping.entries().last() else { return Some(Splice::at(mapping.range.start + 1, entry)) };
        let end = last.value.range.end;
        if self.has_braces(mapping) {
            let has_own_line = self.text[..last.key.range.start].trim_end_matches([' ', '\t']).ends_with(LINE_ENDS);
            let space = if has_own_line { self.new_line_like(&last.key) } else { " ".to_string() };
            return Some(Splice::at(end, format!(",{space}{entry}")));
        }
        // A comment stays with its line.
        let line_end = self.text[end..].find(LINE_ENDS).map_or(self.text.len(), |at| end + at);
        (!mapping.is_in_flow).then(|| Splice::at(line_end, self.new_line_like(mapping) + &entry))
    }

    /// Adds a key to the top of the file, whose value is a mapping of one entry.
    pub fn add_section(&self, root: &Node, key: &str, section: &Json) -> Option<Splice> {
        let entry = match self.has_braces(root) {
            true => self.written_bare(&json!({key: section})),
            false => format!("{key}:{}  {}", self.new_line_like(root), self.written_bare(section)),
        };
        self.insert(root, entry)
    }

    fn replace(&self, node: &Node, value: &Json) -> Splice {
        // A step that was only its name stays an item of a block list.
        let is_block_item = !node.is_in_flow && self.text[..node.range.start].trim_end().ends_with('-');
        let is_one_entry = value.as_object().is_some_and(|entries| entries.len() == 1);
        let text = match value.as_f64() {
            // `15` becomes `20`, and `15.0` becomes `20.0`.
            Some(number) if node.text().contains('.') => Json::from(number).to_string(),
            _ if is_block_item && is_one_entry => self.written_bare(value),
            _ => self.written(value),
        };
        let space = if node.range.is_empty() { " " } else { "" };
        Splice { range: node.range.clone(), text: format!("{space}{text}") }
    }

    /// Makes the value at `path` below `node` what it is in `wanted`. `None` if that would change another value.
    pub fn change(&self, node: &Node, path: &[PathKey], wanted: &Json) -> Option<Splice> {
        if node.is_repeated {
            return None;
        }
        let [key, rest @ ..] = path else { return Some(self.replace(node, wanted)) };
        if let Some(child) = node.child(key) {
            return self.change(child, rest, key.of(wanted));
        }
        match (&node.shape, key) {
            (Shape::Mapping(_), PathKey::Name(name)) => {
                self.insert(node, self.written_bare(&json!({name: pruned(&wanted[name], rest)})))
            }
            (Shape::Scalar(text), _) if !text.starts_with('$') => Some(self.replace(node, &pruned(wanted, path))),
            _ => None,
        }
    }
}
