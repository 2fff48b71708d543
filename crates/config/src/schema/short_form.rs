//! The short form: the keys of a first `cropping` step, at the top level of a config.

use super::{WHOLE, keys_of};
use crate::graph::operator::Operator;
use crate::ops::Cropping;
use crate::ops::step::OPTION_KEYS;
use crate::syntax::tree::{Placed, Tree, wrong};

/// The key that the short form always has.
pub const MAIN_KEY: &str = "dest size";

pub fn keys() -> impl Iterator<Item = &'static str> {
    keys_of(&WHOLE["definitions"]["step"]["properties"][Cropping::NAME]).filter(|key| !OPTION_KEYS.contains(key))
}

/// A path into the step leads to the top level.
pub fn redirected<'a>(path: &'a str, config: &Tree) -> &'a str {
    path.strip_prefix("steps.cropping.").filter(|_| config.get(MAIN_KEY).is_some()).unwrap_or(path)
}

/// A config needs `steps` or the short form.
pub fn check(config: &Tree) -> Placed {
    match keys().find_map(|key| config.entry(key)) {
        Some(entry) if config.get(MAIN_KEY).is_none() => {
            let message = format!("`{}` is a key of `cropping`, which needs `dest size`", entry.key);
            wrong(entry.span, message, "add the side of `src`, as in `dest size: 64`")
        }
        None if config.get("steps").is_none() => {
            let fix = "add `steps`, or `dest size` for cropping; `steps: []` only reads and formats";
            wrong(config.span, "the config has no steps", fix)
        }
        _ => Ok(()),
    }
}
