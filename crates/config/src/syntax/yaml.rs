//! Reading and writing YAML and JSON. No other file knows serde_yaml.

use super::positions::{Outline, outline, too_deep};
use super::text::lookalike;
use super::tree::{Entry, Item, Placed, Span, Tree, wrong};
use crate::array::printable;
use crate::graph::Problem;
use serde_json::Value as Json;
use serde_yaml::Value as Yaml;

/// `None` if it does not parse.
pub fn to_json(text: &str) -> Option<Json> {
    parse(text, false, Span::default()).ok().map(|tree| tree.to_json())
}

pub fn is_json(file_name: &str) -> bool {
    file_name.to_lowercase().ends_with(".json")
}

pub fn parse(text: &str, is_json: bool, file: Span) -> Placed<Tree> {
    let tree = if is_json { parse_json(text, file) } else { parse_yaml(text, file) };
    tree.or_else(|(span, problem)| name_the_cause(span, problem, text, is_json))
}

/// Parsers count from 1.
fn span_at(line: usize, column: usize, file: Span) -> Span {
    Span { line: line.saturating_sub(1), column: column.saturating_sub(1), width: 1, ..file }
}

/// The parsers give their messages only with the place.
fn without_place(error: impl ToString) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().to_string()
}

fn parse_json(text: &str, file: Span) -> Placed<Tree> {
    let json: Json = serde_json::from_str(text).or_else(|error| {
        let fix = "JSON has double quotes, no comments and no trailing commas; or name the file `.yaml`";
        wrong(span_at(error.line(), error.column(), file), without_place(error), fix)
    })?;
    // YAML parsers refuse some of JSON's escapes and tabs. Stand-ins of the same width keep the columns.
    let places = outline(&text.replace("\\\\", "__").replace("\\u", "_u").replace('\t', " "), file)?;
    attach(serde_yaml::to_value(json).unwrap_or_default(), &places)
}

fn parse_yaml(text: &str, file: Span) -> Placed<Tree> {
    let places = outline(text, file)?;
    let yaml = serde_yaml::from_str(text).or_else(|error| {
        let span = error.location().map_or(file, |place| span_at(place.line(), place.column(), file));
        wrong(span, without_place(error), "")
    })?;
    attach(yaml, &places)
}

/// Parsers report where they gave up, which is seldom what went wrong.
fn name_the_cause(span: Span, problem: Problem, text: &str, is_json: bool) -> Placed<Tree> {
    // The parsers have limits of their own, and no typed error for them.
    if problem.message.contains("recursion limit") {
        return too_deep(span);
    }
    if !is_json && !problem.fix.is_empty() {
        return Err((span, problem));
    }
    for (line, content) in text.lines().enumerate().skip(span.line.saturating_sub(1)).take(2) {
        let at = |column| Span { line, column, width: 1, ..span };
        let code = content.split('#').next().unwrap_or_default();
        let suspect = code.chars().enumerate().find_map(|(i, character)| Some((i, lookalike(character)?)));
        if let Some((column, (what, fix))) = suspect {
            return wrong(at(column), format!("this is {what}"), fix);
        }
        let mut indent = code.chars().take_while(|character| character.is_whitespace());
        if let Some(column) = indent.position(|character| character == '\t' && !is_json) {
            return wrong(at(column), "YAML cannot be indented with tabs", "use spaces");
        }
    }
    let fix = if is_json { &problem.fix } else { "check the indentation, brackets and quotes here and just above" };
    wrong(span, problem.message, fix)
}

fn item_of(number: &serde_yaml::Number) -> Item {
    let integer = number.as_i64().map(i128::from).or(number.as_u64().map(i128::from));
    integer.map_or(Item::Float(number.as_f64().unwrap_or(f64::NAN)), Item::Integer)
}

fn attach(value: Yaml, outline: &Outline) -> Placed<Tree> {
    let mut span = outline.span;
    let child = |i: usize| outline.children.get(i).map_or(outline, |child| child);
    let item = match value {
        Yaml::Null => Item::Null,
        Yaml::Bool(value) => Item::Bool(value),
        Yaml::Number(number) => item_of(&number),
        Yaml::String(text) => Item::Text(text),
        Yaml::Sequence(items) => {
            Item::List(items.into_iter().enumerate().map(|(i, item)| attach(item, child(i))).collect::<Result<_, _>>()?)
        }
        Yaml::Mapping(mapping) => {
            let entry = |(i, (key, value)): (usize, (Yaml, Yaml))| {
                let span = child(2 * i).span;
                let key = match key {
                    Yaml::String(key) => key,
                    Yaml::Number(key) => key.to_string(),
                    Yaml::Bool(key) => key.to_string(),
                    _ => return wrong(span, "a key must be a name", "put it in quotes"),
                };
                Ok(Entry { key, span, value: attach(value, child(2 * i + 1))? })
            };
            span = child(0).span;
            Item::Map(merge_keys(mapping.into_iter().enumerate().map(entry).collect::<Result<_, _>>()?)?)
        }
        Yaml::Tagged(tagged) => {
            return wrong(span, format!("the tag `{}` has no meaning here", tagged.tag), "remove it");
        }
    };
    Ok(Tree { item, span })
}

