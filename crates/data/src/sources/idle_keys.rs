//! Warnings for keys of `data` that an input has no use for.

use crate::settings::Settings;
use std::path::Path;

/// Each key comes with whether it is set to no effect, and why that is.
pub fn warn_of_idle_keys(settings: &Settings, input: &Path, keys: &[(&str, bool, &str)]) {
    for (key, _, reason) in keys.iter().filter(|(_, is_idle, _)| *is_idle) {
        settings.notices.post(&format!("idle data.{key}"), || {
            format!("`data.{key}` has no effect on {}: {reason}; remove it, or give a folder", input.display())
        });
    }
}
