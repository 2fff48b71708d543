//! The schema that editors get: it allows for layers and variables, and has hover text.

use super::schema::{CROPPING_KEYS, WHOLE, allow_null, children, list, push, remove};
use super::yaml::inline;
use serde_json::{Value as Json, json};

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

/// The JSON Schema (draft 7) of a config file, for editors.
pub fn schema() -> String {
    schema_with(&WHOLE["definitions"]["step"])
}

pub fn schema_with(step: &Json) -> String {
    let mut schema = WHOLE.clone();
    schema["definitions"] = json!({"step": step, "variable": {"type": "string", "pattern": "^\\$($|[^{])"}});
    allow_variables(&mut schema["definitions"]["step"]);
    allow_variables(&mut schema["properties"]["steps"]);
    children(&mut schema, "properties").for_each(|(_, key)| _ = remove(key, "rounding"));
    let mut demands = loosen(&mut schema).unwrap_or(json!({}));
    let uses_cropping: Vec<Json> = CROPPING_KEYS.iter().map(|key| given(key)).collect();
    push(
        &mut demands,
        "allOf",
        json!({"if": {"anyOf": uses_cropping}, "then": given("dest size"), "else": given("steps")}),
    );
    schema["if"] = given("inherit");
    schema["else"] = demands;
    add_hover_text(&mut schema);
    let mut file = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "augspec pipeline"});
    schema.as_object().into_iter().flatten().for_each(|(keyword, value)| file[keyword] = value.clone());
    format!("{file:#}\n")
}
