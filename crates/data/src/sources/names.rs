//! Samples' names, which are the same however the samples are listed.

use crate::store::url::{Resolve, bare};
use rustc_hash::{FxHashMap, FxHashSet};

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
    let whole = |path: &str| parts(&here.resolve(path).to_string_lossy()).join("/").into_bytes();
    // A query that only signs a URL changes with each signing. Another may be what tells the pictures apart.
    let signed = || paths.iter().filter(|path| bare(path) != **path);
    let only_sign =
        signed().map(|path| bare(path)).collect::<FxHashSet<_>>().len() == FxHashSet::from_iter(signed()).len();
    without_shared_folders(paths.iter().map(|path| if only_sign { whole(&bare(path)) } else { whole(path) }).collect())
}

/// Takes off the folders that all the paths start with.
pub fn without_shared_folders(mut paths: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let first = paths.first().cloned().unwrap_or_default();
    let alike = |path: &Vec<u8>| path.iter().zip(&first).take_while(|(a, b)| a == b).count();
    let shared = &first[..paths.iter().map(alike).min().unwrap_or(0)];
    let folders = shared.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    paths.iter_mut().for_each(|path| _ = path.drain(..folders));
    paths
}

/// Whether samples with one name show one picture. A name that is stored beside a picture's bytes may be any word.
pub fn tell_apart(names: &[Vec<u8>], is_same_picture: impl Fn(usize, usize) -> bool) -> bool {
    let mut firsts = FxHashMap::default();
    let pairs = names.iter().enumerate().map(|(number, name)| (*firsts.entry(name).or_insert(number), number));
    let namesakes: Vec<_> = pairs.filter(|(first, number)| first != number).collect();
    let mut compared = namesakes.iter().rev().step_by(namesakes.len().div_ceil(COMPARED).max(1));
    compared.all(|&(first, other)| is_same_picture(first, other))
}
