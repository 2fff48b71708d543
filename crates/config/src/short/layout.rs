//! Lays a config out as the recipes are: a line for each step, field and key of a section.

use crate::schema::list;
use crate::syntax::yaml::inline;
use serde_json::Value as Json;

/// A mapping that is wider than this gets a line for each key.
const WIDTH: usize = 110;

pub fn write(config: &Json) -> String {
    let sections = entries(config).flat_map(|(key, value)| match value {
        Json::Object(inner) if !inner.is_empty() => under(key, block(value, WIDTH - 2)),
        Json::Array(steps) if key == "steps" && !steps.is_empty() => under(key, block(value, WIDTH - 2)),
        _ => entry_lines(key, value, WIDTH),
    });
    sections.map(|line| line + "\n").collect()
}

/// A key that is `null` is one that is not given.
pub fn entries(value: &Json) -> impl Iterator<Item = (&String, &Json)> {
    value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
}

fn has_mapping(value: &Json) -> bool {
    entries(value).next().is_some() || list(value).iter().any(has_mapping)
}

fn stays_on_one_line(line: &str, value: &Json, width: usize) -> bool {
    line.chars().count() <= width || !has_mapping(value)
}

fn under(key: &str, lines: Vec<String>) -> Vec<String> {
    let title = format!("{}:", inline(&key.into()));
    [title].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

fn entry_lines(key: &str, value: &Json, width: usize) -> Vec<String> {
    let line = format!("{}: {}", inline(&key.into()), inline(value));
    if stays_on_one_line(&line, value, width) { vec![line] } else { under(key, block(value, width.saturating_sub(2))) }
}

fn item_lines(item: &Json, width: usize) -> Vec<String> {
    let width = width.saturating_sub(2);
    let line = inline(item);
    // A step needs no braces around its one key.
    let is_step = entries(item).count() == 1;
    let lines = if !is_step && stays_on_one_line(&line, item, width) { vec![line] } else { block(item, width) };
    lines.iter().enumerate().map(|(i, line)| format!("{} {line}", if i == 0 { '-' } else { ' ' })).collect()
}

/// A line, or more, for each key or item.
fn block(value: &Json, width: usize) -> Vec<String> {
    let keys = entries(value).flat_map(|(key, value)| entry_lines(key, value, width));
    keys.chain(list(value).iter().flat_map(|item| item_lines(item, width))).collect()
}
