//! Go to definition: of a variable, a field, what a path of `set` names, and an inherited file.

use super::snapshot::Snapshot;
use super::symbol::{Meaning, Symbol};
use super::workspace::{Document, Workspace};
use crate::config::load::files::identity;
use crate::config::syntax::tree::Span;
use crate::graph::KeyPath;
use lsp_types::{Location, Position};
use std::path::Path;

fn declaration(snapshot: &Snapshot, section: &str, name: &str) -> Option<Span> {
    snapshot.section(section).find(|entry| entry.key == name).map(|entry| entry.span)
}

fn field(snapshot: &Snapshot, name: &str, path: &KeyPath) -> Option<Span> {
    let Some(maker) = snapshot.maker_of(name, &path.0) else { return declaration(snapshot, "inputs", name) };
    let layered = &snapshot.analysis.layered;
    let into = layered.at(&maker.name("into").0).and_then(|into| into.find(&|one| one.text() == Some(name)));
    Some(into.map_or_else(|| layered.locate(maker, layered.span), |into| into.span))
}

/// The step's id, or else the innermost key of the path that is written elsewhere than in this `set`.
fn set_target(snapshot: &Snapshot, target: &KeyPath, line: usize) -> Option<Span> {
    let layered = &snapshot.analysis.layered;
    let place = |depth: usize| {
        let path = KeyPath(target.0[..depth].to_vec());
        layered.at(&path.name("id").0).map_or_else(|| layered.locate(&path, layered.span), |id| id.span)
    };
    (1..=target.0.len()).rev().map(place).find(|span| span.file != 0 || span.line != line)
}

fn inherited_file(snapshot: &Snapshot, written: &str) -> Option<Span> {
    let wanted = identity(&snapshot.document.path.parent()?.join(written));
    let file = snapshot.analysis.texts.iter().position(|(name, _)| identity(Path::new(name)) == wanted)?;
    Some(Span { file, ..Span::default() })
}

pub fn definition(workspace: &Workspace, document: &Document, position: Position) -> Option<Location> {
    let snapshot = Snapshot::new(workspace, document)?;
    let Symbol { meaning, range } = snapshot.symbol_at(document.text.point(position))?;
    snapshot.location(match meaning {
        Meaning::Variable(name) => declaration(&snapshot, "variables", &name)?,
        Meaning::Field(name, path) => field(&snapshot, &name, &path)?,
        Meaning::InheritedFile(written) => inherited_file(&snapshot, &written)?,
        Meaning::SetTarget(target) => set_target(&snapshot, &target, range.start.line)?,
        Meaning::Key(_) | Meaning::Value(..) => return None,
    })
}
