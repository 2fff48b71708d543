//! A run's folder: locked, with files that appear whole or not at all.
//!
//! A batch is entered in the journal before its files are written, so every file of ours is on record. The
//! manifest takes over the journal's entries when the run ends.

use super::manifest::{self, BatchRecord, Manifest, Skipped};
use crate::array::Fault;
use crate::destination::check_new_file;
use crate::engine::DataError;
use crate::sources::listing::RUN_JOURNAL as JOURNAL;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

pub const TRACE: &str = "trace.jsonl";

const PARTIAL: &str = ".augspec-partial";
const LOCK: &str = ".augspec-lock";

/// One planned batch.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedBatch {
    /// `None` if all its samples were skipped.
    pub batch: Option<BatchRecord>,
    pub skipped: Vec<Skipped>,
    pub trace: Vec<String>,
}

pub struct Folder {
    pub path: PathBuf,
    /// The system releases it when the process ends, however it ends.
    _lock: File,
}

/// Writes a file's contents.
pub trait Fill: FnOnce(&mut BufWriter<File>) -> std::io::Result<()> {}
impl<F: FnOnce(&mut BufWriter<File>) -> std::io::Result<()>> Fill for F {}

fn failed(path: &Path, error: std::io::Error) -> DataError {
    let fix = "make room or fix the permissions, then add --resume";
    DataError::at(path, Fault::output(format!("cannot write: {error}; {fix}")))
}

impl Folder {
    pub fn lock(path: &Path) -> Result<Folder, DataError> {
        let refused = |why: &str| DataError::at(path, Fault::output(format!("{why} choose another --output")));
        let unusable = |error| refused(&format!("this cannot be the output folder: {error};"));
        fs::create_dir_all(path).map_err(unusable)?;
        // Only Unix can lock the folder itself.
        let lock = if cfg!(unix) { File::open(path) } else { File::create(path.join(LOCK)) }.map_err(unusable)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(refused("another run is writing here; wait for it, or"));
        }
        Ok(Folder { path: path.to_path_buf(), _lock: lock })
    }

    pub fn is_empty(&self) -> bool {
        let mut entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        entries.all(|entry| [PARTIAL, LOCK, JOURNAL].iter().any(|own| entry.file_name() == *own))
    }

    /// Writes a file that has no name yet, and gives its path.
    pub fn stage(&self, name: &str, fill: impl Fill) -> Result<PathBuf, DataError> {
        let partial = self.path.join(PARTIAL);
        let written = File::create(&partial).map(BufWriter::new).and_then(|mut file| {
            fill(&mut file)?;
            file.flush()?;
            // Batches need no sync: a resumed run checks their hashes.
            if name == manifest::NAME { file.get_ref().sync_all() } else { Ok(()) }
        });
        written.inspect_err(|_| _ = fs::remove_file(&partial)).map_err(|error| failed(&self.path.join(name), error))?;
        Ok(partial)
    }

    /// Gives the staged file its name.
    pub fn publish(&self, name: &str) -> Result<(), DataError> {
        let path = self.path.join(name);
        fs::rename(self.path.join(PARTIAL), &path).map_err(|error| failed(&path, error))
    }

    pub fn write(&self, name: &str, fill: impl Fill) -> Result<(), DataError> {
        self.stage(name, fill).and_then(|_| self.publish(name))
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<(), DataError> {
        self.write(manifest::NAME, |file| file.write_all(&manifest.to_bytes()))
    }

    pub fn refuse_foreign(&self, name: &str) -> Result<(), DataError> {
        check_new_file(&self.path.join(name), "augspec did not write it, so move it away")
    }

    pub fn enter(&self, entry: &PlannedBatch) -> Result<(), DataError> {
        let path = self.path.join(JOURNAL);
        let line = serde_json::to_string(entry).unwrap_or_default() + "\n";
        let journal = File::options().create(true).append(true).open(&path);
        journal.and_then(|mut file| file.write_all(line.as_bytes())).map_err(|error| failed(&path, error))
    }

    /// The journal's whole entries, each with its length in bytes.
    pub fn entries(&self) -> impl Iterator<Item = (PlannedBatch, u64)> + use<> {
        let mut reader = File::open(self.path.join(JOURNAL)).ok().map(BufReader::new);
        std::iter::from_fn(move || {
            let mut line = String::new();
            reader.as_mut()?.read_line(&mut line).ok()?;
            Some((serde_json::from_str(line.strip_suffix('\n')?).ok()?, line.len() as u64))
        })
    }

    pub fn cut_journal(&self, len: u64) -> Result<(), DataError> {
        let path = self.path.join(JOURNAL);
        let journal = File::options().create(true).truncate(false).write(true).open(&path);
        journal.and_then(|file| file.set_len(len)).map_err(|error| failed(&path, error))
    }

    /// Removes one of our files. A name that leads out of the folder is none of ours.
    pub fn remove(&self, name: &str) -> Result<(), DataError> {
        let path = self.path.join(name);
        match (Path::new(name).file_name() == Some(name.as_ref())).then(|| fs::remove_file(&path)) {
            Some(Err(error)) if error.kind() != std::io::ErrorKind::NotFound => Err(failed(&path, error)),
            _ => Ok(()),
        }
    }

    pub fn remove_working_files(&self) -> Result<(), DataError> {
        [JOURNAL, PARTIAL].into_iter().try_for_each(|name| self.remove(name))
    }

    /// The files that the run with this manifest wrote, the manifest last.
    pub fn own_files(&self, manifest: &Manifest) -> Vec<String> {
        let batches = manifest.batches.iter().cloned().chain(self.entries().filter_map(|(entry, _)| entry.batch));
        let others = manifest.settings.trace.then_some(TRACE).into_iter().chain([JOURNAL, manifest::NAME]);
        batches.flat_map(|batch| batch.files).map(|file| file.name).chain(others.map(str::to_string)).collect()
    }
}
