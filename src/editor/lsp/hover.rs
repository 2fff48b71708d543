//! Hover: what the schema says about a key, and what only the compiler knows.

use super::markdown::{code, markup};
use super::schema::choices;
use super::snapshot::{Snapshot, names};
use super::symbol::{Meaning, Symbol};
use super::workspace::{Document, Workspace};
use crate::config::spelling::is_same_name;
use crate::config::yaml::inline;
use crate::graph::problem::Key;
use crate::graph::{FieldType, KeyPath};
use lsp_types::{Hover, HoverContents, Position};

fn typed(name: &str, field: &FieldType) -> String {
    code(&format!("{name}: {field}"))
}

/// The fields that reach a step.
fn step_inputs(snapshot: &Snapshot, path: &[Key]) -> Option<String> {
    let (_, item) = path.split_last().filter(|(_, item)| snapshot.is_step(item))?;
    let step = snapshot.step_around(item).filter(|step| step.path.0.len() == path.len())?;
    let fields: Vec<String> = step.before.iter().map(|(name, field)| format!("- {}", typed(name, field))).collect();
    Some(format!("Before this step:\n{}", fields.join("\n")))
}

fn about_key(snapshot: &Snapshot, path: &[Key], uses_schema: bool) -> Vec<String> {
    let mut paragraphs = if uses_schema { snapshot.describe(path, snapshot.schema_at(path)) } else { Vec::new() };
    paragraphs.extend(step_inputs(snapshot, path));
    paragraphs
}

fn about_value(snapshot: &Snapshot, value: &str, path: &[Key], uses_schema: bool) -> Option<String> {
    match names(path)[..] {
        [.., None, _, Some("id")] => Some(format!("`set` finds this step as {}.", code(&format!("steps.{value}")))),
        [.., Some("into")] | [.., Some("into"), None] => {
            Some(typed(value, snapshot.step_around(path)?.after.as_ref()?.get(value)?))
        }
        _ if uses_schema => {
            let choice = choices(snapshot.schema_at(path)).into_iter().find(|one| is_same_name(value, &one.value))?;
            choice.meaning.map(str::to_string)
        }
        _ => None,
    }
}

fn about_variable(snapshot: &Snapshot, name: &str) -> Option<String> {
    let variable = snapshot.section("variables").find(|entry| entry.key == name)?;
    Some(code(&format!("{name}: {}", inline(&variable.value.to_json()))))
}

fn about_set_target(snapshot: &Snapshot, KeyPath(path): &KeyPath) -> Vec<String> {
    let operator = match names(path)[..] {
        [.., None, Some(operator)] => Some(code(operator)),
        _ => None,
    };
    operator.into_iter().chain(about_key(snapshot, path, true)).collect()
}

fn paragraphs(snapshot: &Snapshot, meaning: Meaning) -> Vec<String> {
    let uses_schema = !snapshot.workspace.leaves_to_schema(snapshot.document);
    match meaning {
        Meaning::Variable(name) => Vec::from_iter(about_variable(snapshot, &name)),
        Meaning::Field(name, path) => {
            Vec::from_iter(snapshot.fields_at(&path.0).get(&name).map(|one| typed(&name, one)))
        }
        Meaning::InheritedFile(_) => Vec::new(),
        Meaning::SetTarget(path) => about_set_target(snapshot, &path),
        Meaning::Key(path) => about_key(snapshot, &path.0, uses_schema),
        Meaning::Value(value, path) => Vec::from_iter(about_value(snapshot, &value, &path.0, uses_schema)),
    }
}

pub fn hover(workspace: &Workspace, document: &Document, position: Position) -> Option<Hover> {
    let snapshot = Snapshot::new(workspace, document)?;
    let Symbol { meaning, range } = snapshot.symbol_at(document.text.point(position))?;
    let paragraphs = Some(paragraphs(&snapshot, meaning)).filter(|paragraphs| !paragraphs.is_empty())?;
    Some(Hover { contents: HoverContents::Markup(markup(&paragraphs)), range: Some(document.text.range(&range)) })
}
