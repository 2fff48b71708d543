//! From bytes to text, however an editor saved them.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line} is not UTF-8")]
pub struct NotText {
    line: usize,
}

/// UTF-8, or the UTF-16 that Windows tools write. Lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    // A byte-order mark overrules this. Without one, YAML's rule holds: a zero beside the first character.
    let unmarked = match bytes {
        [0, ..] => UTF_16BE,
        [_, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = unmarked.decode(bytes);
    let is_bad = |line: &str| line.contains(char::REPLACEMENT_CHARACTER);
    match is_malformed.then(|| text.lines().position(is_bad)).flatten() {
        Some(line) => Err(NotText { line: line + 1 }),
        None if text.starts_with('\0') => Err(NotText { line: 1 }),
        None => Ok(tidy(&text)),
    }
}

pub fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Names a character that word processors and web pages put in, and the fix.
pub fn lookalike(character: char) -> Option<(&'static str, &'static str)> {
    match character {
        '\u{A0}' | '\u{2007}' | '\u{202F}' | '\u{3000}' => {
            Some(("a non-breaking space", "replace it with a plain space"))
        }
        '\u{200B}' | '\u{2060}' | '\u{FEFF}' => Some(("an invisible character", "delete it")),
        '“' | '”' | '„' | '‘' | '’' => Some(("a curly quote", "use straight quotes")),
        '\u{2212}' => Some(("a typographic minus", "use `-`")),
        _ => None,
    }
}
