//! Errors and warnings about a config, with their places.

use crate::array::printable;
use crate::array::secrets::without_secrets;
use crate::graph::Problem;
use crate::graph::problem::Edit;
use crate::syntax::tree::Span;
use serde::Serialize;
use std::fmt;

/// An error or a warning about a config. It prints as `file:line:column`, the source line and a fix.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the config from loading.
    pub severity: Severity,
    /// Which check found it: `syntax`, `layer`, `spelling`, `structure` or `type`.
    pub stage: &'static str,
    /// The file, or `--set` for an override.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// How many characters it is about.
    #[doc(hidden)]
    #[serde(skip)]
    pub width: usize,
    /// The fix, if an editor can apply it.
    #[doc(hidden)]
    #[serde(skip)]
    pub edit: Option<Edit>,
    /// The JSON Schema finds it too.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_in_schema: bool,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
}

/// Whether a diagnostic stops a config from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
struct Excerpt {
    text: String,
    indent: usize,
    width: usize,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line;
        let column = self.column;
        let [file, message, fix] = [&self.file, &self.message, &self.fix].map(|text| printable(&without_secrets(text)));
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        writeln!(out, "{file}:{line}:{column}: {severity}: {message}")?;
        let gutter = " ".repeat(line.to_string().len());
        if let Some(Excerpt { text, indent, width }) = &self.excerpt {
            writeln!(out, "  {line} | {text}\n  {gutter} | {}{}", " ".repeat(*indent), "^".repeat(*width))?;
        }
        write!(out, "  {gutter} = fix: {fix}")
    }
}

/// A config that does not load.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConfigError {
    /// Every error and warning, in the order of their places.
    pub diagnostics: Vec<Diagnostic>,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut errors_first: Vec<&Diagnostic> = self.diagnostics.iter().collect();
        errors_first.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
        out.write_str(&errors_first.into_iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for ConfigError {}

impl ConfigError {
    /// For a setting that comes from no file.
    #[doc(hidden)]
    pub fn about(name: &str, message: String, fix: &str) -> ConfigError {
        let mut report = Report::default();
        let span = report.add_text(name, "");
        report.error("layer", span, message, fix);
        ConfigError { diagnostics: report.finish() }
    }
}

struct Finding {
    severity: Severity,
    stage: &'static str,
    span: Span,
    message: String,
    fix: String,
    edit: Option<Edit>,
    is_in_schema: bool,
}

impl Finding {
    fn repeats(&self, other: &Finding) -> bool {
        let is_same_check = self.severity == other.severity && self.stage == other.stage;
        let is_same_text = self.message == other.message && self.fix == other.fix;
        is_same_check && is_same_text && self.span == other.span
    }
}

/// More than anyone reads; it bounds the work on a file that is no config at all.
const MOST_FINDINGS: usize = 100;
const EXCERPT_WIDTH: usize = 140;

/// The texts of a config, and what has been found in them.
#[derive(Default)]
pub struct Report {
    texts: Vec<(String, String)>,
    findings: Vec<Finding>,
    /// Repeats included.
    pub errors: usize,
}

impl Report {
    /// The span of the start of the text that is added next.
    pub fn next_start(&self) -> Span {
        Span { file: self.texts.len(), ..Span::default() }
    }

    /// Returns the span of its start.
    pub fn add_text(&mut self, name: &str, text: &str) -> Span {
        let start = self.next_start();
        self.texts.push((name.to_string(), text.to_string()));
        start
    }

    /// Each with its name, in the order that spans count them.
    pub fn texts(&self) -> &[(String, String)] {
        &self.texts
    }

    fn push(&mut self, finding: Finding) {
        self.errors += usize::from(finding.severity == Severity::Error);
        let alike = self.findings.iter().filter(|other| other.severity == finding.severity);
        if alike.count() < MOST_FINDINGS && !self.findings.iter().any(|other| other.repeats(&finding)) {
            self.findings.push(finding);
        }
    }

    pub fn add(&mut self, stage: &'static str, span: Span, problem: Problem) {
        let severity = if problem.is_warning { Severity::Warning } else { Severity::Error };
        let Problem { message, fix, edit, .. } = problem;
        let edit = edit.map(|edit| *edit);
        self.push(Finding { severity, stage, span, message, fix, edit, is_in_schema: false });
    }

    /// Call it once a file has been held to the schema by itself, before any other layer is applied.
    pub fn mark_as_in_schema(&mut self, file: usize) {
        for finding in self.findings.iter_mut().filter(|finding| finding.span.file == file) {
            finding.is_in_schema = matches!(finding.stage, "structure" | "spelling");
        }
    }

    pub fn error(&mut self, stage: &'static str, span: Span, message: impl Into<String>, fix: impl Into<String>) {
        self.add(stage, span, Problem::new(message, fix));
    }

    pub fn respelled(&mut self, span: Span, written: &str, usual: &str, edit: Edit) {
        let message = format!("`{written}` is read as `{usual}`");
        self.add("spelling", span, Problem::new(message, format!("write `{usual}`")).with_edit(edit).warning());
    }

    /// Takes the findings of another report, with more words at the end of each error.
    pub fn adopt(&mut self, other: Report, more: &str) {
        for mut finding in other.findings {
            if finding.severity == Severity::Error {
                finding.message += more;
            }
            self.push(finding);
        }
    }

    pub fn into_type_stage(mut self) -> Report {
        self.findings.iter_mut().for_each(|finding| finding.stage = "type");
        self
    }

    pub fn problem(&mut self, (span, problem): (Span, Problem)) {
        self.add("type", span, problem);
    }

    /// `file:line:column`
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}:{}", self.texts[span.file].0, span.line + 1, span.column + 1)
    }

    fn excerpt(&self, span: Span) -> Option<Excerpt> {
        let line = self.texts[span.file].1.lines().nth(span.line)?;
        // With a secret hidden, its columns would be wrong.
        (without_secrets(line) == line).then_some(())?;
        let skip = if line.chars().count() > EXCERPT_WIDTH { span.column.saturating_sub(EXCERPT_WIDTH / 2) } else { 0 };
        let text: String =
            line.chars().skip(skip).take(EXCERPT_WIDTH).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let indent = (span.column - skip).min(EXCERPT_WIDTH);
        Some(Excerpt { width: span.width.min(text.chars().count().saturating_sub(indent)).max(1), text, indent })
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        let mut findings = std::mem::take(&mut self.findings);
        findings.sort_by_key(|finding| finding.span);
        let describe = |Finding { severity, stage, span, message, fix, edit, is_in_schema }| Diagnostic {
            severity,
            stage,
            file: self.texts[span.file].0.clone(),
            line: span.line + 1,
            column: span.column + 1,
            message,
            fix,
            width: span.width,
            edit,
            is_in_schema,
            excerpt: self.excerpt(span),
        };
        findings.into_iter().map(describe).collect()
    }
}
