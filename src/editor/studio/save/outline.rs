//! A YAML or JSON text as it is written: the bytes of each value, with no alias or merge followed.

use crate::config::spelling::is_same_name;
use crate::editor::studio::edits::PathKey;
use saphyr_parser::{Event, Parser, ScalarStyle, Span};
use std::collections::HashSet;
use std::ops::Range;

pub enum Shape {
    Scalar(String),
    Alias,
    List(Vec<Node>),
    Mapping(Vec<Entry>),
}

pub struct Entry {
    pub key: Node,
    pub value: Node,
}

pub struct Node {
    pub shape: Shape,
    /// A value that is left out has an empty one, just after its key's colon.
    pub range: Range<usize>,
    /// An alias repeats it, so a change here would show there too.
    pub is_repeated: bool,
    /// It lies within brackets or braces.
    pub is_in_flow: bool,
}

impl Node {
    /// Empty, unless it is a scalar.
    pub fn text(&self) -> &str {
        if let Shape::Scalar(text) = &self.shape { text } else { "" }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Scalar(text) if ["", "~", "null"].contains(&text.to_lowercase().as_str()))
    }

    pub fn entries(&self) -> &[Entry] {
        if let Shape::Mapping(entries) = &self.shape { entries } else { &[] }
    }

    /// The key may have any spelling that the loader takes.
    pub fn get(&self, name: &str) -> Option<&Node> {
        let find = |fits: fn(&str, &str) -> bool| self.entries().iter().find(|entry| fits(entry.key.text(), name));
        find(|written, name| written == name).or_else(|| find(is_same_name)).map(|entry| &entry.value)
    }

    pub fn child(&self, key: &PathKey) -> Option<&Node> {
        match (key, &self.shape) {
            (PathKey::Index(index), Shape::List(items)) => items.get(*index),
            (PathKey::Index(_), _) => None,
            (PathKey::Name(name), _) => self.get(name),
        }
    }

    pub fn follow(&self, path: &[PathKey]) -> Option<&Node> {
        path.iter().try_fold(self, Node::child)
    }
}

struct Reader<'t> {
    text: &'t str,
    /// The byte at which each character begins, as the parser counts characters.
    offsets: Vec<usize>,
    events: std::vec::IntoIter<(Event<'t>, Span)>,
    /// The anchors that have an alias.
    repeated: HashSet<usize>,
}

/// The length of the quoted scalar that `text` begins with. The parser's own takes in a comment after it.
fn quoted_len(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = *bytes.first()?;
    let mut at = 1;
    loop {
        match (*bytes.get(at)?, quote) {
            (b'\\', b'"') => at += 2,
            (b'\'', b'\'') if bytes.get(at + 1) == Some(&quote) => at += 2,
            (byte, _) if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

impl Reader<'_> {
    fn range(&self, span: Span) -> Range<usize> {
        let offset = |index: usize| self.offsets.get(index).copied().unwrap_or(self.text.len());
        offset(span.start.index())..offset(span.end.index())
    }

    fn scalar_range(&self, written: Range<usize>, text: &str, style: ScalarStyle) -> Option<Range<usize>> {
        let len = match style {
            ScalarStyle::Plain if text.is_empty() => 0,
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => quoted_len(&self.text[written.start..])?,
            _ => self.text.get(written.clone())?.trim_end().len(),
        };
        Some(written.start..written.start + len)
    }

    /// The nodes up to the end of a collection, and the byte after its closing bracket if it has one.
    fn children(&mut self, is_in_flow: bool) -> Option<(Vec<Node>, usize)> {
        let mut children = Vec::new();
        loop {
            match self.events.next()? {
                (Event::SequenceEnd | Event::MappingEnd, span) => return Some((children, self.range(span).start + 1)),
                (event, span) => children.push(self.node(event, span, is_in_flow)?),
            }
        }
    }

    fn entries(&self, children: Vec<Node>) -> Option<Vec<Entry>> {
        let mut children = children.into_iter();
        let mut entries = Vec::new();
        while let Some(key) = children.next() {
            let mut value = children.next()?;
            if value.range.is_empty() {
                let after_colon = key.range.end + self.text[key.range.end..].find(':')? + 1;
                value.range = after_colon..after_colon;
            }
            entries.push(Entry { key, value });
        }
        Some(entries)
    }

    fn node(&mut self, event: Event, span: Span, is_in_flow: bool) -> Option<Node> {
        let written = self.range(span);
        let (shape, range, anchor) = match event {
            Event::Alias(_) => (Shape::Alias, written, 0),
            Event::Scalar(text, style, anchor, _) => {
                let range = self.scalar_range(written, &text, style)?;
                (Shape::Scalar(text.into_owned()), range, anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let has_brackets = !written.is_empty() && self.text[written.start..].starts_with('[');
                let (items, closed) = self.children(is_in_flow || has_brackets)?;
                let end = if has_brackets { closed } else { items.last()?.range.end };
                (Shape::List(items), written.start..end, anchor)
            }
            Event::MappingStart(anchor, _) => {
                let has_braces = !written.is_empty() && self.text[written.start..].starts_with('{');
                let (children, closed) = self.children(is_in_flow || has_braces)?;
                let entries = self.entries(children)?;
                let range = match has_braces {
                    true => written.start..closed,
                    false => entries.first()?.key.range.start..entries.last()?.value.range.end,
                };
                (Shape::Mapping(entries), range, anchor)
            }
            _ => return None,
        };
        Some(Node { shape, range, is_repeated: self.repeated.contains(&anchor), is_in_flow })
    }
}

/// `None` if it does not parse. The loader has taken the text, so it is within the limits.
pub fn parse(text: &str) -> Option<Node> {
    // The parser refuses some of JSON's tabs and escapes. Stand-ins of the same width keep the places.
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let plain =
        if is_json { text.replace('\t', " ").replace("\\ud", "_ud").replace("\\uD", "_uD") } else { text.into() };
    let events: Vec<_> = Parser::new_from_str(&plain).collect::<Result<_, _>>().ok()?;
    let alias = |(event, _): &(Event, Span)| if let Event::Alias(anchor) = event { Some(*anchor) } else { None };
    let repeated = events.iter().filter_map(alias).collect();
    let offsets = text.char_indices().map(|(offset, _)| offset).collect();
    let mut reader = Reader { text, offsets, events: events.into_iter(), repeated };
    let is_preamble = |event: &Event| matches!(event, Event::StreamStart | Event::DocumentStart(_));
    let (event, span) = reader.events.find(|(event, _)| !is_preamble(event))?;
    reader.node(event, span, false)
}
