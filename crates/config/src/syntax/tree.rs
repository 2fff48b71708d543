//! Parsed values that remember where they were written.

use crate::graph::problem::Key;
use crate::graph::{KeyPath, Problem};
use crate::variables::expression::Number;
use serde_json::Value as Json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// Its place among the texts that make the config.
    pub file: usize,
    /// From 0.
    pub line: usize,
    /// In characters, from 0.
    pub column: usize,
    pub width: usize,
}

/// The error is a problem, and where it is written.
pub type Placed<T = ()> = Result<T, (Span, Problem)>;

pub fn wrong<T>(span: Span, message: impl Into<String>, fix: impl Into<String>) -> Placed<T> {
    Err((span, Problem::new(message, fix)))
}

#[derive(Clone, Debug)]
pub enum Item {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// Until the validator knows whether a whole number is meant.
    Computed(Number),
    Text(String),
    List(Vec<Tree>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Tree {
    pub item: Item,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub span: Span,
    pub value: Tree,
}

impl Tree {
    pub fn empty_map(span: Span) -> Tree {
        Tree { item: Item::Map(Vec::new()), span }
    }

    /// As the value of a mapping's only key.
    pub fn under(self, key: &str) -> Tree {
        let span = self.span;
        Tree { item: Item::Map(vec![Entry { key: key.to_string(), span, value: self }]), span }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.item, Item::Null)
    }

    pub fn text(&self) -> Option<&str> {
        if let Item::Text(text) = &self.item { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match self.item {
            Item::Integer(integer) => Some(integer as f64),
            Item::Float(value) | Item::Computed(Number { value, .. }) => Some(value),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Item::Map(entries) = &self.item { entries } else { &[] }
    }

    pub fn items(&self) -> &[Tree] {
        if let Item::List(items) = &self.item { items } else { &[] }
    }

    pub fn items_mut(&mut self) -> &mut [Tree] {
        if let Item::List(items) = &mut self.item { items } else { &mut [] }
    }

    pub fn entries_mut(&mut self) -> &mut [Entry] {
        if let Item::Map(entries) = &mut self.item { entries } else { &mut [] }
    }

    fn children(&self) -> impl Iterator<Item = &Tree> {
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// Its values, with long texts counted as several.
    pub fn size(&self) -> usize {
        1 + self.text().map_or(0, |text| text.len() / 64) + self.children().map(Tree::size).sum::<usize>()
    }

    /// Itself, or the first such value in it.
    pub fn find(&self, is_it: &impl Fn(&Tree) -> bool) -> Option<&Tree> {
        if is_it(self) { Some(self) } else { self.children().find_map(|child| child.find(is_it)) }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Tree> {
        self.entries_mut().iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.value)
    }

    /// `null` counts as absent.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key && !entry.value.is_null())
    }

    pub fn get(&self, key: &str) -> Option<&Tree> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn take(&mut self, key: &str) -> Option<Tree> {
        let Item::Map(entries) = &mut self.item else { return None };
        let found = entries.iter().position(|entry| entry.key == key)?;
        Some(entries.remove(found).value).filter(|value| !value.is_null())
    }

    pub fn at(&self, path: &[Key]) -> Option<&Tree> {
        path.iter().try_fold(self, |tree, key| match key {
            Key::Name(name) => tree.get(name),
            Key::Index(index) => tree.items().get(*index),
        })
    }

    /// The span of the last key on `path` that is written, or `span` if none is.
    pub fn locate(&self, path: &KeyPath, mut span: Span) -> Span {
        let mut tree = self;
        for key in &path.0 {
            let next = match key {
                Key::Name(name) => tree.entry(name).map(|entry| (&entry.value, entry.span)),
                Key::Index(index) => tree.items().get(*index).map(|item| (item, item.span)),
            };
            let Some(next) = next else { break };
            (tree, span) = next;
        }
        span
    }

    /// Gives every part the same span.
    pub fn move_to(&mut self, span: Span) {
        self.span = span;
        self.items_mut().iter_mut().for_each(|item| item.move_to(span));
        for entry in self.entries_mut() {
            entry.span = span;
            entry.value.move_to(span);
        }
    }

    /// Keys that are `null` are left out, so that they take their defaults. A step keeps its one key.
    pub fn to_json(&self) -> Json {
        match &self.item {
            Item::Null => Json::Null,
            Item::Bool(value) => (*value).into(),
            Item::Integer(value) => serde_json::Number::from_i128(*value).map_or((*value as f64).into(), Json::Number),
            Item::Float(value) | Item::Computed(Number { value, .. }) => (*value).into(),
            Item::Text(text) => text.as_str().into(),
            Item::List(items) => items
                .iter()
                .map(|item| match item.entries() {
                    [step] if step.value.is_null() => step.key.as_str().into(),
                    _ => item.to_json(),
                })
                .collect(),
            Item::Map(entries) => entries
                .iter()
                .filter(|entry| !entry.value.is_null())
                .map(|entry| (entry.key.clone(), entry.value.to_json()))
                .collect(),
        }
    }
}
