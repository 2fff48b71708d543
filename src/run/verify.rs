//! Computes a run again, and holds its folder to the result.

use super::manifest::{Manifest, RELEASE, first_difference};
use super::serialise::hash_batch;
use super::writer::{is_intact, open_loader};
use crate::array::Fault;
use crate::engine::DataError;
use crate::pipeline::{Builder, Error};
use crate::store::pattern::is_pattern;
use crate::store::url::is_url;
use std::path::Path;

/// `input` stands in for the recorded path. `progress` gets the samples that are done, and all of them.
pub fn verify(
    folder: &Path,
    input: Option<&Path>,
    builder: Builder,
    mut progress: impl FnMut([u64; 2]),
) -> Result<Manifest, Error> {
    let no_run = Fault::state("there is no run's manifest.json here; give a folder that `augspec run` wrote");
    let recorded = Manifest::read(folder)?.ok_or_else(|| DataError::at(folder, no_run))?;
    let differs = |problem: String| Err(DataError::at(folder, Fault::state(problem)).into());
    if !recorded.complete {
        return differs("the run is not finished; repeat its command with --resume".to_string());
    }
    let pipeline = recorded.pipeline(builder)?;
    if !recorded.is_of(&pipeline) || pipeline.config().seed != recorded.seed {
        return differs(
            "the manifest's config no longer matches its fingerprint and seed; restore the manifest".to_string(),
        );
    }
    let store = &pipeline.settings().store;
    let input = input.or(recorded.input.as_deref().map(Path::new));
    if let Some(input) = input.filter(|input| !is_url(input) && !store.exists(input) && !is_pattern(store, input)) {
        return differs(format!(
            "the input `{}` is not there; give its place, as in `augspec verify DIR INPUT`",
            input.display()
        ));
    }
    let mut loader = open_loader(&pipeline, input, recorded.settings)?;
    let now = Manifest::new(&pipeline, &loader.maker.dataset, input, recorded.settings)?;
    if let Some(difference) = first_difference(&recorded.inputs, &now.inputs) {
        return differs(difference);
    }
    let mut records = recorded.batches.iter();
    let mut done = 0;
    let total = recorded.batches.iter().map(|batch| batch.samples as u64).sum();
    let mut number = 0;
    while loader.epoch() < recorded.settings.epochs {
        let Some(batch) = loader.wait_for_next()?.batch else { continue };
        let Some(record) = records.next().filter(|record| record.sha256 == hash_batch(&batch)) else {
            let versions = format!("the run was made by augspec {}, and this is {}", recorded.augspec, RELEASE);
            return differs(format!("batch-{number:06} differs when it is computed again; {versions}"));
        };
        if let Some(file) = record.files.iter().find(|file| !is_intact(store, folder, file)) {
            return differs(format!(
                "`{}` is missing or has changed; repeat the run's command with --resume to restore it",
                file.name
            ));
        }
        number += 1;
        done += record.samples as u64;
        progress([done, total]);
    }
    if records.next().is_some() {
        return differs(format!("batch-{number:06} is recorded, but the run does not make it"));
    }
    Ok(recorded)
}