/// Applies `<<`. Inner mappings are done first, so chains of anchors work.
fn merge_keys(mut entries: Vec<Entry>) -> Placed<Vec<Entry>> {
    let Some(found) = entries.iter().position(|entry| entry.key == "<<") else { return Ok(entries) };
    let Entry { span, value, .. } = entries.remove(found);
    for base in if let Item::List(bases) = value.item { bases } else { vec![value] } {
        let Item::Map(inherited) = base.item else {
            return wrong(span, "`<<` merges mappings only", "give it an alias of one");
        };
        let own: std::collections::HashSet<String> = entries.iter().map(|entry| entry.key.clone()).collect();
        entries.extend(inherited.into_iter().filter(|entry| !own.contains(&entry.key)));
    }
    Ok(entries)
}

/// A config that was built in code, and a text for messages to quote: each key's path on a line.
pub fn tree_of(config: &impl serde::Serialize, start: Span) -> (Tree, String) {
    // JSON's values would turn NaN into `null`, the default.
    let value = serde_yaml::to_value(config).unwrap_or_default();
    let mut paths = Vec::new();
    let tree = grow(&value, "config".to_string(), start, &mut paths);
    (tree, paths.join("\n"))
}

/// Moves a config that a program wrote as text to such lines, so that no message quotes that text.
pub fn move_to_paths(tree: &mut Tree, path: String, start: Span, paths: &mut Vec<String>) {
    tree.span = Span { line: paths.len(), width: path.chars().count(), ..start };
    paths.push(path.clone());
    for (place, item) in tree.items_mut().iter_mut().enumerate() {
        move_to_paths(item, format!("{path}.{place}"), start, paths);
    }
    for Entry { key, span, value } in tree.entries_mut() {
        move_to_paths(value, format!("{path}.{}", printable(key)), start, paths);
        *span = value.span;
    }
}

fn grow(value: &Yaml, path: String, start: Span, paths: &mut Vec<String>) -> Tree {
    let span = Span { line: paths.len(), width: path.chars().count(), ..start };
    paths.push(path.clone());
    let mut child = |key: &str, value| grow(value, format!("{path}.{key}"), start, paths);
    let item = match value {
        Yaml::Null => Item::Null,
        Yaml::Bool(value) => Item::Bool(*value),
        Yaml::Number(number) => item_of(number),
        Yaml::String(text) => Item::Text(text.clone()),
        Yaml::Sequence(items) => Item::List((0..).zip(items).map(|(i, item)| child(&i.to_string(), item)).collect()),
        Yaml::Mapping(entries) => {
            let entry = |(key, value): (&Yaml, _)| {
                let key = key.as_str().map_or_else(|| serde_json::json!(key).to_string(), str::to_string);
                let value = child(&key, value);
                Entry { key, span: value.span, value }
            };
            Item::Map(entries.iter().map(entry).collect())
        }
        Yaml::Tagged(tagged) => return child(&tagged.tag.to_string(), &tagged.value),
    };
    Tree { item, span }
}

/// Block style, with lists of scalars on one line. Keys that are `null` are left out.
pub fn write(value: &Json) -> String {
    block(value).join("\n") + "\n"
}

/// A value on one line.
pub fn inline(value: &Json) -> String {
    match value {
        Json::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Json::Object(entries) => {
            let given = entries.iter().filter(|(_, value)| !value.is_null());
            format!(
                "{{{}}}",
                given.map(|(key, value)| format!("{}: {}", name(key), inline(value))).collect::<Vec<_>>().join(", ")
            )
        }
        Json::String(text) => name(text),
        scalar => scalar.to_string(),
    }
}

fn name(text: &str) -> String {
    let is_simple = text.chars().all(|character| character.is_ascii_alphanumeric() || " _-./%".contains(character));
    // Readers of YAML 1.1, such as PyYAML, take these for true and false.
    let is_truth = ["yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_plain =
        is_simple && !is_truth && serde_yaml::to_string(text).is_ok_and(|written| written.trim_end() == text);
    if is_plain { text.to_string() } else { printable(&Json::from(text).to_string()) }
}

fn is_nested(value: &Json) -> bool {
    match value {
        Json::Object(entries) => entries.values().any(|value| !value.is_null()),
        Json::Array(items) => items.iter().any(Json::is_object),
        _ => false,
    }
}

fn block(value: &Json) -> Vec<String> {
    let mut lines = Vec::new();
    match value {
        Json::Object(entries) if is_nested(value) => {
            for (key, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
                if is_nested(value) {
                    lines.push(format!("{}:", name(key)));
                    lines.extend(block(value).iter().map(|line| format!("  {line}")));
                } else {
                    lines.push(format!("{}: {}", name(key), inline(value)));
                }
            }
        }
        Json::Array(items) if is_nested(value) => {
            let marked = |(i, line): (usize, String)| format!("{} {line}", if i == 0 { '-' } else { ' ' });
            lines.extend(items.iter().flat_map(|item| block(item).into_iter().enumerate().map(marked)));
        }
        _ => lines.push(inline(value)),
    }
    lines
}
