//! Errors and warnings about a config, with their places.

use crate::array::printable;
use crate::graph::Problem;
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
        let [file, message, fix] = [&self.file, &self.message, &self.fix].map(|text| printable(text));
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

#[derive(PartialEq)]
struct Finding {
    severity: Severity,
    stage: &'static str,
    span: Span,
    message: String,
    fix: String,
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

    pub fn add(&mut self, severity: Severity, stage: &'static str, span: Span, message: String, fix: String) {
        self.errors += usize::from(severity == Severity::Error);
        let finding = Finding { severity, stage, span, message, fix };
        let alike = self.findings.iter().filter(|other| other.severity == severity);
        if alike.count() < MOST_FINDINGS && !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    pub fn error(&mut self, stage: &'static str, span: Span, message: impl Into<String>, fix: impl Into<String>) {
        self.add(Severity::Error, stage, span, message.into(), fix.into());
    }

    pub fn respelled(&mut self, span: Span, written: &str, usual: &str) {
        let message = format!("`{written}` is read as `{usual}`");
        self.add(Severity::Warning, "spelling", span, message, format!("write `{usual}`"));
    }

    /// Takes the findings of another report, with more words at the end of each error.
    pub fn adopt(&mut self, other: Report, more: &str) {
        for Finding { severity, stage, span, message, fix } in other.findings {
            self.add(severity, stage, span, if severity == Severity::Error { message + more } else { message }, fix);
        }
    }

    pub fn into_type_stage(mut self) -> Report {
        self.findings.iter_mut().for_each(|finding| finding.stage = "type");
        self
    }

    pub fn problem(&mut self, (span, problem): (Span, Problem)) {
        let severity = if problem.is_warning { Severity::Warning } else { Severity::Error };
        self.add(severity, "type", span, problem.message, problem.fix);
    }

    /// `file:line:column`
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}:{}", self.texts[span.file].0, span.line + 1, span.column + 1)
    }

    fn excerpt(&self, span: Span) -> Option<Excerpt> {
        let line = self.texts[span.file].1.lines().nth(span.line)?;
        let skip = if line.chars().count() > EXCERPT_WIDTH { span.column.saturating_sub(EXCERPT_WIDTH / 2) } else { 0 };
        let text: String =
            line.chars().skip(skip).take(EXCERPT_WIDTH).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let indent = (span.column - skip).min(EXCERPT_WIDTH);
        Some(Excerpt { width: span.width.min(text.chars().count().saturating_sub(indent)).max(1), text, indent })
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        let mut findings = std::mem::take(&mut self.findings);
        findings.sort_by_key(|finding| finding.span);
        let describe = |Finding { severity, stage, span, message, fix }| {
            let file = self.texts[span.file].0.clone();
            let excerpt = self.excerpt(span);
            Diagnostic { severity, stage, file, line: span.line + 1, column: span.column + 1, message, fix, excerpt }
        };
        findings.into_iter().map(describe).collect()
    }
}
