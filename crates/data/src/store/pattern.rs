//! Patterns of files: `train-*.tar`, and WebDataset's `train-{000..146}.tar`.

use super::Stores;
use crate::array::Fault;
use glob::{Pattern, PatternError};
use std::path::{Path, PathBuf};

/// A path that exists means itself, whatever its characters.
pub fn is_pattern(store: &Stores, path: &Path) -> bool {
    let rest = || path.strip_prefix(root_of(store, path)).ok()?.to_str();
    !store.exists(path) && rest().is_some_and(|rest| rest.contains(['*', '?', '[', '{']))
}

/// The path if it is a folder, or else the deepest one above it that exists.
pub fn root_of<'p>(store: &Stores, path: &'p Path) -> &'p Path {
    path.ancestors().find(|folder| store.is_folder(folder)).unwrap_or(Path::new(""))
}

/// Adds the files that `parts` match from `place` on. `**` is any depth of folders.
fn walk(store: &Stores, place: &Path, parts: &[Pattern], found: &mut Vec<PathBuf>) -> Result<(), Fault> {
    let [part, rest @ ..] = parts else {
        found.extend((store.exists(place) && !store.is_folder(place)).then(|| place.into()));
        return Ok(());
    };
    if !part.as_str().contains(['*', '?', '[']) {
        return walk(store, &place.join(part.as_str()), rest, found);
    }
    let folder = if place == Path::new("") { Path::new(".") } else { place };
    if !store.is_folder(folder) {
        return Ok(());
    }
    let is_deep = part.as_str() == "**";
    if is_deep {
        walk(store, place, rest, found)?;
    }
    let unlisted = |error| Fault::unreadable(format!("{}: {error}; make it readable", folder.display()));
    for (name, is_folder) in store.list(folder).map_err(unlisted)? {
        let fits = name.to_str().is_some_and(|name| part.matches(name));
        if fits && is_folder {
            walk(store, &place.join(name), if is_deep { parts } else { rest }, found)?;
        } else if fits && rest.is_empty() && !is_deep {
            found.push(place.join(name));
        }
    }
    Ok(())
}

fn add_matches(store: &Stores, root: &Path, pattern: &str, found: &mut Vec<PathBuf>) -> Result<(), Fault> {
    let braces = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    if let Some((before, (choices, after))) = braces {
        let mut add = |choice: &str| add_matches(store, root, &format!("{before}{choice}{after}"), found);
        let range = choices.split_once("..").and_then(|(first, last)| {
            Some((first.len(), first.parse::<u64>().ok()?..=last.parse().ok()?)).filter(|(_, range)| !range.is_empty())
        });
        return match range {
            Some((width, mut range)) => range.try_for_each(|number| add(&format!("{number:0width$}"))),
            None => choices.split(',').try_for_each(add),
        };
    }
    let malformed = |error: PatternError| Fault::usage(format!("it is no pattern: {}; correct it", error.msg));
    let parts = Path::new(pattern).iter().map(|part| Pattern::new(&part.to_string_lossy()).map_err(malformed));
    let before = found.len();
    walk(store, root, &parts.collect::<Result<Vec<_>, _>>()?, found)?;
    let unmatched =
        || Fault::unreadable(format!("no file matches `{pattern}`; correct the pattern, or restore the file"));
    (found.len() > before).then_some(()).ok_or_else(unmatched)
}

/// Sorted, and relative to `root_of(pattern)`.
pub fn matches(store: &Stores, pattern: &Path) -> Result<Vec<PathBuf>, Fault> {
    let root = root_of(store, pattern);
    let mut found = Vec::new();
    add_matches(store, root, &pattern.strip_prefix(root).unwrap_or(pattern).to_string_lossy(), &mut found)?;
    found.sort_unstable();
    found.dedup();
    Ok(found.iter().map(|path| path.strip_prefix(root).unwrap_or(path).into()).collect())
}
