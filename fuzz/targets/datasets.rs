//! A dataset with any one file changed gives batches or a refusal. The first line of the input names that file.
//!
//! The dataset lies in memory, so whatever path a cell or a pattern spells leads to no real file.
#![no_main]

#[path = "../common.rs"]
mod common;

use augspec::internal::{Url, without_secrets};
use augspec::{DataError, Listed, LoaderState, ObjectInfo, Pipeline, Store};
use serde_json::{Map, Value as Json};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::{fs, io};

const ROOT: &str = "memory://data";
const PICTURE: &[u8] = include_bytes!("../../python/tests/expected/files/bilevel.png");
const TAR: &[u8] = include_bytes!("../../python/tests/expected/index_format_1/a.tar");
/// Braces multiply the work with each few characters.
const LONGEST_PATTERN: usize = 48;

/// One way to read the dataset, as `cases.yaml` lists them.
struct Case {
    files: Vec<String>,
    input: Option<String>,
    pipeline: Pipeline,
}

static FILES: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());

struct Memory;

fn contents(url: &str) -> io::Result<(Vec<u8>, ObjectInfo)> {
    let bytes = FILES.lock().unwrap().get(url).cloned().ok_or(io::ErrorKind::NotFound)?;
    let mut version = DefaultHasher::new();
    bytes.hash(&mut version);
    let info = ObjectInfo { len: bytes.len() as u64, version: version.finish().to_string() };
    Ok((bytes, info))
}

impl Store for Memory {
    fn info(&self, url: &str) -> io::Result<ObjectInfo> {
        Ok(contents(url)?.1)
    }

    fn read(&self, url: &str, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)> {
        let (bytes, info) = contents(url)?;
        let [start, end] = [range.start, range.end].map(|at| at.min(info.len) as usize);
        Ok((bytes[start..end].to_vec(), info))
    }

    fn list(&self, url: &str) -> io::Result<Vec<(String, Listed)>> {
        let entry = |file: &String| {
            let rest = file.strip_prefix(url.trim_end_matches('/'))?.strip_prefix('/')?;
            Some(match rest.split_once('/') {
                Some((folder, _)) => (folder.to_string(), Listed::Folder),
                None => (rest.to_string(), Listed::Object(None)),
            })
        };
        let names: BTreeMap<_, _> = FILES.lock().unwrap().keys().filter_map(entry).collect();
        Ok(names.into_iter().collect())
    }
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    common::abort_on_own_panics();
    let listed = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/cases.yaml")).unwrap();
    let listed = listed.replace("CACHE FOLDER", &cache().to_string_lossy());
    let case = |case: Json| Case {
        files: serde_json::from_value(case["files"].clone()).unwrap(),
        input: case["input"].as_str().map(String::from),
        pipeline: Pipeline::builder()
            .text("steps: []")
            .mapping(&case["config"].to_string())
            .store("memory", Memory)
            .threads(1)
            .build()
            .unwrap_or_else(|error| panic!("{error}")),
    };
    serde_yaml::from_str::<Vec<_>>(&listed).unwrap().into_iter().map(case).collect()
});

/// `fuzz/run` has the tars' scans kept there too.
fn cache() -> std::path::PathBuf {
    common::scratch().join("cache")
}

/// Into each file under the folder.
fn overwrite(folder: &Path, bytes: &[u8]) {
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { overwrite(&path, bytes) } else { _ = fs::write(path, bytes) }
    }
}

/// `changes` are made to the loader's own state, since another's is refused at once.
fn read(pipeline: &Pipeline, input: &str, changes: Option<Map<String, Json>>) -> Result<(), DataError> {
    let mut loader = pipeline.loader(input).open()?;
    if let Some(changes) = changes {
        let mut state = serde_json::to_value(loader.state()).unwrap();
        state.as_object_mut().unwrap().extend(changes);
        loader.load_state(&LoaderState::from_json(&state.to_string())?)?;
    }
    let outcome = loader.batches().take(2).try_for_each(|batch| batch.map(drop));
    pipeline.take_data_warnings();
    outcome
}

fn run(case: &Case, name: &str, bytes: &[u8]) -> Result<(), DataError> {
    let text = String::from_utf8_lossy(bytes);
    let mut input = format!("{ROOT}/{}", case.input.as_deref().unwrap_or(name));
    let mut files = vec![("images/a.png", PICTURE), ("panoptic/a.png", PICTURE), ("shards/0.tar", TAR)];
    match name {
        "URL" => {
            without_secrets(&text);
            _ = Url::parse(&text).map(|url| url.bare().normalised());
            input = format!("memory://{}", String::from_iter(text.chars().take(LONGEST_PATTERN)));
        }
        "NAMES" => files = text.lines().take(8).map(|name| (name, PICTURE)).collect(),
        _ => files.push((name, bytes)),
    }
    *FILES.lock().unwrap() = files.iter().map(|(name, bytes)| (format!("{ROOT}/{name}"), bytes.to_vec())).collect();
    _ = fs::remove_dir_all(cache());
    if name == "CACHED" {
        read(&case.pipeline, &input, None)?;
        overwrite(&cache(), bytes);
    }
    read(&case.pipeline, input.trim_end_matches('/'), serde_json::from_str(&text).ok().filter(|_| name == "STATE"))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else { return };
    let name = String::from_utf8_lossy(&bytes[..end]);
    let cases = CASES.iter().filter(|case| case.files.iter().any(|file| *file == name));
    let outcomes: Vec<_> = cases.map(|case| run(case, &name, &bytes[end + 1..])).collect();
    // `fuzz/run` first tries the seeds alone. One that is refused would lead nowhere.
    if std::env::var_os("SEEDS_ONLY").is_some() {
        assert!(outcomes.iter().any(Result::is_ok), "this seed is refused: {outcomes:#?}");
    }
});
