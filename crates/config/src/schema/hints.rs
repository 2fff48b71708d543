//! How augspec writes what another library writes otherwise.

use super::spelling::is_same_name;
use super::{list, types_of};
use crate::ops::registry::{ENTRIES, find};
use crate::syntax::tree::{Item, Tree};
use crate::syntax::yaml::inline;
use serde_json::Value as Json;

/// For any operator that has the second.
const COMMON_KEYS: [(&str, &str); 8] = [
    ("prob", "p"),
    ("probability", "p"),
    ("value", "fill"),
    ("cval", "fill"),
    ("fill value", "fill"),
    ("border mode", "border"),
    ("padding mode", "border"),
    ("method", "interpolation"),
];

/// augspec's name for the operator, and a fix that shows it.
pub fn for_operator(written: &str) -> Option<(&'static str, String)> {
    let is_it = |name: &&str| is_same_name(written, name) || is_same_name(written, &format!("random {name}"));
    let entry = ENTRIES.iter().find(|entry| is_it(&entry.name) || entry.known_as.iter().any(is_it))?;
    let layout =
        if written.to_lowercase().contains("tensor") { ", with `outputs: {image: {layout: chw}}`" } else { "" };
    Some((entry.name, format!("augspec writes it as `- {}: {}`{layout}", entry.name, entry.example)))
}

/// As `for_operator`. `keys` is the operator's schema.
pub fn for_key(operator: &str, keys: &Json, written: &str) -> Option<(&'static str, String)> {
    let entry = find(operator)?;
    let is_it =
        |(foreign, own): &&(&str, &str)| is_same_name(written, foreign) && keys["properties"].get(own).is_some();
    let (_, own) = entry.keys_known_as.iter().chain(&COMMON_KEYS).find(is_it)?;
    Some((own, format!("augspec calls it `{own}`, as in `- {operator}: {}`", entry.example)))
}

/// For a value that stands where the operator's keys belong.
pub fn for_bare_value(operator: &str, keys: &Json, value: &Tree) -> Option<String> {
    let example = find(operator)?.example;
    let form = if matches!(value.item, Item::List(_)) { "array" } else { "number" };
    let takes_it = |key: &&str| {
        let types = types_of(&keys["properties"][key]);
        types.contains(&form) || (form == "number" && types.contains(&"integer"))
    };
    let required = list(&keys["required"]).iter().rev().filter_map(Json::as_str);
    let first_shown = example.trim_start_matches('{').split(':').next();
    Some(match required.chain(first_shown).find(takes_it) {
        Some(key) => format!("name the key: `- {operator}: {{{key}: {}}}`", inline(&value.to_json())),
        None => format!("give its keys, as in `- {operator}: {example}`"),
    })
}
