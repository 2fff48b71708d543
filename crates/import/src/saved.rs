//! Reads other libraries' files, and finds in them what `albumentations.save` wrote.

use super::arguments::{CLASS, release_of};
use crate::config::diagnostic::Report;
use crate::config::{load, yaml};
use crate::graph::listed;
use serde_json::Value as Json;
use std::path::Path;

pub fn read(path: &Path) -> Result<String, String> {
    load::read(path).map_err(|(reason, fix)| format!("cannot read `{}`: {reason}; {fix}", path.display()))
}

pub fn parse(path: &Path, text: &str) -> Result<Json, String> {
    let name = path.display().to_string();
    let mut report = Report::default();
    match yaml::parse(text, yaml::is_json(&name), report.add_text(&name, text)) {
        Ok(tree) => Ok(tree.to_json()),
        Err((span, problem)) => Err(format!("{}: {}; {}", report.place(span), problem.message, problem.fix)),
    }
}

/// A pipeline's outermost transform, and the release that saved it.
pub type Saved<'a> = (&'a Json, Option<[u32; 3]>);

/// The dotted paths of the saved pipelines in a document.
fn find<'a>(json: &'a Json, path: String, found: &mut Vec<(String, Saved<'a>)>) {
    let join = |key: &str| if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
    match json {
        _ if json[CLASS].is_string() => found.push((path, (json, None))),
        _ if json["transform"][CLASS].is_string() => {
            found.push((path, (&json["transform"], release_of(&json["__version__"]))))
        }
        Json::Object(entries) => entries.iter().for_each(|(key, value)| find(value, join(key), found)),
        Json::Array(items) => items.iter().enumerate().for_each(|(i, item)| find(item, join(&i.to_string()), found)),
        _ => {}
    }
}

pub fn choose<'a>(document: &'a Json, key: Option<&str>) -> Result<Saved<'a>, String> {
    let mut found = Vec::new();
    find(document, String::new(), &mut found);
    let is_chosen =
        |path: &str, key: &str| format!("{path}.transform.").trim_start_matches('.').starts_with(&format!("{key}."));
    match found.iter().filter(|(path, _)| key.is_none_or(|key| is_chosen(path, key))).collect::<Vec<_>>()[..] {
        [(_, saved)] => Ok(*saved),
        _ if found.is_empty() => Err(format!(
            "there is no saved pipeline here, as nothing has `{CLASS}`; write one with `albumentations.save`"
        )),
        _ => Err(format!(
            "choose a pipeline with --key: it has {}",
            listed(found.iter().map(|(path, _)| if path.is_empty() { "transform" } else { path }))
        )),
    }
}
