//! What the name at the cursor stands for.

use super::fields::has_fields_as_keys;
use super::snapshot::{Snapshot, names};
use crate::config::syntax::concrete::{Found, Node, Point};
use crate::config::variables::expression::is_in_name;
use crate::config::variables::is_reference;
use crate::graph::KeyPath;
use std::ops::Range;

pub enum Meaning {
    Variable(String),
    /// With the setting that names it.
    Field(String, KeyPath),
    InheritedFile(String),
    /// Where the path of a `set` leads, up to the name at the cursor.
    SetTarget(KeyPath),
    /// A key or an operator.
    Key(KeyPath),
    Value(String, KeyPath),
}

pub struct Symbol {
    pub meaning: Meaning,
    pub range: Range<Point>,
}

/// The run of characters around the cursor, counted from the start of the scalar's text.
fn run_around(node: &Node, cursor: Point, belongs: impl Fn(char) -> bool) -> (Range<usize>, Range<Point>) {
    let characters: Vec<char> = node.text().unwrap_or_default().chars().collect();
    let origin = node.range.start.right(usize::from(node.is_delimited));
    let place = cursor.column.saturating_sub(origin.column).min(characters.len());
    let start = place - characters[..place].iter().rev().take_while(|one| belongs(**one)).count();
    let end = place + characters[place..].iter().take_while(|one| belongs(**one)).count();
    (start..end, origin.right(start)..origin.right(end))
}

fn variable(node: &Node, text: &str, cursor: Point) -> Symbol {
    if !text.starts_with("$(") {
        return Symbol { meaning: Meaning::Variable(text[1..].to_string()), range: node.range.clone() };
    }
    let (run, range) = run_around(node, cursor, is_in_name);
    let spaced: String = text.chars().take(run.end).skip(run.start).collect();
    let start = range.start.right(spaced.len() - spaced.trim_start().len());
    let name = spaced.trim();
    Symbol { meaning: Meaning::Variable(name.to_string()), range: start..start.right(name.chars().count()) }
}

impl Snapshot<'_> {
    pub fn symbol_at(&self, cursor: Point) -> Option<Symbol> {
        let Found { node, path, is_key, .. } = self.root.scalar_at(cursor)?;
        let text = node.text()?;
        if is_key && matches!(names(&path.0)[..], [Some("set"), _]) {
            let (run, range) = run_around(node, cursor, |character| character != '.');
            let target = self.resolve(&text.chars().take(run.end).collect::<String>())?;
            return Some(Symbol { meaning: Meaning::SetTarget(target), range });
        }
        if !is_key && is_reference(text) {
            return Some(variable(node, text, cursor));
        }
        let path = self.setting(&path).filter(|_| text != "<<")?;
        let (_, parent) = path.0.split_last()?;
        let name = text.to_string();
        let meaning = match names(&path.0)[..] {
            [Some("variables"), _] if is_key => Meaning::Variable(name),
            [Some("inputs"), _] if is_key => Meaning::Field(name, path),
            _ if is_key && has_fields_as_keys(parent) => Meaning::Field(name, path),
            _ if is_key => Meaning::Key(path),
            [Some("inherit"), ..] => Meaning::InheritedFile(name),
            _ if self.is_step(&path.0) => Meaning::Key(path.name(text)),
            _ if self.takes_field(&path.0) => Meaning::Field(name, path),
            _ => Meaning::Value(name, path),
        };
        Some(Symbol { meaning, range: node.range.clone() })
    }
}
