//! The samples behind an input path, in their fixed order.

use super::source::open::{open_source, root_of};
use super::source::{SampleSource, listing};
use crate::array::block::within_memory;
use crate::array::fault::Fault;
use crate::array::region::Region;
use crate::array::tensor::TensorView;
use crate::engine::intake::intake;

use super::source::scenes::Scenes;
use crate::engine::batch::Sample;
use crate::engine::error::DataError;
use crate::engine::fingerprint::hex;
use crate::engine::pipeline::Pipeline;
use crate::graph::problem::counted;
use crate::graph::random::hash_bytes;
use sha2::{Digest, Sha256};

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

pub struct Dataset {
    pipeline: Pipeline,
    source: Arc<dyn SampleSource>,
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

impl Dataset {
    /// Without a path, the built-in scenes, all of them whatever the split.
    pub fn open(pipeline: &Pipeline, path: Option<&Path>) -> Result<Dataset, DataError> {
        let source = path.map_or_else(
            || Ok(Box::new(Scenes::fitting(pipeline)) as Box<dyn SampleSource>),
            |path| open_source(pipeline, path),
        )?;
        Dataset::over(pipeline, source.into(), path.unwrap_or(Path::new("")), path.is_some())
    }

    /// `path` is empty for a source that is no file. The built-in scenes are not `selected` from.
    pub fn over(
        pipeline: &Pipeline,
        source: Arc<dyn SampleSource>,
        path: &Path,
        selected: bool,
    ) -> Result<Dataset, DataError> {
        let data = &pipeline.config().data;
        let numbers = split(source.as_ref(), data.split_ends().filter(|_| selected));
        if numbers.is_empty() {
            return Err(DataError::at(
                path,
                Fault::mismatch(format!(
                    "the split leaves none of its {}; widen `data.split`",
                    counted(source.len(), "sample")
                )),
            ));
        }
        let root = root_of(path).to_path_buf();
        let cache = numbers.iter().filter(|_| data.cache_bytes() > 0).map(|_| OnceLock::new()).collect();
        Ok(Dataset {
            source,
            root,
            numbers,
            cache,
            cache_room: data.cache_bytes().into(),
            pipeline: pipeline.clone(),
            identity: OnceLock::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn classes(&self) -> &[String] {
        self.source.classes()
    }

    /// The samples at these indices are about to be read.
    pub fn prepare(&self, indices: impl Iterator<Item = usize>) -> Result<(), DataError> {
        let uncached = indices.filter(|&index| self.cache.get(index).and_then(OnceLock::get).is_none());
        within_memory(|| self.source.prepare(&uncached.map(|index| self.numbers[index]).collect::<Vec<_>>()))
    }

    pub fn read(&self, index: usize) -> Result<Sample<'_>, DataError> {
        let (number, slot) = (self.numbers[index], self.cache.get(index));
        if let Some(cached) = slot.and_then(OnceLock::get) {
            return Ok(Sample::clone(cached));
        }
        within_memory(|| {
            let sample = self.source.read(number, index as u64)?;
            let cached =
                slot.and_then(|slot| self.for_cache(&sample).map(|whole| slot.get_or_init(|| Box::new(whole))));
            Ok(cached.map_or(sample, |whole| Sample::clone(whole)))
        })
    }

    /// The sample decoded whole, if it is sound and there is room. Any other is used as if there were no cache,
    /// and so is bad only where a step needs what is wrong with it.
    fn for_cache(&self, sample: &Sample) -> Option<Sample<'static>> {
        let bytes_of =
            |array: &TensorView| array.shape.iter().fold(array.dtype.size(), |bytes, &axis| bytes.saturating_mul(axis));
        let len = sample
            .fields
            .iter()
            .fold(0usize, |len, (_, array)| len.saturating_add(bytes_of(array)).saturating_add(256));
        // Nothing is evicted: under shuffling, no sample is needed sooner than another.
        self.cache_room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(len)).ok()?;
        // A decoder's buffer is reused, and may be larger than its array, so each is copied.
        let whole = |(name, array): &(String, TensorView)| {
            let pixels = match array.as_deferred() {
                Some(file) => {
                    file.decode(Region::whole([array.shape[0], array.shape[1]])).ok()?.pixels.view().to_tensor()
                }
                None => array.to_tensor(),
            };
            Some((name.clone(), pixels.into()))
        };
        let fields = sample.fields.iter().map(whole).collect::<Option<_>>();
        let kept = fields.map(|fields| Sample { fields, source: sample.source.clone(), ..Sample::new(sample.index) });
        let kept = kept.filter(|kept| intake(self.pipeline.graph(), kept, 0, self.pipeline.isa()).is_ok());
        self.cache_room.fetch_add(if kept.is_none() { len } else { 0 }, Ordering::Relaxed);
        kept
    }

    /// Relative to `root`.
    pub fn files(&self) -> Vec<PathBuf> {
        self.source.files(&self.numbers)
    }

    /// As `files`, for the samples at these indices.
    pub fn files_of(&self, indices: impl Iterator<Item = usize>) -> Vec<PathBuf> {
        self.source.files(&indices.map(|index| self.numbers[index]).collect::<Vec<_>>())
    }

    /// As `files`, whatever the split.
    pub fn all_files(&self) -> Vec<PathBuf> {
        self.source.files(&(0..self.source.len()).collect::<Vec<_>>())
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
