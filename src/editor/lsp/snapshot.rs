//! A document as it is written and as the compiler sees it, for the time of one request.

use super::repair::repair;
use super::workspace::{Document, Workspace};
use crate::config::load::analysis::Analysis;
use crate::config::load::layer::resolve;
use crate::config::syntax::concrete::Node;
use crate::config::syntax::tree::{Entry, Span};
use crate::graph::KeyPath;
use crate::graph::problem::Key;
use lsp_types::Location;

pub struct Snapshot<'a> {
    pub workspace: &'a Workspace,
    pub document: &'a Document,
    pub root: Node,
    pub analysis: Analysis,
}

/// A path with `None` for each index, which is easier to match.
pub fn names(path: &[Key]) -> Vec<Option<&str>> {
    path.iter().map(|key| if let Key::Name(name) = key { Some(name.as_str()) } else { None }).collect()
}

impl<'a> Snapshot<'a> {
    pub fn new(workspace: &'a Workspace, document: &'a Document) -> Option<Snapshot<'a>> {
        Some(Snapshot::of_repaired(workspace, document, repair(&document.text.content)?))
    }

    pub fn of_repaired(workspace: &'a Workspace, document: &'a Document, (text, root): (String, Node)) -> Snapshot<'a> {
        Snapshot { workspace, document, root, analysis: workspace.analyse_with(document, &document.identity, &text) }
    }

    /// What a path of `set` leads to.
    pub fn resolve(&self, dotted: &str) -> Option<KeyPath> {
        resolve(&self.analysis.layered, dotted)
    }

    /// The setting that a place in the text is about. It differs from the written path under `set` and `<<`.
    pub fn setting(&self, written: &KeyPath) -> Option<KeyPath> {
        let mut path = match names(&written.0)[..] {
            [Some("set"), Some(dotted), ..] => self.resolve(dotted)?.join(&KeyPath(written.0[2..].to_vec())),
            _ => written.clone(),
        };
        path.0.retain(|key| !matches!(key, Key::Name(name) if name == "<<"));
        Some(path)
    }

    /// The entries of a top-level key, from all layers.
    pub fn section(&self, key: &str) -> impl Iterator<Item = &Entry> {
        let entries = self.analysis.layered.get(key).map_or(&[][..], |section| section.entries());
        entries.iter().filter(|entry| !entry.value.is_null())
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        let (name, _) = self.analysis.texts.get(span.file)?;
        let file = self.workspace.file(&self.analysis, name)?;
        Some(Location::new(file.uri, file.text.range(&span.range())))
    }
}
