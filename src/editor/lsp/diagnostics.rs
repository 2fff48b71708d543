//! The compiler's diagnostics, in the editor's terms.

use super::text::Text;
use super::workspace::{Document, Workspace};
use crate::array::printable;
use crate::config::diagnostic::{Diagnostic, Severity};
use crate::config::load::analysis::Analysis;
use crate::config::load::files::identity;
use crate::config::syntax::concrete::{Node, Point, parse};
use lsp_types::{
    DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, PublishDiagnosticsParams, Uri,
};
use std::ops::Range;
use std::path::Path;

pub fn start_of(diagnostic: &Diagnostic) -> Point {
    Point { line: diagnostic.line - 1, column: diagnostic.column - 1 }
}

/// What has no width of its own, such as a list or a whole file, gets the rest of its line.
fn range_in(text: &Text, diagnostic: &Diagnostic) -> Range<Point> {
    let start = text.clamp(start_of(diagnostic));
    start..if diagnostic.width > 0 { start.right(diagnostic.width) } else { text.line_end(start.line) }
}

fn is_own(analysis: &Analysis, diagnostic: &Diagnostic) -> bool {
    analysis.texts.first().is_some_and(|(name, _)| *name == diagnostic.file)
}

/// The entry of `inherit` that names a file, or all of them if another file lies between.
fn inherit_range(document: &Document, file: &str) -> Option<Range<Point>> {
    let root = parse(&document.text.content).ok()?;
    let bases = root.get("inherit")?;
    let folder = document.path.parent()?;
    let wanted = identity(Path::new(file));
    let names_it = |base: &&Node| base.text().is_some_and(|name| identity(&folder.join(name)) == wanted);
    Some(bases.scalars().into_iter().find(names_it).unwrap_or(bases).range.clone())
}

/// One in an inherited file is marked at `inherit`, with a link to its place.
pub fn convert(
    workspace: &Workspace,
    document: &Document,
    analysis: &Analysis,
    diagnostic: &Diagnostic,
) -> lsp_types::Diagnostic {
    let is_error = diagnostic.severity == Severity::Error;
    let mut converted = lsp_types::Diagnostic {
        range: document.text.range(&range_in(&document.text, diagnostic)),
        severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        code: Some(NumberOrString::String(diagnostic.stage.to_string())),
        source: Some("augspec".to_string()),
        message: format!("{}\nfix: {}", printable(&diagnostic.message), printable(&diagnostic.fix)),
        ..Default::default()
    };
    if !is_own(analysis, diagnostic) {
        let name = Path::new(&diagnostic.file).file_name().unwrap_or_default().to_string_lossy();
        converted.message.insert_str(0, &format!("{}:{}:{}: ", printable(&name), diagnostic.line, diagnostic.column));
        converted.range = document.text.range(&inherit_range(document, &diagnostic.file).unwrap_or_default());
        converted.related_information = workspace.file(analysis, &diagnostic.file).map(|file| {
            let location = Location::new(file.uri, file.text.range(&range_in(&file.text, diagnostic)));
            vec![DiagnosticRelatedInformation { location, message: printable(&diagnostic.message) }]
        });
    }
    converted
}

pub fn check(workspace: &mut Workspace, uri: &Uri) -> Option<PublishDiagnosticsParams> {
    let document = workspace.document(uri)?;
    let analysis = workspace.analyse(document);
    let leaves_to_schema = workspace.leaves_to_schema(document);
    let is_said_already = |one: &Diagnostic| leaves_to_schema && one.is_in_schema && is_own(&analysis, one);
    let unsaid = analysis.diagnostics.iter().filter(|one| !is_said_already(one));
    let diagnostics = unsaid.map(|one| convert(workspace, document, &analysis, one)).collect();
    let params = PublishDiagnosticsParams::new(uri.clone(), diagnostics, Some(document.version));
    workspace.note_reads(uri, analysis.files);
    Some(params)
}
