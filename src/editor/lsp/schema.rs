//! What the schema says about a setting.

use super::markdown::{code, escape};
use super::snapshot::{Snapshot, names};
use crate::array::printable;
use crate::config::schema::{WHOLE, list, types_of};
use crate::config::spelling::usual;
use crate::config::yaml::inline;
use crate::graph::problem::Key;
use crate::ops::step::OPTION_KEYS;
use serde_json::Value as Json;

/// One of the values that a setting may have.
pub struct Choice<'a> {
    pub value: String,
    pub meaning: Option<&'a str>,
}

pub fn choices(schema: &Json) -> Vec<Choice<'_>> {
    let mut found = Vec::new();
    for part in std::iter::once(schema).chain(list(&schema["allOf"]).iter().map(|case| &case["then"])) {
        let values: Vec<&Json> = list(&part["enum"]).iter().filter(|value| !value.is_null()).collect();
        let meanings = list(&part["markdownEnumDescriptions"]);
        for (place, value) in values.iter().enumerate() {
            // Values without a meaning leave no gap in that list.
            let meaning = meanings.get(place).filter(|_| meanings.len() == values.len()).and_then(Json::as_str);
            found.push(Choice { value: inline(value), meaning });
        }
    }
    let lists_booleans = found.iter().any(|choice| choice.value == "true" || choice.value == "false");
    if types_of(schema).contains(&"boolean") && !lists_booleans {
        found.extend([true, false].map(|value| Choice { value: value.to_string(), meaning: None }));
    }
    found
}

impl Snapshot<'_> {
    /// Null where the schema has no such setting.
    pub fn schema_at(&self, path: &[Key]) -> &Json {
        let mut schema: &Json = &WHOLE;
        for (depth, key) in path.iter().enumerate() {
            schema = match key {
                Key::Index(_) => &schema["items"],
                Key::Name(written) => {
                    let keys = self.keys(schema, &path[..depth]);
                    let name = usual(written, keys.iter().map(|(name, _)| *name));
                    let known = keys.iter().find(|(key, _)| Some(*key) == name);
                    known.map_or(&schema["additionalProperties"], |(_, inner)| inner)
                }
            };
            if schema.get("$ref").is_some() {
                schema = self.workspace.language.step_schema();
            }
        }
        schema
    }

    /// The keys of the mapping at `path`. A distribution's depend on its `name`.
    pub fn keys<'s>(&self, schema: &'s Json, path: &[Key]) -> Vec<(&'s str, &'s Json)> {
        let written_name = self.root.at(path).and_then(|mapping| mapping.get("name")?.text());
        let name = written_name.or_else(|| self.analysis.layered.at(path)?.get("name")?.text());
        let is_named = |case: &&Json| name.is_some() && case["if"]["properties"]["name"]["const"].as_str() == name;
        let of_name = list(&schema["allOf"]).iter().filter(is_named).flat_map(|case| properties(&case["then"]));
        properties(schema).chain(of_name.filter(|(key, _)| *key != "name")).collect()
    }

    pub fn is_step(&self, path: &[Key]) -> bool {
        std::ptr::eq(self.schema_at(path), self.workspace.language.step_schema())
    }

    /// Whether it is a step of the user's, or one of the keys that the user gave it.
    pub fn is_own(&self, path: &[Key]) -> bool {
        let own_names = self.workspace.language.own.iter().map(|definition| definition.name);
        let is_own_step = |name: &str| usual(name, own_names.clone()).is_some();
        match names(path)[..] {
            [.., None, Some(operator)] => is_own_step(operator),
            [.., None, Some(operator), Some(key)] => is_own_step(operator) && !OPTION_KEYS.contains(&key),
            _ => false,
        }
    }

    /// Paragraphs of Markdown about the setting at `path`, which has this schema.
    pub fn describe(&self, path: &[Key], schema: &Json) -> Vec<String> {
        let mut paragraphs = Vec::new();
        if let Some(description) = schema["description"].as_str() {
            paragraphs.push(if self.is_own(path) { escape(description) } else { description.to_string() });
        }
        let values: Vec<String> = choices(schema).iter().map(|choice| code(&choice.value)).collect();
        if schema["enum"].is_array() && values.len() > 1 {
            paragraphs.push(format!("One of {}.", values.join(", ")));
        }
        paragraphs.extend(schema.get("default").map(|default| format!("Default: {}", code(&inline(default)))));
        // It is one line that starts with a dash, so it cannot close its fence.
        paragraphs.extend(schema["examples"][0].as_str().map(|line| format!("```yaml\n{}\n```", printable(line))));
        paragraphs
    }
}

fn properties(schema: &Json) -> impl Iterator<Item = (&str, &Json)> {
    schema["properties"].as_object().into_iter().flatten().map(|(key, inner)| (key.as_str(), inner))
}
