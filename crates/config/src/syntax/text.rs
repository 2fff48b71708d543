//! From bytes to text, however an editor saved them.

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line} is not UTF-8")]
pub struct NotText {
    line: usize,
}

/// UTF-8, or the UTF-16 with a byte-order mark that Windows tools write. Lines end in `\n`.
#[inline]
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_bad = |line: &str| line.contains(char::REPLACEMENT_CHARACTER);
    match is_malformed.then(|| text.lines().position(is_bad)).flatten() {
        Some(line) => Err(NotText { line: line + 1 }),
        // UTF-8 allows zeros, so many a file that is no such text would pass.
        None if text.lines().take(1).any(|line| line.contains('\0')) => Err(NotText { line: 1 }),
        None => Ok(tidy(&text)),
    }
}

#[inline]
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
