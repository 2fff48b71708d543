//! Reading and writing YAML and JSON. No other file knows serde_yaml.

use super::positions::{Outline, SyntaxError, outline, syntax_error, too_deep};
use super::text::lookalike;
use super::tree::{Entry, Item, Span, Tree};
use crate::array::printable;
use serde_json::Value as Json;
use serde_yaml::Value as Yaml;

pub fn parse(text: &str, is_json: bool, file: Span) -> Result<Tree, SyntaxError> {
    let at = |line: usize, column: usize| Span {
        line: line.saturating_sub(1),
        column: column.saturating_sub(1),
        width: 1,
        ..file
    };
    let without_place = |message: String| message.split(" at line ").next().unwrap_or_default().to_string();
    let parsed = || {
        if is_json {
            let json: Json = serde_json::from_str(text).map_err(|error| {
                let fix = "JSON has double quotes, no comments and no trailing commas; or name the file `.yaml`";
                syntax_error(at(error.line(), error.column()), without_place(error.to_string()), fix)
            })?;
            // YAML parsers refuse some of JSON's escapes and tabs. Stand-ins of the same width keep the columns.
            let places = outline(&text.replace("\\\\", "__").replace("\\u", "_u").replace('\t', " "), file)?;
            return attach(serde_yaml::to_value(json).unwrap_or_default(), &places);
        }
        let places = outline(text, file)?;
        let yaml = serde_yaml::from_str(text).map_err(|error| {
            syntax_error(
                error.location().map_or(file, |place| at(place.line(), place.column())),
                without_place(error.to_string()),
                "",
            )
        })?;
        attach(yaml, &places)
    };
    parsed().map_err(|error| name_the_cause(error, text, is_json))
}

/// Parsers report where they gave up, which is seldom what went wrong.
fn name_the_cause(error: SyntaxError, text: &str, is_json: bool) -> SyntaxError {
    // The parsers have limits of their own, and no typed error for them.
    if error.message.contains("recursion limit") {
        return too_deep(error.span);
    }
    if !is_json && !error.fix.is_empty() {
        return error;
    }
    let nearby = text.lines().enumerate().skip(error.span.line.saturating_sub(1)).take(2);
    for (line, content) in nearby {
        let at = |column| Span { line, column, width: 1, ..error.span };
        let code = content.split('#').next().unwrap_or_default();
        if let Some((column, (what, fix))) =
            code.chars().enumerate().find_map(|(i, character)| Some((i, lookalike(character)?)))
        {
            return syntax_error(at(column), format!("this is {what}"), fix);
        }
        if let Some(column) = code
            .chars()
            .take_while(|character| character.is_whitespace())
            .position(|character| character == '\t' && !is_json)
        {
            return syntax_error(at(column), "YAML cannot be indented with tabs", "use spaces");
        }
    }
    let fix = if is_json { &error.fix } else { "check the indentation, brackets and quotes here and just above" };
    syntax_error(error.span, error.message, fix)
}

fn attach(value: Yaml, outline: &Outline) -> Result<Tree, SyntaxError> {
    let mut span = outline.span;
    let child = |i: usize| outline.children.get(i).map_or(outline, |child| child);
    let item = match value {
        Yaml::Null => Item::Null,
        Yaml::Bool(value) => Item::Bool(value),
        Yaml::Number(number) => {
            let integer = number.as_i64().map(i128::from).or(number.as_u64().map(i128::from));
            integer.map_or(Item::Float(number.as_f64().unwrap_or(f64::NAN)), Item::Integer)
        }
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
                    _ => return Err(syntax_error(span, "a key must be a name", "put it in quotes")),
                };
                Ok(Entry { key, span, value: attach(value, child(2 * i + 1))? })
            };
            span = child(0).span;
            Item::Map(merge_keys(mapping.into_iter().enumerate().map(entry).collect::<Result<_, _>>()?)?)
        }
        Yaml::Tagged(tagged) => {
            return Err(syntax_error(span, format!("the tag `{}` has no meaning here", tagged.tag), "remove it"));
        }
    };
    Ok(Tree { item, span })
}

/// Applies `<<`. Inner mappings are done first, so chains of anchors work.
fn merge_keys(mut entries: Vec<Entry>) -> Result<Vec<Entry>, SyntaxError> {
    let Some(found) = entries.iter().position(|entry| entry.key == "<<") else { return Ok(entries) };
    let Entry { span, value, .. } = entries.remove(found);
    for base in if let Item::List(bases) = value.item { bases } else { vec![value] } {
        let Item::Map(inherited) = base.item else {
            return Err(syntax_error(span, "`<<` merges mappings only", "give it an alias of one"));
        };
        let own: std::collections::HashSet<String> = entries.iter().map(|entry| entry.key.clone()).collect();
        entries.extend(inherited.into_iter().filter(|entry| !own.contains(&entry.key)));
    }
    Ok(entries)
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
    let is_plain = is_simple && serde_yaml::to_string(text).is_ok_and(|written| written.trim_end() == text);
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
