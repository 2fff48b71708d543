//! Completion. A placeholder takes the place of the word at the cursor, and its path tells what fits there.

use super::edits::scalar;
use super::fields::has_fields_as_keys;
use super::markdown::markup;
use super::recognise::{has_main_key, may_become_config};
use super::repair::repair;
use super::schema::{Choice, choices};
use super::snapshot::{Snapshot, names};
use super::text::Replacement;
use super::word::Word;
use super::workspace::{Document, Workspace};
use crate::config::load::layer::{NamedStep, named_steps};
use crate::config::syntax::concrete::{Found, Node};
use crate::config::variables::SECTIONS;
use crate::config::yaml::{inline, is_json};
use crate::graph::KeyPath;
use crate::graph::problem::Key;
use lsp_types::{CompletionItem, CompletionItemKind as Kind, Documentation, Position};

const PLACEHOLDER: &str = "augspec_cursor";

struct Offer {
    name: String,
    kind: Kind,
    detail: Option<String>,
    /// Paragraphs of Markdown.
    documentation: Vec<String>,
    /// A value has to follow it.
    needs_colon: bool,
}

impl Offer {
    fn new(name: &str, kind: Kind) -> Offer {
        Offer { name: name.to_string(), kind, detail: None, documentation: Vec::new(), needs_colon: false }
    }
}

fn operators(snapshot: &Snapshot, item: &KeyPath) -> Vec<Offer> {
    let offer = |(name, keys): (&str, &serde_json::Value)| Offer {
        documentation: snapshot.describe(&item.name(name).0, keys),
        needs_colon: keys["required"].is_array(),
        ..Offer::new(name, Kind::FUNCTION)
    };
    snapshot.keys(snapshot.schema_at(&item.0), &item.0).into_iter().map(offer).collect()
}

fn keys(snapshot: &Snapshot, mapping: &KeyPath) -> Vec<Offer> {
    let offer = |(name, schema)| Offer {
        documentation: snapshot.describe(&mapping.name(name).0, schema),
        needs_colon: true,
        ..Offer::new(name, Kind::PROPERTY)
    };
    snapshot.keys(snapshot.schema_at(&mapping.0), &mapping.0).into_iter().map(offer).collect()
}

fn values(snapshot: &Snapshot, path: &[Key]) -> Vec<Offer> {
    let offer = |Choice { value, meaning }| Offer {
        documentation: Vec::from_iter(meaning.map(str::to_string)),
        ..Offer::new(&value, Kind::ENUM_MEMBER)
    };
    choices(snapshot.schema_at(path)).into_iter().map(offer).collect()
}

fn fields(snapshot: &Snapshot, path: &[Key]) -> Vec<Offer> {
    let types = snapshot.fields_at(path);
    if types.is_empty() {
        // An error has stopped the compiler before it knew any type.
        return snapshot.section("inputs").map(|input| Offer::new(&input.key, Kind::FIELD)).collect();
    }
    types
        .iter()
        .map(|(name, field)| Offer { detail: Some(field.to_string()), ..Offer::new(name, Kind::FIELD) })
        .collect()
}

fn variables(snapshot: &Snapshot, sign: &str) -> Vec<Offer> {
    let mut offers = Vec::new();
    for variable in snapshot.section("variables") {
        let detail = Some(inline(&variable.value.to_json()));
        offers.push(Offer { detail, ..Offer::new(&format!("{sign}{}", variable.key), Kind::VARIABLE) });
    }
    offers
}

/// Each step by its id, or by its operator if no other step has that.
fn step_names(snapshot: &Snapshot, list: &KeyPath) -> Vec<Offer> {
    let steps = snapshot.analysis.layered.at(&list.0).map(named_steps).unwrap_or_default();
    let offer = |step: &NamedStep| {
        let is_unique = steps.iter().filter(|other| other.operator == step.operator).count() == 1;
        let name = step.id.as_ref().or(is_unique.then_some(&step.operator))?;
        Some(Offer { detail: Some(step.operator.clone()), ..Offer::new(name, Kind::REFERENCE) })
    };
    steps.iter().filter_map(offer).collect()
}

/// The names that can follow `parent` in a path of `set`.
fn path_names(snapshot: &Snapshot, parent: &KeyPath) -> Vec<Offer> {
    let mut offers = match names(&parent.0)[..] {
        [.., Some("steps")] => step_names(snapshot, parent),
        [Some("variables")] => variables(snapshot, ""),
        [Some("inputs")] => fields(snapshot, &parent.0),
        _ if has_fields_as_keys(&parent.0) => fields(snapshot, &parent.0),
        _ => keys(snapshot, parent),
    };
    offers.retain(|offer| !(parent.0.is_empty() && ["inherit", "set", "$schema"].contains(&offer.name.as_str())));
    // The path may go on.
    offers.into_iter().map(|offer| Offer { needs_colon: false, ..offer }).collect()
}

