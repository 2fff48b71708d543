//! The samples behind an input path, in their fixed order.

use super::source::{SampleSource, arrays, files, listing};
use crate::array::fault::Fault;

use super::source::scenes::Scenes;
use crate::engine::batch::Sample;
use crate::engine::error::DataError;
use crate::engine::pipeline::{Pipeline, hex};
use crate::graph::problem::counted;
use crate::graph::random::hash_bytes;
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Dataset {
    source: Box<dyn SampleSource>,
    /// The folder that the names of files start from.
    pub root: PathBuf,
    /// The source's numbers of the samples in the split, rising.
    numbers: Vec<usize>,
    cache: Vec<OnceLock<Box<Sample<'static>>>>,
    cache_room: AtomicUsize,
    identity: OnceLock<String>,
}

fn split(source: &dyn SampleSource, ends: Option<[f64; 2]>) -> Vec<usize> {
    let Some(ends) = ends else { return (0..source.len()).collect() };
    let mut order: Vec<(u64, usize)> =
        (0..source.len()).map(|number| (hash_bytes(&source.key(number)), number)).collect();
    order.sort_unstable();
    let [start, end] = ends.map(|percent| (order.len() as f64 * percent / 100.0).round() as usize);
    let mut numbers: Vec<usize> = order[start..end].iter().map(|(_, number)| *number).collect();
    numbers.sort_unstable();
    numbers
}

fn open_source(pipeline: &Pipeline, path: &Path) -> Result<Box<dyn SampleSource>, DataError> {
    let unreadable =
        |error| DataError::at(path, Fault::unreadable(format!("{error}; give a folder, an image, a .npy or an .npz")));
    let about = path.metadata().map_err(unreadable)?;
    if about.is_dir() {
        return Ok(Box::new(files::Files::in_folder(pipeline, path)?));
    }
    let mut start = Vec::new();
    if about.is_file() {
        std::fs::File::open(path).and_then(|file| file.take(6).read_to_end(&mut start)).map_err(unreadable)?;
    }
    Ok(match start.starts_with(b"PK") || start == crate::data::decode::npy::MAGIC {
        true => Box::new(arrays::Arrays::open(pipeline, path).map_err(|problem| DataError::at(path, problem))?),
        false => Box::new(files::Files::single(pipeline, path)?),
    })
}

impl Dataset {
    /// Without a path, the built-in scenes, all of them whatever the split.
    pub fn open(pipeline: &Pipeline, path: Option<&Path>) -> Result<Dataset, DataError> {
        let data = &pipeline.config().data;
        let source = path.map_or_else(
            || Ok(Box::new(Scenes::fitting(pipeline)) as Box<dyn SampleSource>),
            |path| open_source(pipeline, path),
        )?;
        let numbers = split(source.as_ref(), data.split_ends().filter(|_| path.is_some()));
        let path = path.unwrap_or(Path::new(""));
        if numbers.is_empty() {
            return Err(DataError::at(
                path,
                Fault::mismatch(format!(
                    "the split leaves none of its {}; widen `data.split`",
                    counted(source.len(), "sample")
                )),
            ));
        }
        let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) }.to_path_buf();
        let cache = numbers.iter().filter(|_| data.cache_bytes() > 0).map(|_| OnceLock::new()).collect();
        Ok(Dataset { source, root, numbers, cache, cache_room: data.cache_bytes().into(), identity: OnceLock::new() })
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn classes(&self) -> &[String] {
        self.source.classes()
    }

    /// Unlike what `read` gives, it can be run more than once.
    pub fn read_whole(&self, index: usize) -> Result<Sample<'_>, DataError> {
        self.source.decode(self.numbers[index], index as u64).unwrap_or_else(|| self.read(index))
    }

    pub fn read(&self, index: usize) -> Result<Sample<'_>, DataError> {
        let (number, slot) = (self.numbers[index], self.cache.get(index));
        if let Some(cached) = slot.and_then(OnceLock::get) {
            return Ok(Sample::clone(cached));
        }
        let Some((slot, decoded)) = slot.and_then(|slot| Some((slot, self.source.decode(number, index as u64)?)))
        else {
            return self.source.read(number, index as u64);
        };
        let mut sample = decoded?;
        let len: usize = sample.fields.iter().map(|(_, array)| array.bytes().len() + 256).sum();
        // Nothing is evicted: under shuffling, no sample is needed sooner than another.
        if self.cache_room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(len)).is_ok() {
            // A decoder's buffer is reused, and may be larger than its array.
            sample.fields.iter_mut().for_each(|(_, array)| *array = array.to_tensor().into());
            _ = slot.set(Box::new(sample.clone()));
        }
        Ok(sample)
    }

    /// Relative to `root`.
    pub fn files(&self) -> Vec<PathBuf> {
        self.source.files(&self.numbers)
    }

    /// A hash of the files' relative paths and sizes. Moving the whole dataset does not change it.
    pub fn identity(&self) -> &str {
        self.identity.get_or_init(|| {
            let mut hash = Sha256::new();
            for file in self.files() {
                hash.update(listing::portable_name(&file));
                hash.update(self.root.join(file).metadata().map_or(0, |about| about.len()).to_le_bytes());
            }
            self.source.probe(&mut hash);
            hex(&hash.finalize()[..16])
        })
    }
}
