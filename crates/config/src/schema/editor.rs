//! The schema that editors get: it allows for layers and variables, and has hover text.

use super::{WHOLE, allow_null, children, list, push, remove, short_form};
use crate::syntax::yaml::inline;
use crate::variables::SECTIONS;
use serde_json::{Map, Value as Json, json};
use std::collections::HashMap;

fn given(key: &str) -> Json {
    json!({"required": [key], "properties": {key: {"not": {"type": "null"}}}})
}

/// Takes the `required` keys out of mappings that layers merge, and returns a schema that asks for them.
fn loosen(schema: &mut Json) -> Option<Json> {
    let mut demands = json!({});
    for (key, property) in children(schema, "properties") {
        if let Some(inner) = loosen(property) {
            demands["properties"][key] = inner;
        }
    }
    if let Some(inner) = schema.get_mut("additionalProperties").and_then(loosen) {
        demands["additionalProperties"] = inner;
    }
    for key in list(&remove(schema, "required").unwrap_or_default()).iter().filter_map(Json::as_str) {
        allow_null(&mut schema["properties"][key]);
        push(&mut demands, "allOf", given(key));
    }
    (demands != json!({})).then_some(demands)
}

fn add_hover_text(schema: &mut Json) {
    match schema {
        Json::Array(items) => items.iter_mut().for_each(add_hover_text),
        Json::Object(keywords) => {
            keywords
                .iter_mut()
                .filter(|(keyword, _)| *keyword != "default")
                .for_each(|(_, value)| add_hover_text(value));
            let Some(mut text) = keywords.get("description").and_then(Json::as_str).map(str::to_string) else { return };
            if let Some(default) = keywords.get("default") {
                text += &format!("\n\nDefault: `{}`", inline(default));
            }
            if let Some(examples) = keywords.shift_remove("examples") {
                text += &format!("\n\nExample:\n```yaml\n{}\n```", examples[0].as_str().unwrap_or_default());
            }
            keywords.insert("markdownDescription".into(), text.into());
        }
        _ => {}
    }
}

/// Lets a variable stand for this value, and for any value in it. Only the keywords that would refuse its text move
/// under a condition, so a plain value gets the messages that it would get without.
fn allow_variables(schema: &mut Json) {
    remove(schema, "rounding");
    children(schema, "properties").for_each(|(_, inner)| allow_variables(inner));
    schema.get_mut("items").into_iter().for_each(allow_variables);
    schema.get_mut("additionalProperties").filter(|values| values.is_object()).into_iter().for_each(allow_variables);
    let mut plain = json!({});
    for case in schema.get_mut("allOf").and_then(Json::as_array_mut).into_iter().flatten() {
        allow_variables(&mut case["then"]);
    }
    for keyword in ["type", "enum", "markdownEnumDescriptions", "pattern"] {
        remove(schema, keyword).into_iter().for_each(|value| plain[keyword] = value);
    }
    if plain.get("enum").is_some() {
        // Editors complete nothing from under `else`. This always passes, and offers the choices.
        schema["anyOf"] = json!([plain, {}]);
    }
    if plain != json!({}) {
        schema["if"] = json!({"$ref": "#/definitions/variable"});
        schema["else"] = plain;
    }
}

/// The schemas directly inside one, each with its key or keyword.
fn parts(schema: &mut Json) -> Vec<(&str, &mut Json)> {
    let mut parts = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "definitions", Json::Object(named)) => {
                parts.extend(named.iter_mut().map(|(key, part)| (key.as_str(), part)))
            }
            ("allOf" | "anyOf", Json::Array(cases)) => parts.extend(cases.iter_mut().map(|case| ("case", case))),
            (keyword @ ("items" | "additionalProperties" | "if" | "then" | "else"), part) => {
                parts.push((keyword, part))
            }
            _ => {}
        }
    }
    parts
}

/// Moves schemas that occur more than once to `definitions`.
///
/// Only whole ones are moved. Editors differ on keywords beside a `$ref`, and agree on one that stands alone.
#[derive(Default)]
struct Repeats {
    /// By a schema's text.
    counts: HashMap<String, usize>,
    /// By a schema's text.
    names: HashMap<String, String>,
    definitions: Map<String, Json>,
}

impl Repeats {
    /// A shorter schema is easier to read where it applies.
    const SHORTEST: usize = 100;

    fn count(&mut self, schema: &mut Json) {
        let count = self.counts.entry(schema.to_string()).or_default();
        *count += 1;
        if *count == 1 {
            parts(schema).into_iter().for_each(|(_, part)| self.count(part));
        }
    }

    fn share(&mut self, key: &str, schema: &mut Json) {
        let text = schema.to_string();
        if !self.names.contains_key(&text) {
            parts(schema).into_iter().for_each(|(key, part)| self.share(key, part));
            if self.counts[&text] == 1 || text.len() < Self::SHORTEST {
                return;
            }
            let stem = key.replace(|character: char| !character.is_ascii_alphanumeric(), "-") + "-";
            let name = format!("{stem}{}", self.definitions.keys().filter(|name| name.starts_with(&stem)).count());
            self.definitions.insert(name.clone(), schema.take());
            self.names.insert(text.clone(), name);
        }
        *schema = json!({"$ref": format!("#/definitions/{}", self.names[&text])});
    }
}

/// The JSON Schema (draft 7) of a config file, for editors.
pub fn schema() -> String {
    schema_with(&WHOLE["definitions"]["step"])
}

pub fn schema_with(step: &Json) -> String {
    let mut schema = WHOLE.clone();
    schema["definitions"] = json!({"step": step, "variable": {"type": "string", "pattern": "^\\$($|[^{])"}});
    let mut demands = loosen(&mut schema).unwrap_or(json!({}));
    allow_variables(&mut schema["definitions"]["step"]);
    SECTIONS.iter().for_each(|section| allow_variables(&mut schema["properties"][section]));
    children(&mut schema, "properties").for_each(|(_, key)| _ = remove(key, "rounding"));
    let is_short = json!({"anyOf": short_form::keys().map(given).collect::<Json>()});
    push(&mut demands, "allOf", json!({"if": is_short, "then": given(short_form::MAIN_KEY), "else": given("steps")}));
    schema["if"] = given("inherit");
    schema["else"] = demands;
    add_hover_text(&mut schema);
    let mut repeats = Repeats::default();
    repeats.count(&mut schema);
    repeats.share("", &mut schema);
    repeats.definitions.into_iter().for_each(|(name, shared)| schema["definitions"][name] = shared);
    let mut file = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "augspec pipeline"});
    schema.as_object().into_iter().flatten().for_each(|(keyword, value)| file[keyword] = value.clone());
    format!("{file:#}\n")
}
