//! The JSON Schema, derived from the config structs and reshaped for editors.
//!
//! Alternatives never appear as `anyOf`: an editor would list every one that failed. A value that has several
//! forms gets one schema with several types, and a tagged mapping gets an `if` for each tag.

pub mod editor;
mod expected;
mod hints;
pub(crate) mod short_form;
pub mod spelling;
pub(crate) mod validate;

use crate::data::MixPart;
use crate::graph::call::Key;
use crate::graph::{Definition, KeyKind};
use crate::model::Config;
use crate::ops::{Cropping, ENTRIES, Random, StepOptions, ValueKeys, volume};
use crate::syntax::yaml::inline;
use crate::variables;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value as Json, json};
use std::sync::{Arc, LazyLock};

/// The schema of a whole config, after layering.
pub static WHOLE: LazyLock<Json> = LazyLock::new(whole);

pub fn types_of(schema: &Json) -> Vec<&str> {
    schema["type"]
        .as_str()
        .map_or_else(|| list(&schema["type"]).iter().filter_map(Json::as_str).collect(), |one| vec![one])
}

pub fn keys_of(schema: &Json) -> impl Iterator<Item = &str> + Clone {
    schema["properties"].as_object().map(|properties| properties.keys()).into_iter().flatten().map(String::as_str)
}

pub fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn children<'a>(schema: &'a mut Json, keyword: &str) -> impl Iterator<Item = (&'a String, &'a mut Json)> {
    schema.get_mut(keyword).and_then(Json::as_object_mut).into_iter().flatten()
}

fn remove(schema: &mut Json, keyword: &str) -> Option<Json> {
    schema.as_object_mut()?.shift_remove(keyword)
}

fn push(schema: &mut Json, keyword: &str, value: Json) {
    let mut values =
        if schema[keyword].is_string() { vec![schema[keyword].take()] } else { list(&schema[keyword]).to_vec() };
    if !values.contains(&value) {
        values.push(value);
    }
    schema[keyword] = values.into();
}

fn allow_null(schema: &mut Json) {
    push(schema, "type", "null".into());
    if schema.get("enum").is_some() {
        push(schema, "enum", Json::Null);
    }
}

fn add_choice(schema: &mut Json, value: &Json, description: &Json) {
    push(schema, "enum", value.clone());
    if description.is_string() {
        let descriptions = [list(&schema["markdownEnumDescriptions"]), std::slice::from_ref(description)].concat();
        schema["markdownEnumDescriptions"] = descriptions.into();
    }
}

/// One mapping whose `name` picks the other keys.
fn tagged(variants: Vec<Json>) -> Json {
    let mut name = json!({"description": "The distribution.", "type": "string"});
    let mut cases = Vec::new();
    for mut variant in variants {
        let tag = variant["properties"]["name"]["enum"][0].clone();
        add_choice(&mut name, &tag, &variant["description"]);
        variant["properties"]["name"] = json!({});
        remove(&mut variant, "type");
        cases.push(json!({
            "if": {"type": "object", "required": ["name"], "properties": {"name": {"const": tag}}},
            "then": variant,
        }));
    }
    json!({"type": "object", "properties": {"name": name}, "required": ["name"], "allOf": cases})
}

/// Folds simplified alternatives of different types into `schema`.
fn fold_alternatives(schema: &mut Json, alternatives: Vec<Json>) {
    let (mut objects, mut others): (Vec<_>, Vec<_>) =
        alternatives.into_iter().partition(|other| types_of(other) == ["object"]);
    others.extend(if objects.len() > 1 { Some(tagged(objects)) } else { objects.pop() });
    others.retain(|other| types_of(other) != ["null"]);
    let mut choices = json!({});
    for mut other in others {
        types_of(&other).into_iter().for_each(|kind| push(schema, "type", kind.into()));
        if let Some(values) = remove(&mut other, "enum") {
            let descriptions = remove(&mut other, "markdownEnumDescriptions").unwrap_or(json!([other["description"]]));
            list(&values).iter().enumerate().for_each(|(i, value)| add_choice(&mut choices, value, &descriptions[i]));
            choices["type"] = types_of(&other).first().copied().into();
        }
        for (keyword, value) in other.as_object().into_iter().flatten() {
            if schema.get(keyword).is_none() {
                schema[keyword] = value.clone();
            }
        }
    }
    match remove(&mut choices, "type") {
        Some(kind) if types_of(schema).len() > 1 => {
            push(schema, "allOf", json!({"if": {"type": kind}, "then": choices}))
        }
        _ => choices.as_object().into_iter().flatten().for_each(|(keyword, value)| schema[keyword] = value.clone()),
    }
}

fn simplify(schema: &mut Json) {
    if !schema.is_object() {
        return;
    }
    if let Some(value) = remove(schema, "const") {
        schema["enum"] = json!([value]);
    }
    if let Some(text) = schema["description"].as_str() {
        schema["description"] =
            text.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n").into();
    }
    if remove(schema, "format").is_some() && types_of(schema).contains(&"integer") && schema.get("maximum").is_none() {
        schema["maximum"] = u64::MAX.into();
    }
    let required = list(&schema["required"]).to_vec();
    for (key, property) in children(schema, "properties") {
        simplify(property);
        let is_required = required.iter().any(|name| name == key);
        if is_required || property["default"].is_null() || property["default"].is_object() {
            remove(property, "default");
        }
        if !is_required {
            allow_null(property);
        }
    }
    if let Some(items) = schema.get_mut("items") {
        simplify(items);
    }
    if let Some(values) = schema.get_mut("additionalProperties").filter(|values| values.is_object()) {
        simplify(values);
        allow_null(values);
    }
    if let Some(Json::Array(mut alternatives)) = remove(schema, "anyOf").or_else(|| remove(schema, "oneOf")) {
        alternatives.iter_mut().for_each(simplify);
        fold_alternatives(schema, alternatives);
    }
}

