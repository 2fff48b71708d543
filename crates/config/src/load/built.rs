//! A config that was built in code, as a tree. Messages quote a key's path in place of a file's line.

use crate::diagnostic::Report;
use crate::model::Config;
use crate::syntax::tree::{Entry, Item, Span, Tree};
use serde_yaml::Value;

/// Not JSON's values, which would turn NaN into `null`, the default.
fn grow(value: &Value, path: String, start: Span, paths: &mut Vec<String>) -> Tree {
    let span = Span { line: paths.len(), width: path.chars().count(), ..start };
    paths.push(path.clone());
    let mut child = |key: &str, value| grow(value, format!("{path}.{key}"), start, paths);
    let item = match value {
        Value::Null => Item::Null,
        Value::Bool(value) => Item::Bool(*value),
        Value::Number(number) => match number.as_i64().map(i128::from).or(number.as_u64().map(i128::from)) {
            Some(whole) => Item::Integer(whole),
            None => Item::Float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => Item::Text(text.clone()),
        Value::Sequence(items) => Item::List((0..).zip(items).map(|(i, item)| child(&i.to_string(), item)).collect()),
        Value::Mapping(entries) => {
            let entry = |(key, value): (&Value, _)| {
                let key = key.as_str().map_or_else(|| serde_json::json!(key).to_string(), str::to_string);
                let value = child(&key, value);
                Entry { key, span: value.span, value }
            };
            Item::Map(entries.iter().map(entry).collect())
        }
        Value::Tagged(tagged) => return child(&tagged.tag.to_string(), &tagged.value),
    };
    Tree { item, span }
}

pub fn tree_of(config: &Config, report: &mut Report) -> Tree {
    let value = serde_yaml::to_value(config).unwrap_or_default();
    let mut paths = Vec::new();
    let tree = grow(&value, "config".to_string(), report.next_start(), &mut paths);
    report.add_text("<config>", &paths.join("\n"));
    tree
}
