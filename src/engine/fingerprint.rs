//! A config's identity. Keys at their defaults are left out, so a release that adds a key keeps every fingerprint.

use crate::config::schema::WHOLE;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

fn drop_defaults(value: &mut Json, schema: &Json) {
    let schema = if schema.get("$ref").is_some() { &WHOLE["definitions"]["step"] } else { schema };
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, &schema["items"])),
        Json::Object(entries) => entries.retain(|key, value| {
            let schema = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            let is_default = value.is_null() || *value == schema["default"];
            drop_defaults(value, schema);
            !is_default
        }),
        _ => {}
    }
}

pub fn of(mut resolved: Json) -> String {
    drop_defaults(&mut resolved, &WHOLE);
    hex(&Sha256::digest(resolved.to_string())[..16])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
