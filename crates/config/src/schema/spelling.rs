//! The other spellings that the loader takes, and help for those that it does not.

use crate::syntax::tree::Item;

fn squashed(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "").replace("blurred", "blured")
}

pub fn is_same_name(written: &str, usual: &str) -> bool {
    written == usual || squashed(written) == squashed(usual)
}

/// The known name that `written` is a spelling of.
pub fn usual<'a>(written: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    known.clone().find(|name| *name == written).or_else(|| known.into_iter().find(|name| is_same_name(written, name)))
}

/// What a text stands for where no text is wanted, with its usual spelling.
pub fn read_as_value(text: &str) -> Option<(Item, String)> {
    Some(match text.to_lowercase().trim() {
        "none" | "null" => (Item::Null, "null".into()),
        "yes" | "true" | "on" => (Item::Bool(true), "true".into()),
        "no" | "false" | "off" => (Item::Bool(false), "false".into()),
        number => match number.parse::<i128>() {
            Ok(integer) => (Item::Integer(integer), integer.to_string()),
            Err(_) => number.parse().ok().map(|float: f64| (Item::Float(float), format!("{float:?}")))?,
        },
    })
}

/// How to write a number or a list that was written as in Python or in prose.
pub fn how_to_write(text: &str) -> Option<String> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let both = |separator: char| text.split_once(separator).and_then(|(a, b)| Some((number(a)?, number(b)?)));
    if text.starts_with("${") {
        Some("resolve OmegaConf's `${…}` first, or use `variables` and `$name`".to_string())
    } else if text.contains('$') {
        Some(format!("write arithmetic as `$({})`", text.replace('$', "")))
    } else if text.starts_with('(') && text.ends_with(')') {
        Some(format!("write a list in square brackets: `{}`", text.replace('(', "[").replace(')', "]")))
    } else if text.starts_with('(') {
        Some(format!("write a list in square brackets: `{}, ...]`", text.replace('(', "[")))
    } else if let Some((above, below)) = both('/') {
        Some(format!("write it as a decimal: `{:?}`", above / below))
    } else if text.contains(", ") && both(',').is_some() {
        Some(format!("write a list in square brackets: `[{text}]`"))
    } else if both(',').is_some() {
        Some(format!("write a decimal point, `{}`, or a list, `[{}]`", text.replace(',', "."), text.replace(',', ", ")))
    } else if let Some((height, width)) = both('x').or(both('×')) {
        Some(format!("write `[height, width]`, as in `[{height}, {width}]`"))
    } else {
        text.strip_suffix('%')
            .and_then(number)
            .map(|percent| format!("write it as a fraction: `{:?}`", percent / 100.0))
    }
}
