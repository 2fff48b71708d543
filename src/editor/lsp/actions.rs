//! Code actions: the compiler's fixes, as edits of the text.

use super::diagnostics::{convert, start_of};
use super::edits::{Source, as_item};
use super::text::Replacement;
use super::workspace::{Document, File, Workspace};
use crate::array::printable;
use crate::config::diagnostic::Diagnostic;
use crate::config::load::analysis::Analysis;
use crate::config::yaml::inline;
use crate::graph::KeyPath;
use crate::graph::problem::Edit;
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, WorkspaceEdit};
use serde_json::Value as Json;

struct Fix {
    title: String,
    file: File,
    replacement: Replacement,
}

struct Fixer<'a> {
    workspace: &'a Workspace,
    document: &'a Document,
    analysis: Analysis,
}

impl Fixer<'_> {
    fn fix_in(&self, name: &str, title: String, change: impl FnOnce(&Source) -> Option<Replacement>) -> Option<Fix> {
        let file = self.workspace.file(&self.analysis, name)?;
        let replacement = change(&Source::new(name, &file.text)?)?;
        Some(Fix { title, file, replacement })
    }

    /// In the nearest layer that says anything about this input.
    fn declare(&self, input: &str, key: &str, value: &Json) -> Option<Fix> {
        let title = format!("Declare `{key}: {}` for `{input}`", inline(value));
        let prefix = format!("inputs.{input}.");
        let add = |source: &Source| {
            if let Some(declared) = source.root.at(&KeyPath::of(&["inputs", input]).0) {
                return source.add_entry(declared, key, value);
            }
            let set = source.root.get("set")?;
            set.entries().find(|(path, _)| path.text().is_some_and(|path| path.starts_with(&prefix)))?;
            source.add_entry(set, &format!("{prefix}{key}"), value)
        };
        self.analysis.texts.iter().find_map(|(name, _)| self.fix_in(name, title.clone(), add))
    }

    fn candidates(&self, diagnostic: &Diagnostic, edit: &Edit) -> Vec<Fix> {
        let file = &diagnostic.file;
        let point = start_of(diagnostic);
        let fix = match edit {
            Edit::Rename { written, meant } => {
                self.fix_in(file, format!("Write `{meant}`"), |source| source.rename(point, written, meant))
            }
            Edit::Replace(yaml) => self.fix_in(file, format!("Write `{yaml}`"), |source| source.replace(point, yaml)),
            Edit::InsertStep(step) => {
                let title = format!("Add `{}` before this step", as_item(step));
                self.fix_in(file, title, |source| source.insert_step(point, step))
            }
            Edit::Declare { field, key, values } => {
                // A view may come from any input. Trying them tells which.
                let inputs = &self.analysis.typing.inputs;
                let sources = inputs.keys().filter(|input| *input == field || !inputs.contains_key(field));
                let pairs = sources.flat_map(|input| values.iter().map(move |value| (input, value)));
                return pairs.filter_map(|(input, value)| self.declare(input, key, value)).collect();
            }
        };
        Vec::from_iter(fix)
    }

    /// The compiler has the last word: a step that is put into a `one of`, for one, is just another branch.
    fn helps(&self, fix: &Fix, diagnostic: &Diagnostic) -> bool {
        let fixed = fix.file.text.replaced(&fix.replacement);
        let left = self.workspace.analyse_with(self.document, &fix.file.identity, &fixed).diagnostics;
        let count = |all: &[Diagnostic]| all.iter().filter(|other| other.message == diagnostic.message).count();
        // Of a name that is misspelt twice, the second may be reported only once the first is right.
        let is_rename = matches!(diagnostic.edit, Some(Edit::Rename { .. }));
        let breaks_syntax =
            left.iter().any(|other| other.stage == "syntax" && !self.analysis.diagnostics.contains(other));
        !breaks_syntax && (is_rename || count(&left) < count(&self.analysis.diagnostics))
    }

    fn action(&self, fix: Fix, fixed: lsp_types::Diagnostic, is_only_one: bool) -> CodeAction {
        let Fix { mut title, file, replacement } = fix;
        if file.identity != self.document.identity {
            title += &format!(", in {}", file.identity.file_name().unwrap_or_default().display());
        }
        CodeAction {
            title: printable(&title),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![fixed]),
            edit: Some(WorkspaceEdit::new([(file.uri, vec![file.text.edit(&replacement)])].into())),
            is_preferred: Some(is_only_one),
            ..CodeAction::default()
        }
    }
}

/// The fixes for the diagnostics on the lines that are asked about.
pub fn actions(workspace: &Workspace, document: &Document, params: &CodeActionParams) -> Vec<CodeAction> {
    if params.context.only.as_ref().is_some_and(|kinds| !kinds.contains(&CodeActionKind::QUICKFIX)) {
        return Vec::new();
    }
    let fixer = Fixer { workspace, document, analysis: workspace.analyse(document) };
    let mut actions = Vec::new();
    for diagnostic in &fixer.analysis.diagnostics {
        let Some(edit) = &diagnostic.edit else { continue };
        let shown = convert(workspace, document, &fixer.analysis, diagnostic);
        if shown.range.end.line < params.range.start.line || shown.range.start.line > params.range.end.line {
            continue;
        }
        let mut fixes = fixer.candidates(diagnostic, edit);
        fixes.retain(|fix| fixer.helps(fix, diagnostic));
        let is_only_one = fixes.len() == 1;
        actions.extend(fixes.into_iter().map(|fix| fixer.action(fix, shown.clone(), is_only_one)));
    }
    actions
}
