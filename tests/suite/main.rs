//! The Rust tests, as one binary so that they link once. `python/tests` has the rest.

mod api;
mod compare;
mod diagnostics;
mod generate;
mod in_flight;
mod layers;
mod mutations;
mod own_reader;
mod own_source;
mod own_store;
mod properties;
mod references;
mod registry;
mod rewrites;
mod schema;
mod short_yaml;
mod timings;
mod volumes;

use std::path::{Path, PathBuf};

/// The files of a folder of this repository that have an extension, sorted.
fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = Path::new(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|own| own == extension));
    files.sort();
    assert!(!files.is_empty(), "{folder} has no .{extension}");
    files
}

/// How many cases a seeded test tries. `AUGSPEC_TEST_EFFORT=100` makes it a long search.
fn cases(usual: u64) -> u64 {
    usual * std::env::var("AUGSPEC_TEST_EFFORT").map_or(1, |factor| factor.parse().unwrap())
}
