//! Markdown in which users' text stays text.

use crate::array::printable;
use lsp_types::{MarkupContent, MarkupKind};

pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for line in text.lines() {
        // An indented line would be a block of code, and show its backslashes.
        for character in printable(line.trim()).chars() {
            escaped.extend(character.is_ascii_punctuation().then_some('\\'));
            escaped.push(character);
        }
        escaped.push('\n');
    }
    escaped.trim_end().to_string()
}

/// A span of code, with more backticks around it than any run in it.
pub fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", printable(text))
}

pub fn markup(paragraphs: &[String]) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") }
}