fn offers_for_key(snapshot: &Snapshot, mapping: &KeyPath, uses_schema: bool) -> Vec<Offer> {
    if has_fields_as_keys(&mapping.0) {
        fields(snapshot, &mapping.0).into_iter().map(|field| Offer { needs_colon: true, ..field }).collect()
    } else if !uses_schema {
        Vec::new()
    } else if snapshot.is_step(&mapping.0) {
        // A step has one operator, so beside another the cursor is not indented far enough.
        let has_operator = snapshot.root.at(&mapping.0).is_some_and(|step| step.entries().count() > 1);
        let operators = if has_operator { Vec::new() } else { operators(snapshot, mapping) };
        operators.into_iter().map(|operator| Offer { needs_colon: true, ..operator }).collect()
    } else {
        keys(snapshot, mapping)
    }
}

fn offers_for_value(snapshot: &Snapshot, path: &KeyPath, uses_schema: bool) -> Vec<Offer> {
    if snapshot.is_step(&path.0) {
        return if uses_schema { operators(snapshot, path) } else { Vec::new() };
    }
    let mut offers = if uses_schema { values(snapshot, &path.0) } else { Vec::new() };
    if snapshot.takes_field(&path.0) {
        offers.extend(fields(snapshot, &path.0));
    }
    if matches!(names(&path.0)[..], [Some(section), _, ..] if SECTIONS.contains(&section)) {
        offers.extend(variables(snapshot, "$"));
    }
    offers
}

fn offers(snapshot: &Snapshot, found: &Found, word: &Word) -> Option<Vec<Offer>> {
    let (typed_path, _) = found.node.text()?.split_once(PLACEHOLDER)?;
    if word.is_variable && !found.is_key {
        return Some(variables(snapshot, ""));
    }
    let written = names(&found.path.0);
    if found.is_key && matches!(written[..], [Some("set"), _]) {
        return Some(path_names(snapshot, &snapshot.resolve(typed_path.trim_end_matches('.'))?));
    }
    // The rest of a number or a file's name.
    if !typed_path.is_empty() {
        return None;
    }
    let parent = found.ancestors.last()?;
    // yaml-language-server offers nothing inside `set`, inside `[…]`, or inside `{…}` before a key's first letter.
    let is_beyond_schema = written.first() == Some(&Some("set"))
        || (parent.is_flow && (!parent.items().is_empty() || (found.is_key && word.range.is_empty())));
    let uses_schema = is_beyond_schema || !snapshot.workspace.leaves_to_schema(snapshot.document);
    let mut path = snapshot.setting(&found.path)?;
    let mut offers = if found.is_key {
        path.0.pop();
        offers_for_key(snapshot, &path, uses_schema)
    } else {
        offers_for_value(snapshot, &path, uses_schema)
    };
    let is_listed = |offer: &Offer| parent.items().iter().any(|item| item.text() == Some(&offer.name));
    offers.retain(|offer| match found.is_key {
        true => parent.get(&offer.name).is_none(),
        false => offer.kind != Kind::FIELD || !is_listed(offer),
    });
    Some(offers)
}

fn item(document: &Document, word: &Word, node: &Node, place: usize, offer: Offer) -> CompletionItem {
    let is_whole_scalar = node.text() == Some(PLACEHOLDER) && !node.is_delimited;
    let mut text = if is_whole_scalar && offer.kind == Kind::FIELD { scalar(&offer.name) } else { offer.name.clone() };
    if offer.needs_colon && is_whole_scalar && !word.after.trim_start().starts_with(':') {
        text += ": ";
    }
    let has_documentation = !offer.documentation.is_empty();
    CompletionItem {
        label: offer.name,
        kind: Some(offer.kind),
        detail: offer.detail,
        documentation: has_documentation.then(|| Documentation::MarkupContent(markup(&offer.documentation))),
        // The schema has the main keys first.
        sort_text: Some(format!("{place:04}")),
        text_edit: Some(document.text.edit(&Replacement { range: word.range.clone(), text }).into()),
        ..CompletionItem::default()
    }
}

pub fn complete(workspace: &Workspace, document: &Document, position: Position) -> Option<Vec<CompletionItem>> {
    if !document.is_config && !has_main_key(&document.text.content) {
        return None;
    }
    let word = Word::at(&document.text, document.text.point(position));
    let colon = if word.is_key_without_colon() { ":" } else { "" };
    let placeholder = Replacement { range: word.range.clone(), text: format!("{PLACEHOLDER}{colon}") };
    let repaired = repair(&document.text.replaced(&placeholder));
    let repaired = repaired.filter(|(_, root)| document.is_config || may_become_config(root))?;
    let snapshot = Snapshot::of_repaired(workspace, document, repaired);
    let found = snapshot.root.scalar_at(word.range.start)?;
    if is_json(&document.path.to_string_lossy()) && !found.node.is_delimited {
        return None;
    }
    let offers = offers(&snapshot, &found, &word)?.into_iter().enumerate();
    Some(offers.map(|(place, offer)| item(document, &word, found.node, place, offer)).collect())
}
