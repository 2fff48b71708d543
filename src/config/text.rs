//! From bytes to text, however an editor saved them.

/// UTF-8 or UTF-16, with or without a byte-order mark. Lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (units, rest) = bytes.as_chunks();
        let text = char::decode_utf16(units.iter().map(|pair| unit(*pair))).collect::<Result<String, _>>();
        text.ok().filter(|_| rest.is_empty()).ok_or("it starts as UTF-16, but is none".to_string())
    };
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] => Err("it is UTF-32, or no text".to_string()),
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, ..] => utf16(u16::from_be_bytes),
        _ => std::str::from_utf8(bytes).map(str::to_string).map_err(|error| {
            let line = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
            format!("line {line} is not UTF-8")
        }),
    };
    text.map(|text| tidy(&text))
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
