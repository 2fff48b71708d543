//! What a schema expects of a value, and the words for both in a message.

use super::{list, types_of};
use crate::graph::listed;
use crate::syntax::tree::{Item, Tree};
use crate::syntax::yaml::inline;
use serde_json::Value as Json;

pub fn has_type(item: &Item, kind: &str) -> bool {
    matches!(
        (item, kind),
        (Item::Null, "null")
            | (Item::Bool(_), "boolean")
            | (Item::Integer(_), "integer" | "number")
            | (Item::Float(_), "number")
            | (Item::Text(_), "string")
            | (Item::List(_), "array")
            | (Item::Map(_), "object")
    )
}

/// The values that a scalar of this type may have, if they are listed.
pub fn choices<'s>(schema: &'s Json, item: &Item) -> Option<&'s [Json]> {
    let applies = |case: &&Json| case["if"]["type"].as_str().is_some_and(|kind| has_type(item, kind));
    let conditional = list(&schema["allOf"]).iter().filter(applies).find_map(|case| case["then"].get("enum"));
    schema.get("enum").or(conditional).map(list)
}

pub fn is_free_text(schema: &Json) -> bool {
    types_of(schema).contains(&"string")
        && choices(schema, &Item::Text(String::new())).is_none()
        && schema.get("pattern").is_none()
}

pub fn describe(tree: &Tree) -> String {
    match &tree.item {
        Item::List(_) => "a list".into(),
        Item::Map(_) => "a mapping".into(),
        Item::Text(text) => format!("the text `{}`", text.chars().take(40).collect::<String>()),
        Item::Null => "nothing".into(),
        _ => format!("`{}`", tree.to_json()),
    }
}

pub fn expectation(schema: &Json) -> String {
    let form = |kind: &&str| {
        let listed_for = |item| {
            choices(schema, &item).map(|values| listed(values.iter().filter(|value| !value.is_null()).map(inline)))
        };
        Some(match *kind {
            "boolean" => listed_for(Item::Bool(false)).unwrap_or("`true` or `false`".into()),
            "integer" => "a whole number".into(),
            "number" => "a number".into(),
            "string" if schema["pattern"].as_str().is_some_and(|pattern| pattern.contains('%')) => {
                "a percentage such as `70%`".into()
            }
            "string" if schema["pattern"].is_string() => "a size such as `4 GiB`".into(),
            "string" => listed_for(Item::Text(String::new())).unwrap_or("a name".into()),
            "array" if schema["maxItems"].is_u64() && schema["minItems"] == schema["maxItems"] => {
                format!("a list of {}", schema["maxItems"])
            }
            "array" => "a list".into(),
            "object" if schema["required"].is_array() => {
                format!("a mapping with {}", listed(list(&schema["required"]).iter().map(inline)))
            }
            "object" => "a mapping".into(),
            _ => return None,
        })
    };
    types_of(schema).iter().filter_map(form).collect::<Vec<_>>().join(", or ")
}
