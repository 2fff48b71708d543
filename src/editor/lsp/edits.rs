//! Changes to YAML text that keep its comments and layout.

use super::text::{Replacement, Text};
use crate::config::syntax::concrete::{Found, Node, Point, parse};
use crate::config::yaml::{self, inline};
use crate::graph::problem::Key;
use serde_json::Value as Json;

/// A name as YAML, with quotes only if it needs them.
pub fn scalar(name: &str) -> String {
    let is_plain = yaml::to_json(&format!("[{name}]")) == Some(Json::from([name]));
    if is_plain { name.to_string() } else { Json::from(name).to_string() }
}

pub struct Source<'a> {
    text: &'a Text,
    pub root: Node,
    is_json: bool,
}

impl Source<'_> {
    pub fn new<'a>(name: &str, text: &'a Text) -> Option<Source<'a>> {
        Some(Source { text, root: parse(&text.content).ok()?, is_json: yaml::is_json(name) })
    }

    fn write(&self, value: &Json) -> String {
        if self.is_json { value.to_string() } else { inline(value) }
    }

    pub fn replace(&self, point: Point, yaml: &str) -> Option<Replacement> {
        let node = self.root.scalar_at(point)?.node;
        let is_text = yaml::to_json(yaml).is_some_and(|value| value.is_string());
        let text = if self.is_json && is_text { Json::from(yaml).to_string() } else { yaml.to_string() };
        Some(Replacement { range: node.range.clone(), text })
    }

    /// The name is the scalar at `point`, or a part of it, or lies in the value if that scalar is a key.
    pub fn rename(&self, point: Point, written: &str, meant: &str) -> Option<Replacement> {
        let Found { node, is_key, ancestors, .. } = self.root.scalar_at(point)?;
        let value = ancestors.last().filter(|_| is_key).and_then(|mapping| mapping.get(node.text()?));
        let mut candidates = std::iter::once(node).chain(value.into_iter().flat_map(Node::scalars));
        match candidates.find(|one| one.text() == Some(written)) {
            Some(whole) => {
                let text = if whole.is_delimited { Json::from(meant).to_string() } else { scalar(meant) };
                Some(Replacement { range: whole.range.clone(), text })
            }
            None => self.rename_part(node, written, meant),
        }
    }

    /// For a variable in an expression, or a step in a path.
    fn rename_part(&self, node: &Node, written: &str, meant: &str) -> Option<Replacement> {
        let source = self.text.slice(&node.range);
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        let stands_alone = |start: &usize| {
            !source[..*start].ends_with(is_in_word) && !source[start + written.len()..].starts_with(is_in_word)
        };
        let start = source.match_indices(written).map(|(start, _)| start).find(stands_alone)?;
        let text = [&source[..start], meant, &source[start + written.len()..]].concat();
        Some(Replacement { range: node.range.clone(), text })
    }

    /// The dash of an item of a block list. An anchor may lie between the two.
    fn dash_of(&self, item: &Node) -> Option<Point> {
        (0..=item.range.start.line).rev().find_map(|line| {
            let dashes_and_spaces =
                self.text.line(line).split(|character| character != ' ' && character != '-').next()?;
            Some(Point { line, column: dashes_and_spaces.rfind('-')? })
        })
    }

    /// Puts a step before the one that `point` lies in.
    pub fn insert_step(&self, point: Point, step: &Json) -> Option<Replacement> {
        let Found { path, ancestors, .. } = self.root.scalar_at(point)?;
        let (list, place) = ancestors.iter().zip(&path.0).rev().find_map(|(list, key)| match key {
            Key::Index(place) => Some((list, *place)),
            Key::Name(_) => None,
        })?;
        if !list.is_flow {
            let dash = self.dash_of(&list.items()[place])?;
            return Some(Replacement::insertion(dash, format!("{}\n{}", as_item(step), " ".repeat(dash.column))));
        }
        Some(match list.items()[..place].last() {
            Some(previous) => Replacement::insertion(previous.range.end, format!(", {}", self.write(step))),
            None => Replacement::insertion(list.range.start.right("[".len()), format!("{}, ", self.write(step))),
        })
    }

    /// Adds a last entry to a mapping that has some.
    pub fn add_entry(&self, mapping: &Node, key: &str, value: &Json) -> Option<Replacement> {
        let (last_key, last_value) = mapping.entries().last()?;
        let entry = format!("{}: {}", self.write(&key.into()), self.write(value));
        if mapping.is_flow {
            return Some(Replacement::insertion(last_value.range.end, format!(", {entry}")));
        }
        let indentation = " ".repeat(last_key.range.start.column);
        Some(Replacement::insertion(self.text.line_end(last_value.range.end.line), format!("\n{indentation}{entry}")))
    }
}

/// `- operator: {keys}`
pub fn as_item(step: &Json) -> String {
    let entries = step.as_object().into_iter().flatten();
    entries.map(|(operator, keys)| format!("- {operator}: {}", inline(keys))).collect()
}
