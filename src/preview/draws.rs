//! What a step drew, short enough to read.

use crate::config::yaml::inline;
use serde_json::Value as Json;

const MOST_ITEMS: usize = 16;

fn rounded(value: &Json) -> Json {
    match value {
        Json::Number(number) if number.is_f64() => {
            format!("{:.3e}", number.as_f64().unwrap_or(0.0)).parse::<f64>().map_or(Json::Null, Json::from)
        }
        Json::Array(items) => {
            let more = (items.len() > MOST_ITEMS).then(|| "and more".into());
            items.iter().take(MOST_ITEMS).map(rounded).chain(more).collect()
        }
        Json::Object(entries) => entries.iter().map(|(key, value)| (key, rounded(value))).collect(),
        other => other.clone(),
    }
}

/// The step of one entry of a trace, and its draws.
pub fn step_and_draws(entry: &Json) -> [String; 2] {
    let mut step = entry["step"].as_str().unwrap_or_default().to_string();
    let views: Vec<String> = entry["view"].as_array().into_iter().flatten().map(Json::to_string).collect();
    if !views.is_empty() {
        step += &format!(", view {}", views.join("."));
    }
    let draws = if entry["draws"].is_null() { String::new() } else { inline(&rounded(&entry["draws"])) };
    [step, draws]
}
