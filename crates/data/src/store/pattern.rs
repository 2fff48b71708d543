//! Patterns of files: `train-*.tar`, and WebDataset's `train-{000..146}.tar`.

use super::Stores;
use crate::array::{DataErrorKind, Fault};
use glob::{Pattern, PatternError};
use std::path::{Path, PathBuf};

/// So many of the files that braces name are looked for at once.
const LOOKED_AHEAD: usize = 1 << 16;

fn has_pattern_signs(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?', '[', '{']))
}

/// A path that exists means itself, whatever its characters.
pub fn is_pattern(store: &Stores, path: &Path) -> bool {
    !store.exists(path) && path.strip_prefix(root_of(store, path)).is_ok_and(has_pattern_signs)
}

/// The path if it is a folder, or else the deepest one above it that exists.
pub fn root_of<'p>(store: &Stores, path: &'p Path) -> &'p Path {
    let is_root = |folder: &&Path| match store.is_remote(path) && *folder != path {
        // A remote store may list nothing, and a host may be written in brackets.
        true => store.exists(path) || !folder.iter().skip(2).any(|part| has_pattern_signs(part.as_ref())),
        false => store.is_folder(folder),
    };
    path.ancestors().find(is_root).unwrap_or(Path::new(""))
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
    let is_lacking = |error: std::io::Error| Fault::of_io(&error, "").kind != DataErrorKind::System;
    let is_no_folder =
        if store.is_remote(folder) { store.list(folder).is_err_and(is_lacking) } else { !store.is_folder(folder) };
    if is_no_folder {
        return Ok(());
    }
    let is_deep = part.as_str() == "**";
    if is_deep {
        walk(store, place, rest, found)?;
    }
    let unlisted = |error| Fault::of_io(&error, "make it readable").within(folder.display());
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

/// Gives `take` each pattern that the braces stand for.
fn expand<E>(pattern: &str, take: &mut dyn FnMut(&str) -> Result<(), E>) -> Result<(), E> {
    let braces = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = braces else { return take(pattern) };
    let mut add = |choice: &str| expand(&format!("{before}{choice}{after}"), take);
    let range = choices.split_once("..").and_then(|(first, last)| {
        Some((first.len(), first.parse::<u64>().ok()?..=last.parse().ok()?)).filter(|(_, range)| !range.is_empty())
    });
    match range {
        Some((width, mut range)) => range.try_for_each(|number| add(&format!("{number:0width$}"))),
        None => choices.split(',').try_for_each(add),
    }
}

fn look_ahead(store: &Stores, root: &Path, pattern: &str) {
    let mut names = Vec::new();
    _ = expand(pattern, &mut |name| {
        names.push(root.join(name));
        if names.len() < LOOKED_AHEAD { Ok(()) } else { Err(()) }
    });
    store.stat_ahead(names.into_iter().filter(|name| !has_pattern_signs(name)));
}

fn add_matches(store: &Stores, root: &Path, pattern: &str, found: &mut Vec<PathBuf>) -> Result<(), Fault> {
    let malformed = |error: PatternError| Fault::usage(format!("it is no pattern: {}; correct it", error.msg));
    let parts = Path::new(pattern).iter().map(|part| Pattern::new(&part.to_string_lossy()).map_err(malformed));
    let before = found.len();
    walk(store, root, &parts.collect::<Result<Vec<_>, _>>()?, found)?;
    let unmatched = || match store.stamp(&root.join(pattern)) {
        Err(fault) if fault.kind == DataErrorKind::System => fault,
        _ => Fault::unreadable(format!("no file matches `{pattern}`; correct the pattern, or restore the file")),
    };
    (found.len() > before).then_some(()).ok_or_else(unmatched)
}

/// Sorted, and relative to `root_of(pattern)`.
pub fn matches(store: &Stores, pattern: &Path) -> Result<Vec<PathBuf>, Fault> {
    let root = root_of(store, pattern);
    let mut found = Vec::new();
    let pattern = pattern.strip_prefix(root).unwrap_or(pattern).to_string_lossy();
    if store.is_remote(root) {
        look_ahead(store, root, &pattern);
    }
    expand(&pattern, &mut |pattern| add_matches(store, root, pattern, &mut found))?;
    found.sort_unstable();
    found.dedup();
    Ok(found.iter().map(|path| path.strip_prefix(root).unwrap_or(path).into()).collect())
}
