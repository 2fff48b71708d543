//! Patterns of files: `train-*.tar`, and WebDataset's `train-{000..146}.tar`.

use crate::array::Fault;
use glob::{MatchOptions, Pattern};
use std::path::{Path, PathBuf};

/// A path that exists means itself, whatever its characters.
pub fn is_pattern(path: &Path) -> bool {
    !path.exists()
        && path
            .strip_prefix(start_of(path))
            .ok()
            .and_then(Path::to_str)
            .is_some_and(|rest| rest.contains(['*', '?', '[', '{']))
}

/// The deepest folder above it that exists.
pub fn start_of(path: &Path) -> &Path {
    path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new(""))
}

fn add_matches(root: &Path, pattern: &str, found: &mut Vec<PathBuf>) -> Result<(), Fault> {
    let braces = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    if let Some((before, (choices, after))) = braces {
        let mut add = |choice: &str| add_matches(root, &format!("{before}{choice}{after}"), found);
        let range = choices.split_once("..").and_then(|(first, last)| {
            Some((first.len(), first.parse::<u64>().ok()?..=last.parse().ok()?)).filter(|(_, range)| !range.is_empty())
        });
        return match range {
            Some((width, mut range)) => range.try_for_each(|number| add(&format!("{number:0width$}"))),
            None => choices.split(',').try_for_each(add),
        };
    }
    let whole = Path::new(&Pattern::escape(&root.to_string_lossy())).join(pattern);
    let before = found.len();
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let malformed = |error: glob::PatternError| Fault::usage(format!("it is no pattern: {}; correct it", error.msg));
    for path in glob::glob_with(&whole.to_string_lossy(), options).map_err(malformed)? {
        let path = path.map_err(|error| Fault::unreadable(format!("{error}; make it readable")))?;
        // Matches come without a leading `./`.
        let start = root.strip_prefix(".").unwrap_or(root);
        let relative = path.strip_prefix(root).or_else(|_| path.strip_prefix(start)).unwrap_or(&path);
        found.extend((!path.is_dir()).then(|| relative.to_path_buf()));
    }
    match found.len() > before {
        true => Ok(()),
        false => {
            Err(Fault::unreadable(format!("no file matches `{pattern}`; correct the pattern, or restore the file")))
        }
    }
}

/// Sorted, and relative to `start_of(pattern)`.
pub fn matches(pattern: &Path) -> Result<Vec<PathBuf>, Fault> {
    let root = start_of(pattern);
    let mut found = Vec::new();
    add_matches(root, &pattern.strip_prefix(root).unwrap_or(pattern).to_string_lossy(), &mut found)?;
    found.sort_unstable();
    found.dedup();
    Ok(found)
}