fn derive(schema_of: fn(&mut SchemaGenerator) -> Schema) -> Json {
    let mut generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = schema_of(&mut generator).to_value();
    simplify(&mut schema);
    schema
}

/// The keys of a step of the user's, and its example.
fn own_keys(definition: &Definition) -> (Json, String) {
    let mut properties = Map::new();
    let mut required = Vec::new();
    let mut shown = Map::new();
    for Key { name, kind, default, doc } in &definition.keys {
        let (mut schema, example) = match kind {
            KeyKind::Float | KeyKind::Int => (derive(Random::json_schema), json!(1)),
            KeyKind::Bool => (json!({"type": "boolean"}), json!(true)),
            KeyKind::Choice(choices) => (json!({"type": "string", "enum": choices}), json!(choices.first())),
            KeyKind::Numbers => (json!({"type": "array", "items": {"type": "number"}}), json!([1])),
            KeyKind::Integers => (json!({"type": "array", "items": {"type": "integer"}}), json!([1])),
            _ => (json!({"type": "string"}), json!("text")),
        };
        schema["description"] =
            if doc.is_empty() { format!("A key of `{}`.", definition.name) } else { doc.clone() }.into();
        if *kind == KeyKind::Int {
            schema["rounding"] = "whole".into();
        }
        match default {
            None => required.push(name),
            Some(_) => allow_null(&mut schema),
        }
        if let Some(default) = default.as_ref().filter(|default| !default.is_null()) {
            schema["default"] = default.clone();
        }
        shown.insert(name.clone(), default.clone().unwrap_or(example));
        properties.insert(name.clone(), schema);
    }
    let description = if definition.doc.is_empty() { "A step of your own." } else { &definition.doc };
    let mut keys =
        json!({"description": description, "type": "object", "properties": properties, "additionalProperties": false});
    if !required.is_empty() {
        keys["required"] = json!(required);
    }
    (keys, inline(&shown.into()))
}

/// An own step takes the place of a built-in one of its name.
pub fn step(own: &[Arc<Definition>]) -> Json {
    let options = derive(StepOptions::json_schema);
    let mut operators = Map::new();
    let mut names = json!({});
    let built_in = ENTRIES.iter().filter(|entry| own.iter().all(|definition| definition.name != entry.name));
    let values = derive(ValueKeys::json_schema);
    let built_in = built_in.map(|entry| {
        let mut keys = derive(entry.schema);
        entry.value_keys.iter().for_each(|key| keys["properties"][key] = values["properties"][key].clone());
        if let Some((said, note)) = keys["description"].as_str().zip(volume::note(entry.name)) {
            keys["description"] = format!("{said}\n\n{note}").into();
        }
        (entry.name, entry.chance, (keys, entry.example.to_string()))
    });
    let own = own.iter().map(|definition| (definition.name, 1.0, own_keys(definition)));
    for (name, chance, (mut keys, example)) in built_in.chain(own) {
        for (key, option) in options["properties"].as_object().into_iter().flatten() {
            keys["properties"][key] = option.clone();
        }
        keys["properties"]["p"]["default"] = chance.into();
        let example = json!([format!("- {name}: {example}")]);
        for (_, key) in children(&mut keys, "properties").filter(|(key, _)| options["properties"].get(key).is_none()) {
            key["examples"] = example.clone();
        }
        keys["examples"] = example;
        if keys.get("required").is_none() {
            allow_null(&mut keys);
            add_choice(&mut names, &name.into(), &keys["description"]);
        }
        operators.insert(name.to_string(), keys);
    }
    json!({
        "type": ["object", "string"],
        "properties": operators,
        "additionalProperties": false,
        "minProperties": 1,
        "maxProperties": 1,
        "allOf": [{"if": {"type": "string"}, "then": names}],
    })
}

/// A part of a mix takes most keys of `data`. Left unsaid they are those there, so they have no default.
fn add_keys_of_parts(data: &mut Json) {
    let own = children(data, "properties").filter(|(key, _)| !MixPart::SHARED_KEYS.contains(&key.as_str()));
    let own: Vec<(String, Json)> = own.map(|(key, schema)| (key.clone(), schema.clone())).collect();
    let part = &mut data["properties"]["mix"]["additionalProperties"];
    for (key, mut schema) in own {
        remove(&mut schema, "default");
        part["properties"][key] = schema;
    }
    part["additionalProperties"] = false.into();
}

fn whole() -> Json {
    let mut schema = derive(Config::json_schema);
    // The short form.
    for (key, property) in children(&mut derive(Cropping::json_schema), "properties") {
        allow_null(property);
        schema["properties"][key] = property.take();
    }
    add_keys_of_parts(&mut schema["properties"]["data"]);
    schema["properties"]["inherit"] = json!({
        "description": "Files to start from, relative to this one. Mappings merge; lists replace.",
        "type": ["string", "array", "null"],
        "items": {"type": "string"},
    });
    schema["properties"]["set"] = json!({
        "description": "Changes single values, as in `steps.crop.size: 192`. A path names a step by its `id`, \
         or by its operator if that occurs once.",
        "type": ["object", "null"],
    });
    schema["properties"]["$schema"] =
        json!({"description": "For editors of JSON files; augspec ignores it.", "type": ["string", "null"]});
    schema["additionalProperties"] = false.into();
    schema["definitions"] = json!({"step": step(&[])});
    schema["properties"]["variables"]["additionalProperties"] = variables::schema();
    allow_null(&mut schema["properties"]["variables"]["additionalProperties"]);
    schema
}
