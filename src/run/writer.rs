//! Writes a run, or finishes one that was cut short.

use super::folder::{Entry, Folder, TRACE};
use super::manifest::{BatchRecord, FileRecord, Manifest, Settings, Skipped, hash_file};
use super::serialise::{files, hash_batch, trace_lines};
use crate::array::fault::Fault;
use crate::data::loader::feed::Delivery;
use crate::data::loader::order::Position;
use crate::data::loader::{Loader, LoaderBuilder};
use crate::engine::error::DataError;
use crate::engine::pipeline::{Pipeline, hex};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

/// What happens to a folder that is not empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Refuse,
    Resume,
    Overwrite,
}

pub struct Run {
    loader: Loader,
    folder: Folder,
    pub manifest: Manifest,
    /// The indices in `manifest.skipped`.
    reported: HashSet<usize>,
    /// Whether the folder was there before.
    existed: bool,
}

/// A run is one process's work, whatever `RANK` says.
pub fn open_loader(pipeline: &Pipeline, input: Option<&Path>, settings: Settings) -> Result<Loader, DataError> {
    let mut loader = LoaderBuilder::new(pipeline, input).batch_size(settings.batch_size).world_size(1).open()?;
    loader.feed.trace = settings.trace;
    Ok(loader)
}

pub fn is_intact(folder: &Path, file: &FileRecord) -> bool {
    hash_file(&folder.join(&file.name)) == file.sha256
}

impl Run {
    pub fn start(
        pipeline: &Pipeline,
        input: Option<&Path>,
        output: &Path,
        settings: Settings,
        existing: Existing,
    ) -> Result<Run, DataError> {
        let loader = open_loader(pipeline, input, settings)?;
        let (existed, folder) = (output.exists(), Folder::lock(output)?);
        let earlier = Manifest::read(output)?;
        if !folder.is_empty() && (existing == Existing::Refuse || (existing == Existing::Resume && earlier.is_none())) {
            let fix = if earlier.is_some() {
                "add --resume to continue its run or --overwrite to replace it"
            } else {
                "add --overwrite to write beside its files"
            };
            return Err(DataError::at(
                output,
                Fault::output(format!("the folder is not empty; {fix}, or choose another --output")),
            ));
        }
        let manifest = Manifest::new(pipeline, &loader.feed.dataset, input, settings);
        let mut run = Run { loader, folder, manifest, reported: HashSet::new(), existed };
        match earlier {
            Some(earlier) if existing == Existing::Resume => run.resume(earlier)?,
            earlier => run.begin(earlier, input)?,
        }
        Ok(run)
    }

    fn begin(&mut self, earlier: Option<Manifest>, input: Option<&Path>) -> Result<(), DataError> {
        let (dataset, output) = (&self.loader.feed.dataset, self.folder.path.canonicalize().ok());
        let doomed = earlier.map(|earlier| self.folder.own_files(&earlier)).unwrap_or_default();
        let names: HashSet<&str> = doomed.iter().map(String::as_str).collect();
        let is_doomed = |file: &std::path::PathBuf| {
            let real = dataset.root.join(file).canonicalize().unwrap_or_default();
            real.parent() == output.as_deref()
                && real.file_name().and_then(|name| name.to_str()).is_some_and(|name| names.contains(name))
        };
        if input.is_some_and(|input| input.canonicalize().ok() == output)
            || (!names.is_empty() && dataset.files().iter().any(is_doomed))
        {
            return Err(DataError::at(
                &self.folder.path,
                Fault::output("the input lies here, and an input is never overwritten; choose another --output"),
            ));
        }
        doomed.iter().try_for_each(|name| self.folder.remove(name))?;
        self.folder.remove_working_files()?;
        self.manifest
            .settings
            .trace
            .then_some(TRACE)
            .into_iter()
            .chain([super::manifest::NAME])
            .try_for_each(|name| self.folder.refuse_foreign(name))?;
        self.folder.write_manifest(&self.manifest)
    }

