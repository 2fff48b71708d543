//! A YAML text as it is written, for editors: where each value starts and ends, with no alias expanded.

use super::tree::Span;
use crate::graph::problem::Key;
use crate::graph::{KeyPath, limits};
use crate::schema::spelling::is_same_name;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use std::ops::Range;

/// A place between two characters. Both numbers count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub line: usize,
    /// In characters.
    pub column: usize,
}

impl Point {
    pub fn right(self, characters: usize) -> Point {
        Point { column: self.column + characters, ..self }
    }

    fn of(marker: &Marker) -> Point {
        Point { line: marker.line().saturating_sub(1), column: marker.col() }
    }
}

impl Span {
    pub fn range(self) -> Range<Point> {
        let start = Point { line: self.line, column: self.column };
        start..start.right(self.width)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    /// Nothing is written, as after `key:`.
    #[default]
    Empty,
    Scalar(String),
    Alias,
    List,
    Mapping,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub shape: Shape,
    /// With its quotes or brackets, and without its anchor.
    pub range: Range<Point>,
    /// It is a list or a mapping in brackets, or inside one.
    pub is_flow: bool,
    /// It has quotes or brackets of its own.
    pub is_delimited: bool,
    /// A mapping's are its keys and values, in turn.
    pub children: Vec<Node>,
}

/// A key or a value, with the way to it.
pub struct Found<'a> {
    pub node: &'a Node,
    /// A key's path includes that key.
    pub path: KeyPath,
    pub is_key: bool,
    /// The lists and mappings around it, from the top.
    pub ancestors: Vec<&'a Node>,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        if let Shape::Scalar(text) = &self.shape { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if self.shape == Shape::List { &self.children } else { &[] }
    }

    /// A mapping's keys, each with its value.
    pub fn entries(&self) -> impl Iterator<Item = (&Node, &Node)> {
        let children = if self.shape == Shape::Mapping { &self.children[..] } else { &[] };
        children.chunks_exact(2).map(|pair| (&pair[0], &pair[1]))
    }

    /// The key may have any spelling that the loader takes.
    pub fn entry(&self, name: &str) -> Option<(&Node, &Node)> {
        let exact = self.entries().find(|(key, _)| key.text() == Some(name));
        exact.or_else(|| self.entries().find(|(key, _)| key.text().is_some_and(|key| is_same_name(key, name))))
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|(_, value)| value)
    }

    pub fn at(&self, path: &[Key]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| match key {
            Key::Name(name) => node.get(name),
            Key::Index(index) => node.items().get(*index),
        })
    }

    /// Itself if it is a scalar, and otherwise those in it.
    pub fn scalars(&self) -> Vec<&Node> {
        if self.text().is_some() { vec![self] } else { self.children.iter().flat_map(Node::scalars).collect() }
    }

    /// The scalar that this point lies in, or touches.
    pub fn scalar_at(&self, point: Point) -> Option<Found<'_>> {
        let mut found = Found { node: self, path: KeyPath::default(), is_key: false, ancestors: Vec::new() };
        while found.node.text().is_none() {
            let parent = found.node;
            let touches =
                |node: &Node| node.shape != Shape::Empty && (node.range.start..=node.range.end).contains(&point);
            let place = parent.children.iter().position(touches)?;
            found.is_key = parent.shape == Shape::Mapping && place % 2 == 0;
            found.path.0.push(match parent.shape {
                Shape::Mapping => Key::Name(parent.children[place - place % 2].text()?.to_string()),
                _ => Key::Index(place),
            });
            found.ancestors.push(parent);
            found.node = &parent.children[place];
        }
        Some(found)
    }
}

/// The parser's own end takes in the spaces and the comment that follow.
fn closing_quote(lines: &[&str], start: Point) -> Option<Point> {
    let mut characters = lines.get(start.line)?.chars().enumerate().skip(start.column).peekable();
    let (_, quote) = characters.next()?;
    while let Some((column, character)) = characters.next() {
        let is_doubled = character == '\'' && characters.peek().is_some_and(|(_, next)| *next == '\'');
        let escapes_next = if quote == '"' { character == '\\' } else { is_doubled };
        if escapes_next {
            characters.next();
        } else if character == quote {
            return Some(Point { column: column + 1, ..start });
        }
    }
    None
}

/// The first document of a text. The error is where the parser gave up.
pub fn parse(text: &str) -> Result<Node, Point> {
    let lines: Vec<&str> = text.lines().collect();
    let mut open = Vec::<Node>::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| Point::of(error.marker()))?;
        let start = Point::of(&span.start);
        let is_flow = open.last().is_some_and(|parent| parent.is_flow);
        let mut node = Node { range: start..Point::of(&span.end), is_flow, ..Node::default() };
        match event {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > limits::CONFIG_DEPTH => {
                return Err(start);
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                let is_list = matches!(event, Event::SequenceStart(..));
                let first = lines.get(start.line).and_then(|line| line.chars().nth(start.column));
                node.shape = if is_list { Shape::List } else { Shape::Mapping };
                node.is_delimited = first == Some(if is_list { '[' } else { '{' }) && !node.range.is_empty();
                node.is_flow |= node.is_delimited;
                open.push(node);
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                node = open.pop().ok_or(start)?;
                let last_end = node.children.last().map_or(node.range.start, |last| last.range.end);
                node.range.end = if node.is_delimited { start.right(1) } else { last_end };
            }
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() => {
                // The parser puts it at whatever comes next, which may be lines away.
                let before =
                    open.last().map(|parent| parent.children.last().map_or(parent.range.start, |last| last.range.end));
                node.range = before.unwrap_or(start)..before.unwrap_or(start);
            }
            Event::Scalar(text, style, ..) => {
                node.shape = Shape::Scalar(text.into_owned());
                node.is_delimited = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
                if node.is_delimited {
                    node.range.end = closing_quote(&lines, start).unwrap_or(node.range.end);
                }
            }
            Event::Alias(_) => node.shape = Shape::Alias,
            _ => continue,
        }
        let Some(parent) = open.last_mut() else { return Ok(node) };
        // A list at its key's indentation is announced only after its first dash.
        parent.range.start = parent.range.start.min(node.range.start);
        parent.children.push(node);
    }
    Ok(Node::default())
}
