//! `augspec ops`: the operators' reference, from the schema.

use super::console::{Failure, Outcome, print};
use crate::config::schema::{WHOLE, list, types_of};
use crate::config::spelling::usual;
use crate::config::yaml::inline;
use crate::graph::suggest;
use crate::ops::ENTRIES;
use crate::ops::registry::Registration;
use clap::Args;
use serde_json::Value as Json;

#[derive(Args)]
pub struct Ops {
    /// An operator [default: list them all]
    name: Vec<String>,
    /// Print the whole reference as Markdown
    #[arg(long, conflicts_with = "name")]
    markdown: bool,
}

struct Key {
    name: String,
    default: String,
    meaning: String,
}

fn schema_of(entry: &Registration) -> &'static Json {
    &WHOLE["definitions"]["step"]["properties"][entry.name]
}

fn description(schema: &Json) -> String {
    schema["description"].as_str().unwrap_or_default().replace("\n\n", " ")
}

fn is_drawn(schema: &Json) -> bool {
    types_of(schema).contains(&"number") && schema["properties"].get("name").is_some()
}

fn add_keys(prefix: &str, schema: &Json, keys: &mut Vec<Key>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_common = prefix.is_empty() && crate::ops::step::OPTION_KEYS.contains(&name.as_str());
        if is_common && !(name == "p" && property["default"] != 1.0) {
            continue;
        }
        let choices: Vec<String> =
            list(&property["enum"]).iter().filter_map(Json::as_str).map(|choice| format!("`{choice}`")).collect();
        let notes = [
            (choices.len() > 1).then(|| format!(" One of {}.", choices.join(", "))),
            is_drawn(property).then(|| " Drawn.".to_string()),
        ];
        let default = match &property["default"] {
            _ if list(&schema["required"]).contains(&name.as_str().into()) => "required".to_string(),
            Json::Null => String::new(),
            default => format!("`{}`", inline(default)),
        };
        keys.push(Key {
            name: format!("{prefix}{name}"),
            default,
            meaning: description(property) + &notes.into_iter().flatten().collect::<String>(),
        });
        for inner in [property, &property["items"]].into_iter().filter(|inner| inner["additionalProperties"] == false) {
            add_keys(&format!("{prefix}{name}."), inner, keys);
        }
    }
}

fn keys_of(entry: &Registration) -> Vec<Key> {
    let mut keys = Vec::new();
    add_keys("", schema_of(entry), &mut keys);
    keys
}

fn as_text(entry: &Registration) -> String {
    let key = |Key { name, default, meaning }: Key| {
        let default = if default.is_empty() { default } else { format!("  [{}]", default.trim_matches('`')) };
        format!("  {name}{default}\n      {meaning}\n")
    };
    let keys: String = keys_of(entry).into_iter().map(key).collect();
    let common = "Every step also takes p, id, enabled, epochs, shared, per sample and fields. A drawn key takes a \
        constant, [low, high] or a distribution.";
    format!("{}\n\n{}\n\n  - {0}: {}\n\n{keys}\n{common}", entry.name, description(schema_of(entry)), entry.example)
}

fn as_markdown() -> String {
    let section = |entry: &Registration| {
        let rows: String = keys_of(entry)
            .iter()
            .map(|Key { name, default, meaning }| format!("| `{name}` | {default} | {meaning} |\n"))
            .collect();
        let table =
            if rows.is_empty() { rows } else { format!("\n| Key | Default | Meaning |\n|---|---|---|\n{rows}") };
        let Registration { name, example, .. } = entry;
        format!("\n## {name}\n\n{}\n\n```yaml step\n- {name}: {example}\n```\n{table}", description(schema_of(entry)))
    };
    let links: Vec<String> =
        ENTRIES.iter().map(|entry| format!("[{}](#{})", entry.name, entry.name.replace(' ', "-"))).collect();
    format!(
        "# Operators\n\n`augspec ops --markdown` writes this page, and `augspec ops NAME` prints one entry. Every step also takes\n\
         [the common keys](language.md#keys-of-every-step). A key marked Drawn takes\n\
         [a constant, a range or a distribution](language.md#random-numbers).\n\n{}\n{}",
        links.join(" ·\n"),
        ENTRIES.iter().map(section).collect::<String>()
    )
}

pub fn ops(Ops { name, markdown }: Ops) -> Outcome {
    let name = name.join(" ");
    let names = ENTRIES.iter().map(|entry| entry.name);
    let summary = |entry: &Registration| {
        let text = description(schema_of(entry));
        let first_sentence = text.split_inclusive(". ").next().unwrap_or_default().trim_end();
        format!("{:22}{first_sentence}\n", entry.name)
    };
    match usual(&name, names.clone()).and_then(crate::ops::registry::find) {
        Some(entry) => print(as_text(entry)),
        None if markdown => print(as_markdown()),
        None if name.is_empty() => print(ENTRIES.iter().map(summary).collect::<String>()),
        None => Err(Failure::new(format!("there is no operator `{name}`; {}", suggest(&name, names)))),
    }
}
