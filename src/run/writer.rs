//! Writes a run, or finishes one that was cut short.

use super::folder::{Folder, PlannedBatch, TRACE};
use super::manifest::{BatchRecord, FileRecord, Manifest, Settings, Skipped, hash_file};
use super::serialise::{BatchFiles, files, hash_batch, trace_lines, write_npz};
use crate::array::Fault;
use crate::config::OnError;
use crate::destination::{check_folder, lies_in};
use crate::engine::DataError;
use crate::loader::maker::{BatchMaker, Delivery};
use crate::loader::schedule::Position;
use crate::loader::{Loader, LoaderBuilder};
use crate::pipeline::Pipeline;
use crate::pipeline::fingerprint::hex;
use crate::store::Stores;
use sha2::{Digest, Sha256};
use std::collections::{BTreeSet, HashSet};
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
    /// The files of the run that this one replaces. They stay until this one has a batch.
    replaced: Vec<String>,
    /// The entries from before that batch.
    waiting: Vec<PlannedBatch>,
}

/// A run is one process's work, whatever `RANK` says.
pub fn open_loader(pipeline: &Pipeline, input: Option<&Path>, settings: Settings) -> Result<Loader, DataError> {
    let mut loader = LoaderBuilder::new(pipeline, input).batch_size(settings.batch_size).world_size(1).open()?;
    loader.maker.trace = settings.trace;
    Ok(loader)
}

pub fn is_intact(store: &Stores, folder: &Path, file: &FileRecord) -> bool {
    hash_file(store, &folder.join(&file.name)) == file.sha256
}

impl Run {
    pub fn start(
        pipeline: &Pipeline,
        input: Option<&Path>,
        output: &Path,
        settings: Settings,
        existing: Existing,
    ) -> Result<Run, DataError> {
        let mut loader = open_loader(pipeline, input, settings)?;
        let existed = output.exists();
        let folder = Folder::lock(output)?;
        let earlier = Manifest::read(output)?;
        let replaced = earlier.as_ref().map(|earlier| folder.own_files(earlier)).unwrap_or_default();
        check_folder(pipeline, input, &loader.maker.dataset, output, &replaced)?;
        let may_be_used = existing == Existing::Overwrite || (existing == Existing::Resume && earlier.is_some());
        if !may_be_used && !folder.is_empty() {
            let fix = if earlier.is_some() {
                "add --resume to continue its run or --overwrite to replace it"
            } else {
                "add --overwrite to write beside its files"
            };
            let message = format!("the folder is not empty; {fix}, or choose another --output");
            return Err(DataError::at(output, Fault::output(message)));
        }
        if earlier.is_none() && lies_in(output, input) {
            // Once it is marked as a run's, the folder is no class.
            folder.cut_journal(0)?;
            loader = open_loader(pipeline, input, settings)?;
        }
        let manifest = Manifest::new(pipeline, &loader.maker.dataset, input, settings);
        let mut run =
            Run { loader, folder, manifest, reported: HashSet::new(), existed, replaced, waiting: Vec::new() };
        match earlier {
            Some(earlier) if existing == Existing::Resume => run.resume(earlier)?,
            Some(_) => {}
            None => run.begin()?,
        }
        Ok(run)
    }

    fn begin(&mut self) -> Result<(), DataError> {
        std::mem::take(&mut self.replaced).iter().try_for_each(|name| self.folder.remove(name))?;
        self.folder.remove_working_files()?;
        let trace = self.manifest.settings.trace.then_some(TRACE);
        trace.into_iter().chain([super::manifest::NAME]).try_for_each(|name| self.folder.refuse_foreign(name))?;
        self.folder.write_manifest(&self.manifest)?;
        std::mem::take(&mut self.waiting).iter().try_for_each(|entry| self.folder.enter(entry))
    }

    /// The inputs that the journal's batches have read, or tried to.
    fn used_inputs(&self) -> HashSet<String> {
        let BatchMaker { schedule, dataset, pipeline, .. } = &self.loader.maker;
        // The sample after a bad one may have replaced it.
        let reach = usize::from(pipeline.config().data.on_error == OnError::Replace);
        let mut used = BTreeSet::new();
        let mut batches = 0;
        for (entry, _) in self.folder.entries() {
            used.extend(entry.skipped.iter().flat_map(|bad| [bad.index, bad.index + reach]));
            batches += 1;
        }
        for epoch in 0..usize::div_ceil(batches, schedule.batches()) {
            let done = batches - epoch * schedule.batches();
            used.extend(schedule.shares(epoch as u64, 0).into_iter().take(done).flat_map(|share| share.indices));
        }
        let files = dataset.files_of(used.into_iter().map(|index| index % dataset.len()));
        files.iter().map(|file| file.display().to_string()).collect()
    }

