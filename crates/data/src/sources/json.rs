//! JSON as Python writes it, which may hold `NaN`, `Infinity` and half a surrogate pair.

use crate::array::Fault;
use crate::graph::limits;
use serde_json::Value;

/// In memory, a list of small numbers takes so many bytes for each of its text.
const GROWTH: usize = 32;
const NO_NUMBERS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// Whether there is room for the values of so long a text.
pub fn admit(text: &[u8]) -> Result<(), Fault> {
    limits::IMAGE.admit(&[text.len(), GROWTH]).map(drop).map_err(|fault| fault.within("to hold its values"))
}

/// The UTF-16 unit of the `\u` escape that `rest` starts with.
fn escaped_unit(rest: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(rest.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16).ok()
}

/// With `null` for what is no number, and U+FFFD for half a pair. `None` if it has neither.
pub fn strict(text: &[u8]) -> Option<Vec<u8>> {
    let mut copy = Vec::with_capacity(text.len());
    let mut is_in_string = false;
    let mut rest = text;
    while let [byte, ..] = rest {
        let no_number = || NO_NUMBERS.iter().find(|word| rest.starts_with(word));
        let (len, written): (usize, &[u8]) = match (is_in_string, byte, escaped_unit(rest)) {
            (true, _, Some(0xD800..0xDC00)) if matches!(escaped_unit(&rest[6..]), Some(0xDC00..0xE000)) => {
                (12, &rest[..12])
            }
            (true, _, Some(0xD800..0xE000)) => (6, b"\\ufffd"),
            (true, b'\\', _) if rest.len() > 1 => (2, &rest[..2]),
            (false, b'N' | b'I' | b'-', _) => no_number().map_or((1, &rest[..1]), |word| (word.len(), b"null")),
            _ => (1, &rest[..1]),
        };
        is_in_string ^= *byte == b'"';
        copy.extend_from_slice(written);
        rest = &rest[len..];
    }
    (copy != text).then_some(copy)
}

pub fn parse(text: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(text).or_else(|error| serde_json::from_slice(&strict(text).ok_or(error)?))
}