    fn resume(&mut self, earlier: Manifest) -> Result<(), DataError> {
        let path = self.folder.path.clone();
        if let Some(conflict) = earlier.conflict(&self.manifest) {
            return Err(DataError::at(
                &path,
                Fault::state(format!(
                    "this run cannot be resumed: {conflict}; restore that, or start again with --overwrite"
                )),
            ));
        }
        let is_whole = |batch: &BatchRecord| batch.files.iter().all(|file| is_intact(&path, file));
        if earlier.complete && earlier.batches.iter().all(is_whole) {
            self.loader.seek(Position { epoch: earlier.settings.epochs, batch: 0 });
            self.manifest = earlier;
            return self.folder.remove_working_files();
        }
        if earlier.complete {
            return self.begin(Some(earlier), None);
        }
        let (mut kept, mut is_sound) = (0, true);
        for (entry, len) in self.folder.entries() {
            is_sound = is_sound && entry.batch.iter().all(is_whole);
            if is_sound {
                kept += len;
                self.note(entry);
                self.loader.seek(self.loader.feed.order.after(self.loader.position));
            } else {
                entry
                    .batch
                    .iter()
                    .flat_map(|batch| &batch.files)
                    .try_for_each(|file| self.folder.remove(&file.name))?;
            }
        }
        self.folder.cut_journal(kept)
    }

    fn note(&mut self, entry: Entry) {
        self.manifest.batches.extend(entry.batch);
        self.reported.extend(entry.skipped.iter().map(|skipped| skipped.index));
        self.manifest.skipped.extend(entry.skipped);
    }

    /// The planned samples that are done, and all of them.
    pub fn progress(&self) -> [u64; 2] {
        let (order, Position { epoch, batch }) = (self.loader.feed.order, self.loader.position);
        let each = order.len() as u64;
        [epoch * each + (batch * order.batch_size) as u64, self.manifest.settings.epochs.saturating_mul(each)]
    }

    fn store(&mut self, Position { epoch, batch: position }: Position, delivery: Delivery) -> Result<(), DataError> {
        let is_new = |(index, _): &(usize, DataError)| !self.reported.contains(index);
        let skipped = delivery
            .unusable
            .into_iter()
            .filter(is_new)
            .map(|(index, error)| Skipped { index, reason: error.message })
            .collect();
        let (mut entry, mut made) = (Entry { batch: None, skipped, trace: Vec::new() }, Vec::new());
        if let Some(batch) = &delivery.batch {
            let number = self.manifest.batches.len();
            made = files(&self.loader.feed.pipeline, batch, number, self.manifest.settings.format)
                .map_err(|error| DataError::at(&self.folder.path, Fault::output(error)))?;
            let files = made
                .iter()
                .map(|(name, bytes)| FileRecord { name: name.clone(), sha256: Some(hex(&Sha256::digest(bytes))) })
                .collect();
            entry.batch =
                Some(BatchRecord { epoch, position, samples: batch.index().len(), sha256: hash_batch(batch), files });
            entry.trace = trace_lines(batch, &delivery.sources, epoch, number);
        }
        made.iter().try_for_each(|(name, _)| self.folder.refuse_foreign(name))?;
        self.folder.enter(&entry)?;
        made.iter().try_for_each(|(name, bytes)| self.folder.write(name, |file| file.write_all(bytes)))?;
        self.note(entry);
        Ok(())
    }

    /// Writes what is left. `observe` is called after each batch.
    pub fn finish(mut self, mut observe: impl FnMut(&Run)) -> Result<Manifest, DataError> {
        while self.loader.epoch() < self.manifest.settings.epochs {
            let position = self.loader.position;
            match self.loader.wait_for_next() {
                Ok(delivery) => self.store(position, delivery)?,
                Err(error) => return Err(self.abandon(error)),
            }
            observe(&self);
        }
        if !self.manifest.complete {
            if self.manifest.settings.trace {
                self.folder.write(TRACE, |file| {
                    self.folder
                        .entries()
                        .flat_map(|(entry, _)| entry.trace)
                        .try_for_each(|line| writeln!(file, "{line}"))
                })?;
            }
            self.manifest.complete = true;
            self.folder.write_manifest(&self.manifest)?;
        }
        self.folder.remove_working_files().map(|()| self.manifest)
    }

    /// A run that made nothing leaves nothing, so that the corrected command finds no folder in its way.
    fn abandon(self, error: DataError) -> DataError {
        if self.manifest.batches.is_empty() {
            self.folder.own_files(&self.manifest).iter().for_each(|name| _ = self.folder.remove(name));
            _ = (!self.existed).then(|| std::fs::remove_dir(&self.folder.path));
        }
        error
    }
}
