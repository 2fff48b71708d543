//! The outline of a YAML text: where each value is, which serde_yaml does not tell.
//!
//! It is read first, so that limits hold before any alias is expanded.

use super::text::lookalike;
use super::tree::{Placed, Span, wrong};
use crate::graph::{Problem, limits};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// A mapping's children are its keys and values, in turn.
#[derive(Default)]
pub struct Outline {
    pub span: Span,
    pub children: Vec<Rc<Outline>>,
    values: usize,
    depth: usize,
}

struct Open {
    outline: Outline,
    anchor: usize,
    /// `None` for a list.
    keys: Option<HashSet<String>>,
}

fn check_characters(text: &str, span: Span) -> Placed {
    let suspect = |(i, character): (usize, char)| {
        let is_apostrophe = character == '’' && i > 0;
        lookalike(character).filter(|_| !is_apostrophe).map(|found| (i, found))
    };
    match text.chars().enumerate().find_map(suspect) {
        Some((i, (what, fix))) => {
            wrong(Span { column: span.column + i, width: 1, ..span }, format!("this is {what}"), fix)
        }
        None => Ok(()),
    }
}

pub fn outline(text: &str, file: Span) -> Placed<Rc<Outline>> {
    let span_from =
        |start: &Marker, width| Span { line: start.line().saturating_sub(1), column: start.col(), width, ..file };
    let mut open = Vec::<Open>::new();
    let mut anchors = HashMap::<usize, Rc<Outline>>::new();
    let mut root = None;
    let mut values = 0;
    for event in Parser::new_from_str(text) {
        let (event, at) = event.map_err(|error| (span_from(error.marker(), 1), Problem::new(error.info(), "")))?;
        let width = if at.end.line() == at.start.line() { at.end.col().saturating_sub(at.start.col()) } else { 1 };
        let span = span_from(&at.start, width);
        let (finished, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let keys = matches!(event, Event::MappingStart(..)).then(HashSet::new);
                open.push(Open { outline: Outline { span, values: 1, ..Outline::default() }, anchor, keys });
                if open.len() > limits::CONFIG_DEPTH {
                    return too_deep(span);
                }
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { outline, anchor, .. }) = open.pop() else { continue };
                values += 1;
                (Rc::new(outline), anchor)
            }
            Event::Scalar(text, style, anchor, _) => {
                if style == ScalarStyle::Plain {
                    check_characters(&text, span)?;
                }
                if let Some(Open { outline, keys: Some(keys), .. }) = open.last_mut()
                    && outline.children.len() % 2 == 0
                    && !keys.insert(text.to_string())
                {
                    return wrong(span, format!("duplicate key `{text}`"), "keep one of the two");
                }
                // Long texts count for more, as aliases copy them.
                let weight = 1 + text.len() / 64;
                values += weight;
                (Rc::new(Outline { span, values: weight, ..Outline::default() }), anchor)
            }
            Event::Alias(anchor) => {
                let Some(target) = anchors.get(&anchor) else {
                    return wrong(span, "this alias is inside its own anchor", "remove it");
                };
                values += target.values;
                (target.clone(), 0)
            }
            _ => continue,
        };
        if values > limits::CONFIG_VALUES {
            let message = format!("with aliases expanded, this is past the limit of {} values", limits::CONFIG_VALUES);
            return wrong(span, message, "use fewer values and aliases");
        }
        if open.len() + finished.depth > limits::CONFIG_DEPTH {
            return too_deep(span);
        }
        anchors.insert(anchor, finished.clone());
        match open.last_mut() {
            Some(Open { outline, .. }) => {
                outline.values += finished.values;
                outline.depth = outline.depth.max(finished.depth + 1);
                outline.children.push(finished);
            }
            None if root.is_some() => {
                return wrong(finished.span, "a second YAML document starts here", "remove the `---` before it");
            }
            None => root = Some(finished),
        }
    }
    Ok(root.unwrap_or_else(|| Rc::new(Outline { span: file, ..Outline::default() })))
}

pub fn too_deep<T>(span: Span) -> Placed<T> {
    wrong(span, format!("this is nested deeper than the limit of {} levels", limits::CONFIG_DEPTH), "flatten it")
}
