//! A config's identity. Keys at their defaults are left out, so a release that adds a key keeps every fingerprint.

use crate::config::language::Language;
use crate::config::schema::WHOLE;
use crate::config::variables::choices::Choices;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

/// Resolved configs of earlier releases have these, or mean them.
const FORMER_DEFAULTS: [(&str, &str); 3] = [("uneven ranks", "pad"), ("exif", "apply"), ("nodata", "ignore")];

fn drop_defaults(value: &mut Json, schema: &Json, language: &Language) {
    let is_step = schema.get("$ref").is_some();
    let schema = if is_step { &WHOLE["definitions"]["step"] } else { schema };
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, &schema["items"], language)),
        Json::Object(entries) => entries.retain(|key, value| {
            let own = language.find(key).filter(|_| is_step);
            // An own step's defaults are its user's to change, so only those of the common keys are left out.
            let key_schema = schema["properties"].get(if own.is_some() { "sequence" } else { key });
            let key_schema = key_schema.unwrap_or(&schema["additionalProperties"]);
            let was_default = FORMER_DEFAULTS.iter().any(|(own, word)| key == own && value == word)
                && schema["properties"].get(key).is_some();
            let is_default = value.is_null() || *value == key_schema["default"] || was_default;
            drop_defaults(value, key_schema, language);
            if let Some(own) = own {
                *value = json!([own.version, value.take()]);
            } else if key == "epochs" && value.get(1).is_some_and(Json::is_null) {
                // The first release wrote an open end as this number.
                value[1] = u64::MAX.into();
            }
            !is_default
        }),
        _ => {}
    }
}

fn hash(value: &Json) -> String {
    hex(&Sha256::digest(value.to_string())[..16])
}

/// `resolved` has its variables filled in.
pub fn of(mut resolved: Json, language: &Language) -> String {
    drop_defaults(&mut resolved, &WHOLE, language);
    hash(&resolved)
}

/// From the fingerprint of each phase, with its first epoch.
pub fn of_phases(mut phases: Vec<(u64, String)>, choices: &Choices) -> String {
    match choices.combinations() {
        2.. => hash(&json!([phases, choices.shapes, choices.counts])),
        _ if phases.len() == 1 => phases.remove(0).1,
        _ => hash(&json!(phases)),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
