//! The values that were changed on the page, and are not in the file.

use crate::config::diagnostic::{ConfigError, Severity};
use crate::config::load::Layer;
use crate::pipeline::Pipeline;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// One step on the way from the top of a config to a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PathKey {
    Index(usize),
    Name(String),
}

impl PathKey {
    pub fn of<'j>(&self, value: &'j Json) -> &'j Json {
        match self {
            PathKey::Index(index) => &value[index],
            PathKey::Name(name) => &value[name],
        }
    }
}

impl From<&str> for PathKey {
    fn from(name: &str) -> PathKey {
        PathKey::Name(name.to_string())
    }
}

impl std::fmt::Display for PathKey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            PathKey::Index(index) => index.fmt(out),
            PathKey::Name(name) => name.fmt(out),
        }
    }
}

/// `null` if nothing is there.
pub fn value_at<'j>(document: &'j Json, path: &[PathKey]) -> &'j Json {
    path.iter().fold(document, |value, key| key.of(value))
}

#[derive(Deserialize)]
pub struct Edit {
    pub path: Vec<PathKey>,
    pub value: Json,
}

/// The layered config with every default, and with its variables where they are written.
pub fn document_of(pipeline: &Pipeline) -> Json {
    let mut document = serde_json::to_value(pipeline.config()).unwrap_or_default();
    pipeline.engine().loaded.restore_variables(&mut document);
    document
}

/// Every path must lead to a value, as those of controls do.
pub fn edited(document: &Json, edits: &[Edit]) -> Json {
    let mut document = document.clone();
    for Edit { path, value } in edits {
        let target = path.iter().try_fold(&mut document, |inner, key| match key {
            PathKey::Index(index) => inner.get_mut(index),
            PathKey::Name(name) => inner.get_mut(name),
        });
        target.into_iter().for_each(|target| *target = value.clone());
    }
    document
}

/// For a config that is in no file, so that no line can be quoted.
pub fn without_places(error: ConfigError) -> String {
    let errors = error.diagnostics.iter().filter(|found| found.severity == Severity::Error);
    errors.map(|found| format!("{}; {}", found.message, found.fix)).collect::<Vec<_>>().join("\n")
}

/// Loads a document, beside `original`.
pub fn load(original: &Pipeline, document: &Json) -> Result<Pipeline, String> {
    original.loading(Layer::Mapping(document.to_string())).map_err(without_places)
}