    fn resume(&mut self, earlier: Manifest) -> Result<(), DataError> {
        let used = self.used_inputs();
        let path = self.folder.path.clone();
        let store = self.loader.maker.pipeline.settings().store.clone();
        if let Some(conflict) =
            earlier.conflict(&self.manifest, &self.loader.maker, |input| !earlier.complete && !used.contains(input))
        {
            let fix = "restore that, or start again with --overwrite";
            return Err(DataError::at(&path, Fault::state(format!("this run cannot be resumed: {conflict}; {fix}"))));
        }
        let is_whole = |batch: &BatchRecord| batch.files.iter().all(|file| is_intact(&store, &path, file));
        if earlier.complete && earlier.batches.iter().all(is_whole) {
            self.loader.seek(Position::start_of(earlier.settings.epochs));
            self.manifest = earlier;
            return self.folder.remove_working_files();
        }
        if earlier.complete {
            return Ok(());
        }
        self.replaced.clear();
        if earlier.inputs != self.manifest.inputs {
            self.folder.write_manifest(&self.manifest)?;
        }
        let mut kept = 0;
        let mut is_sound = true;
        for (entry, len) in self.folder.entries() {
            is_sound = is_sound && entry.batch.iter().all(is_whole);
            if is_sound {
                kept += len;
                self.note(entry);
                self.loader.seek(self.loader.maker.schedule.after(self.loader.position));
            } else {
                let mut files = entry.batch.iter().flat_map(|batch| &batch.files);
                files.try_for_each(|file| self.folder.remove(&file.name))?;
            }
        }
        self.folder.cut_journal(kept)
    }

    fn note(&mut self, entry: PlannedBatch) {
        self.manifest.batches.extend(entry.batch);
        self.reported.extend(entry.skipped.iter().map(|skipped| skipped.index));
        self.manifest.skipped.extend(entry.skipped);
    }

    /// The planned samples that are done, and all of them.
    pub fn progress(&self) -> [u64; 2] {
        let schedule = &self.loader.maker.schedule;
        let Position { epoch, batch, .. } = self.loader.position;
        let each = schedule.samples() as u64;
        [
            epoch * each + each.min((batch * schedule.cut.batch_size) as u64),
            self.manifest.settings.epochs.saturating_mul(each),
        ]
    }

    fn store(
        &mut self,
        Position { epoch, batch: position, .. }: Position,
        delivery: Delivery,
    ) -> Result<(), DataError> {
        let new = delivery.unusable.into_iter().filter(|(index, _)| !self.reported.contains(index));
        let skipped = new.map(|(index, error)| Skipped { index, reason: error.message }).collect();
        let mut entry = PlannedBatch { batch: None, skipped, trace: Vec::new() };
        let Some(batch) = &delivery.batch else {
            match self.replaced.is_empty() {
                true => self.folder.enter(&entry)?,
                false => self.waiting.push(entry.clone()),
            }
            self.note(entry);
            return Ok(());
        };
        let number = self.manifest.batches.len();
        let index = batch.index_tensor();
        let BatchFiles { npz_name, arrays, pictures } =
            files(&self.loader.maker.pipeline, batch, &index, number, self.manifest.settings.format)
                .map_err(|error| DataError::at(&self.folder.path, Fault::output(error)))?;
        if !self.replaced.is_empty() {
            self.begin()?;
        }
        let staged = self.folder.stage(&npz_name, |file| write_npz(&arrays, file))?;
        let record = |name: &String, sha256| FileRecord { name: name.clone(), sha256 };
        let mut files = vec![record(&npz_name, hash_file(&self.loader.maker.pipeline.settings().store, &staged))];
        files.extend(pictures.iter().map(|(name, bytes)| record(name, Some(hex(&Sha256::digest(bytes))))));
        files.iter().try_for_each(|file| self.folder.refuse_foreign(&file.name))?;
        entry.batch =
            Some(BatchRecord { epoch, position, samples: batch.index().len(), sha256: hash_batch(batch), files });
        entry.trace = trace_lines(batch, &delivery.sources, epoch, number);
        self.folder.enter(&entry)?;
        self.folder.publish(&npz_name)?;
        pictures.iter().try_for_each(|(name, bytes)| self.folder.write(name, |file| file.write_all(bytes)))?;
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
                let mut lines = self.folder.entries().flat_map(|(entry, _)| entry.trace);
                self.folder.write(TRACE, |file| lines.try_for_each(|line| writeln!(file, "{line}")))?;
            }
            self.manifest.complete = true;
            self.folder.write_manifest(&self.manifest)?;
        }
        self.folder.remove_working_files().map(|()| self.manifest)
    }

    /// A run that made nothing leaves nothing, so that the corrected command finds no folder in its way.
    fn abandon(self, error: DataError) -> DataError {
        if self.manifest.batches.is_empty() && self.replaced.is_empty() {
            self.folder.own_files(&self.manifest).iter().for_each(|name| _ = self.folder.remove(name));
            _ = (!self.existed).then(|| std::fs::remove_dir(&self.folder.path));
        }
        error
    }
}
