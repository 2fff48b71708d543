//! A file's text, and the way between the compiler's points and the editor's positions.

use crate::config::syntax::concrete::Point;
use crate::config::text::tidy;
use lsp_types::{Position, TextEdit};
use serde_json::Value as Json;
use std::ops::Range;
use std::sync::Arc;

const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// What the editor's columns count.
#[derive(Clone, Copy, Default)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// UTF-16 if the editor takes it: other servers on the same file use it, and editors want all to agree.
    pub fn choose(offered: &Json) -> Encoding {
        let is_offered = |one: &Encoding| offered.as_array().is_some_and(|names| names.contains(&one.name().into()));
        [Encoding::Utf16, Encoding::Utf32, Encoding::Utf8].into_iter().find(is_offered).unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        match self {
            Encoding::Utf8 => "utf-8",
            Encoding::Utf16 => "utf-16",
            Encoding::Utf32 => "utf-32",
        }
    }

    fn units(self, character: char) -> usize {
        match self {
            Encoding::Utf8 => character.len_utf8(),
            Encoding::Utf16 => character.len_utf16(),
            Encoding::Utf32 => 1,
        }
    }
}

pub struct Replacement {
    pub range: Range<Point>,
    pub text: String,
}

impl Replacement {
    pub fn insertion(point: Point, text: String) -> Replacement {
        Replacement { range: point..point, text }
    }
}

#[derive(Clone)]
pub struct Text {
    /// As the compiler reads it: lines end in `\n`, and there is no byte-order mark.
    pub content: Arc<str>,
    /// The editor's columns that the mark takes on the first line.
    mark_width: usize,
    newline: &'static str,
    encoding: Encoding,
}

impl Text {
    pub fn new(written: &str, encoding: Encoding) -> Text {
        let marks = written.chars().take_while(|character| *character == BYTE_ORDER_MARK);
        Text {
            content: tidy(written).into(),
            mark_width: marks.map(|mark| encoding.units(mark)).sum(),
            newline: if written.contains("\r\n") { "\r\n" } else { "\n" },
            encoding,
        }
    }

    pub fn line(&self, number: usize) -> &str {
        self.content.split('\n').nth(number).unwrap_or_default()
    }

    pub fn line_end(&self, line: usize) -> Point {
        Point { line, column: self.line(line).chars().count() }
    }

    /// The nearest point that the text has.
    pub fn clamp(&self, point: Point) -> Point {
        let last_line = self.content.matches('\n').count();
        point.min(self.line_end(point.line.min(last_line)))
    }

    fn margin(&self, line: usize) -> usize {
        if line == 0 { self.mark_width } else { 0 }
    }

    pub fn point(&self, position: Position) -> Point {
        let line = position.line as usize;
        let mut units = self.margin(line);
        let is_before = |character: &char| {
            units += self.encoding.units(*character);
            units <= position.character as usize
        };
        self.clamp(Point { line, column: self.line(line).chars().take_while(is_before).count() })
    }

    pub fn position(&self, point: Point) -> Position {
        let Point { line, column } = self.clamp(point);
        let units: usize = self.line(line).chars().take(column).map(|one| self.encoding.units(one)).sum();
        Position::new(line as u32, (self.margin(line) + units) as u32)
    }

    pub fn range(&self, range: &Range<Point>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(range.start), self.position(range.end))
    }

    /// In bytes of `content`.
    fn offset(&self, point: Point) -> usize {
        let Point { line, column } = self.clamp(point);
        let lines_before: usize = self.content.split_inclusive('\n').take(line).map(str::len).sum();
        lines_before + self.line(line).chars().take(column).map(char::len_utf8).sum::<usize>()
    }

    pub fn slice(&self, range: &Range<Point>) -> &str {
        self.content.get(self.offset(range.start)..self.offset(range.end)).unwrap_or_default()
    }

    pub fn replaced(&self, Replacement { range, text }: &Replacement) -> String {
        [&self.content[..self.offset(range.start)], text, &self.content[self.offset(range.end)..]].concat()
    }

    pub fn edit(&self, Replacement { range, text }: &Replacement) -> TextEdit {
        TextEdit::new(self.range(range), text.replace('\n', self.newline))
    }
}
