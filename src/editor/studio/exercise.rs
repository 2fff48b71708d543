//! One edit of a config's text, for the fuzzer. No file is written.

use super::edits::{Edit, PathKey, document_of, edited, load};
use super::{controls, save};
use crate::config::load::Layer;
use crate::config::schema::WHOLE;
use crate::config::text::tidy;
use crate::pipeline::Pipeline;
use serde_json::{Value as Json, json};

/// The path and the value of each control, from what the page gets.
fn controls_in(shown: &Json) -> Vec<(Vec<PathKey>, &Json)> {
    match shown {
        Json::Array(items) => items.iter().flat_map(controls_in).collect(),
        Json::Object(keys) => match serde_json::from_value(shown["path"].clone()) {
            Ok(path) => vec![(path, &shown["value"])],
            Err(_) => keys.values().flat_map(controls_in).collect(),
        },
        _ => Vec::new(),
    }
}

/// Changes one of its controls, and gives the text that would be saved as `name`.
pub fn exercise(name: &str, text: &str, control: usize) -> Option<String> {
    let layer = Layer::Text { name: name.to_string(), text: tidy(text) };
    let pipeline = Pipeline::from_str("steps: []").ok()?.loading(layer).ok()?;
    let document = document_of(&pipeline);
    let shown = json!(controls::groups(&document, &WHOLE["definitions"]["step"]));
    let mut controls = controls_in(&shown);
    let (path, value) = controls.swap_remove(control.checked_rem(controls.len())?);
    let value = match value {
        Json::Bool(flag) => json!(!flag),
        Json::Number(number) if number.is_f64() => json!(number.as_f64()? / 2.0),
        Json::Number(number) => json!(number.as_i64()?.saturating_add(1)),
        other => other.clone(),
    };
    let edits = [Edit { path, value }];
    let changed = load(&pipeline, &edited(&document, &edits)).ok()?;
    save::with_edits(name.as_ref(), text, &document, &changed, &edits).ok()
}
