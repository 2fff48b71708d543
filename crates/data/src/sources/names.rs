//! Samples' names, which are the same however the samples are listed.

use rustc_hash::FxHashMap;

/// Pictures are compared for at most this many of the names that come twice.
const COMPARED: usize = 32;

/// The parts of a path, without `.`, and with `..` taken back where it can be.
fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

/// Each path from the deepest folder that holds them all. Relative ones start at the working folder.
pub fn below_shared_folder(paths: &[String]) -> Vec<Vec<u8>> {
    let here = std::env::current_dir().unwrap_or_default();
    let paths: Vec<String> = paths.iter().map(|path| parts(&here.join(path).to_string_lossy()).join("/")).collect();
    let mut shared = paths.first().map_or("", String::as_str);
    for path in &paths {
        while !shared.is_empty() && !path.strip_prefix(shared).is_some_and(|rest| rest.starts_with('/')) {
            shared = shared.rsplit_once('/').map_or("", |(folder, _)| folder);
        }
    }
    paths.iter().map(|path| path[shared.len()..].trim_start_matches('/').into()).collect()
}

/// Whether samples with one name show one picture. A name that is stored beside a picture's bytes may be any word.
pub fn tell_apart(names: &[Vec<u8>], is_same_picture: impl Fn(usize, usize) -> bool) -> bool {
    let mut firsts = FxHashMap::default();
    let pairs = names.iter().enumerate().map(|(number, name)| (*firsts.entry(name).or_insert(number), number));
    let namesakes: Vec<_> = pairs.filter(|(first, number)| first != number).collect();
    let mut compared = namesakes.iter().rev().step_by(namesakes.len().div_ceil(COMPARED).max(1));
    compared.all(|&(first, other)| is_same_picture(first, other))
}
