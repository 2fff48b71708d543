//! `manifest.json`.

use crate::array::Fault;
use crate::array::secrets::without_secrets;
use crate::config::diagnostic::ConfigError;
use crate::config::yaml;
use crate::decode::foreign::lies_in_zarr;
use crate::engine::DataError;
use crate::graph::listed;
use crate::loader::dataset::Dataset;
use crate::loader::maker::BatchMaker;
use crate::loader::state::check_version;
use crate::loader::upgrade::restoring_keys;
use crate::pipeline::fingerprint::hex;
use crate::pipeline::{Builder, Pipeline, upgrade};
use crate::sources::listing::RUN_MARK;
use crate::store::Stores;
use crate::store::file::Stream;
use crate::store::interface::{Extent, Part};
use crate::store::url::{Resolve, shown_name};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::{Path, PathBuf};

const HASHED_AT_ONCE: usize = 256;
/// Only a link that leads back makes a Zarr store deeper.
const DEEPEST_STORE: usize = 32;

pub const NAME: &str = "manifest.json";
pub const VERSION: u32 = 2;
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum FileFormat {
    /// An .npz for each batch
    #[default]
    Npz,
    /// A PNG for each picture, beside an .npz with what PNG cannot hold exactly
    Png,
}

/// What decides a run's files, beside its config and inputs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub epochs: u64,
    pub batch_size: usize,
    pub format: FileFormat,
    pub trace: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileRecord {
    pub name: String,
    /// `None` for an input that could not be read.
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchRecord {
    pub epoch: u64,
    /// Its planned number in the epoch.
    pub position: usize,
    pub samples: usize,
    /// Of its arrays' names, dtypes, shapes and bytes, whatever the files' format.
    pub sha256: String,
    pub files: Vec<FileRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub index: usize,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// First, so that a run's folder is known by the start of this file.
    format: String,
    version: u32,
    pub augspec: String,
    pub complete: bool,
    pub fingerprint: String,
    pub seed: u64,
    pub settings: Settings,
    pub config: String,
    /// As it was given, but for a URL's password and query. `None` for the built-in scenes.
    pub input: Option<String>,
    pub samples: usize,
    pub classes: Vec<String>,
    pub inputs: Vec<FileRecord>,
    pub skipped: Vec<Skipped>,
    pub batches: Vec<BatchRecord>,
}

pub fn hash_file(store: &Stores, path: &Path) -> Option<String> {
    let file = store.open_as(path, store.stamp(path).ok()?).ok()?;
    let mut file = Stream { file: &file, at: 0 };
    let mut hash = Sha256::new();
    let mut block = [0; 1 << 16];
    loop {
        match file.read(&mut block).ok()? {
            0 => return Some(hex(&hash.finalize())),
            len => hash.update(&block[..len]),
        }
    }
}

/// Of the names and contents of all that a Zarr store holds.
fn hash_store(store: &Stores, folder: &Path, depth: usize) -> Option<String> {
    let mut members = store.of(folder).list(folder).ok().filter(|_| depth < DEEPEST_STORE)?;
    // Zarr 2 describes its arrays in hidden files, such as `.zarray`.
    members.retain(|(name, _)| name.as_encoded_bytes().strip_prefix(b".").is_none_or(|rest| rest.starts_with(b"z")));
    members.sort_unstable();
    let mut hash = Sha256::new();
    for (name, is_folder) in members {
        let path = folder.join(&name);
        let content = if is_folder { hash_store(store, &path, depth + 1) } else { hash_file(store, &path) }?;
        hash.update([name.as_encoded_bytes(), b"\0", content.as_bytes()].concat());
    }
    Some(hex(&hash.finalize()))
}

fn hash_input(store: &Stores, path: &Path) -> Option<String> {
    if lies_in_zarr(path) && store.is_folder(path) { hash_store(store, path, 0) } else { hash_file(store, path) }
}

/// The files of a part of a mix are named with its folder.
fn input_records(dataset: &Dataset, is_part: bool) -> Result<Vec<FileRecord>, Fault> {
    let folder = if is_part { &dataset.root } else { Path::new("") };
    let files = if is_part { dataset.files_of(0..dataset.len()) } else { dataset.files() };
    let store = dataset.store();
    let record = |file: &PathBuf| FileRecord {
        sha256: hash_input(store, &dataset.root.resolve(file)),
        name: shown_name(&dataset.root, &folder.resolve(file).to_string_lossy()),
    };
    let mut records = Vec::new();
    for files in files.chunks(HASHED_AT_ONCE) {
        // A large file is read in order, and needs no place in memory.
        let starts = files.iter().map(|file| Extent { file: dataset.root.resolve(file), part: Part::Start });
        let hash_all = || store.fetch(starts).map(|_fetched| dataset.pipeline.threads().map(files.iter(), record));
        records.extend(store.guard(hash_all)?);
    }
    Ok(records)
}

/// The first input that two lists disagree on, and how.
pub fn first_difference(recorded: &[FileRecord], now: &[FileRecord]) -> Option<String> {
    let at = (0..recorded.len().max(now.len())).find(|&i| recorded.get(i) != now.get(i))?;
    let lacks = |files: &[FileRecord], file: &&FileRecord| files.iter().all(|other| other.name != file.name);
    Some(match (recorded.get(at).filter(|file| lacks(now, file)), now.get(at).filter(|file| lacks(recorded, file))) {
        (Some(file), _) => format!("the input `{}` is gone", file.name),
        (_, Some(file)) => format!("the input `{}` is new", file.name),
        _ => format!("the input `{}` has changed", recorded.get(at).or(now.get(at))?.name),
    })
}

impl Manifest {
    /// That of a run with no batch yet. It reads every input once, to hash it.
    pub fn new(
        pipeline: &Pipeline,
        dataset: &Dataset,
        input: Option<&Path>,
        settings: Settings,
    ) -> Result<Manifest, DataError> {
        let inputs = dataset.leaves().map(|leaf| input_records(leaf, !dataset.parts.is_empty()));
        Ok(Manifest {
            format: "augspec run".to_string(),
            version: VERSION,
            augspec: RELEASE.to_string(),
            complete: false,
            fingerprint: pipeline.fingerprint(),
            seed: pipeline.config().seed,
            settings,
            config: pipeline.to_yaml_without_secrets(),
            input: input.map(|path| without_secrets(&path.to_string_lossy()).into_owned()),
            samples: dataset.len(),
            classes: dataset.classes().to_vec(),
            inputs: inputs.collect::<Result<Vec<_>, _>>()?.concat(),
            skipped: Vec::new(),
            batches: Vec::new(),
        })
    }

    /// `None` if the folder has no manifest of ours.
    pub fn read(folder: &Path) -> Result<Option<Manifest>, DataError> {
        let path = folder.join(NAME);
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path).map_err(|error| DataError::at(&path, Fault::unreadable(error)))?;
        let damaged = |error| {
            let message = format!("it is damaged ({error}); restore it, or run again into an empty folder");
            DataError::at(&path, Fault::damaged(message))
        };
        let json: serde_json::Value = match serde_json::from_slice(&bytes) {
            Err(error) if bytes.starts_with(RUN_MARK.as_bytes()) => return Err(damaged(error)),
            parsed => parsed.unwrap_or_default(),
        };
        if json["format"] != "augspec run" {
            return Ok(None);
        }
        check_version("manifest", json["version"].as_u64().unwrap_or(0), VERSION)
            .map_err(|error| DataError::at(&path, error))?;
        serde_json::from_value(json).map_err(damaged)
    }

    /// The pipeline that made the run. One of format 1 gets the keys that restore its release's defaults.
    pub fn pipeline(&self, builder: Builder) -> Result<Pipeline, ConfigError> {
        if self.version > 1 {
            return builder.text(&self.config).build();
        }
        let builder = upgrade::layers(&self.config).iter().fold(builder, |builder, layer| builder.text(layer));
        let pipeline = builder.clone().build()?;
        let data = &pipeline.config().data;
        if self.classes.is_empty() || data.classes.is_some() || data.labels.is_none() {
            return Ok(pipeline);
        }
        builder.set("data.classes", &yaml::inline(&self.classes.clone().into())).build()
    }

    /// Whether it was made with that pipeline's config.
    pub fn is_of(&self, pipeline: &Pipeline) -> bool {
        pipeline.fingerprint() == self.fingerprint || (self.version == 1 && pipeline.had_fingerprint(&self.fingerprint))
    }

    /// Why this run cannot be continued as `wanted`. An input that `may_change` must only keep its name.
    pub fn conflict(&self, wanted: &Manifest, maker: &BatchMaker, may_change: impl Fn(&str) -> bool) -> Option<String> {
        let had = self.settings;
        let wants = wanted.settings;
        let fixed = |inputs: &[FileRecord]| {
            let fixed = |file: &FileRecord| FileRecord {
                name: file.name.clone(),
                sha256: file.sha256.clone().filter(|_| !may_change(&file.name)),
            };
            inputs.iter().map(fixed).collect::<Vec<_>>()
        };
        let restoring = if self.version == 1 { restoring_keys(maker, true, None) } else { Vec::new() };
        Some(match self {
            _ if self.seed != wanted.seed => format!("it has seed {}", self.seed),
            _ if !self.is_of(&maker.pipeline) => "it has another config".to_string(),
            _ if !restoring.is_empty() => format!("the release that made it meant {}", restoring.join(", and ")),
            _ if !self.classes.is_empty() && self.classes != wanted.classes => {
                format!("it has the classes {}", listed(&self.classes))
            }
            _ if had.batch_size != wants.batch_size => format!("it has batch size {}", had.batch_size),
            _ if had.epochs != wants.epochs => format!("it has --epochs {}", had.epochs),
            _ if had != wants => "it has another --format or --trace".to_string(),
            _ => first_difference(&fixed(&self.inputs), &fixed(&wanted.inputs))?,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).unwrap_or_default() + "\n").into_bytes()
    }
}
