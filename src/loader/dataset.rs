//! The samples behind an input path, in their fixed order.

use crate::array::{Fault, TensorView, within_memory};
use crate::engine::intake::intake;
use crate::engine::{DataError, Sample};
use crate::graph::{counted, hash_bytes};
use crate::loader::only;
use crate::loader::scenes::Scenes;
use crate::loader::weights::Weights;
use crate::loader::windows::WindowGrid;
use crate::pipeline::Pipeline;
use crate::pipeline::fingerprint::hex;
use crate::sources::canvas;
use crate::sources::open::open_source;
use crate::sources::{SampleSource, listing};
use crate::store::pattern::root_of;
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
    len: usize,
    /// The file of `only`, from `root`.
    list: Option<PathBuf>,
    windows: Option<WindowGrid>,
    pub weights: Option<Arc<Weights>>,
    cache: Vec<OnceLock<Box<Sample<'static>>>>,
    cache_room: AtomicUsize,

    identity: OnceLock<String>,
}

fn split(source: &dyn SampleSource, numbers: Vec<usize>, ends: Option<[f64; 2]>) -> Vec<usize> {
    let Some(ends) = ends else { return numbers };
    let mut order: Vec<(u64, usize)> =
        numbers.into_iter().map(|number| (hash_bytes(&source.key(number)), number)).collect();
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
            |path| open_source(pipeline.settings(), path),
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
        let root = root_of(&pipeline.settings().store, path).to_path_buf();
        let list = data.only.as_ref().filter(|_| selected).map(|only| only::locate(pipeline, &root, only));
        let numbers = match &list {
            Some(list) => only::listed_samples(pipeline, source.as_ref(), &root, list)?,
            None => (0..source.len()).collect(),
        };
        let before_split = numbers.len();
        let mut numbers = split(source.as_ref(), numbers, data.split_ends().filter(|_| selected));
        if numbers.is_empty() {
            return Err(DataError::at(
                path,
                Fault::mismatch(format!(
                    "the split leaves none of its {}; widen `data.split`",
                    counted(before_split, "sample")
                )),
            ));
        }
        let limit = data.limit.unwrap_or(usize::MAX);
        let survey = |windows| WindowGrid::survey(pipeline, windows, source.as_ref(), &numbers, limit);
        let windows = data.windows.map(survey).transpose()?;
        numbers.truncate(windows.as_ref().map_or(limit, WindowGrid::pictures));
        let len = windows.as_ref().map_or(numbers.len(), |windows| windows.len().min(limit));
        let cache = numbers.iter().filter(|_| data.cache_bytes() > 0).map(|_| OnceLock::new()).collect();
        let mut dataset = Dataset {
            len,
            list,
            windows,
            weights: None,
            source,
            root,
            numbers,
            cache,
            cache_room: data.cache_bytes().into(),
            pipeline: pipeline.clone(),
            identity: OnceLock::new(),
        };
        if selected {
            let numbers = (0..len).map(|index| dataset.number(index));
            dataset.weights = Weights::of(pipeline, dataset.source.as_ref(), numbers)?.map(Arc::new);
        }
        Ok(dataset)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Its place in `numbers`.
    fn picture(&self, index: usize) -> usize {
        self.windows.as_ref().map_or(index, |windows| windows.picture_of(index))
    }

    fn number(&self, index: usize) -> usize {
        self.numbers[self.picture(index)]
    }

    /// As `only` would list it.
    pub fn name(&self, index: usize) -> String {
        self.source.name(self.number(index)).unwrap_or_else(|| self.number(index).to_string())
    }

    pub fn id(&self, index: usize) -> Option<i64> {
        self.source.id(self.number(index))
    }

    /// The indices at which shards begin, from 0.
    pub fn shards(&self) -> Vec<usize> {
        let pictures =
            self.source.shards().into_iter().map(|start| self.numbers.partition_point(|&number| number < start));
        let starts = pictures.map(|picture| self.windows.as_ref().map_or(picture, |windows| windows.first_of(picture)));
        let mut starts: Vec<usize> = [0].into_iter().chain(starts).filter(|&start| start < self.len).collect();
        starts.dedup();
        starts
    }

    pub fn classes(&self) -> &[String] {
        self.source.classes()
    }

    fn is_cached(&self, picture: usize) -> bool {
        self.cache.get(picture).and_then(OnceLock::get).is_some()
    }

    /// The files that reading this sample would open for it alone.
    pub fn files_to_read(&self, index: usize) -> Vec<PathBuf> {
        if self.is_cached(self.picture(index)) { Vec::new() } else { self.source.own_files(self.number(index)) }
    }

    /// The samples at these indices are about to be read.
    pub fn prepare(&self, indices: impl Iterator<Item = usize>) -> Result<(), DataError> {
        let uncached = indices.filter(|&index| !self.is_cached(self.picture(index)));
        within_memory(|| self.source.prepare(&uncached.map(|index| self.number(index)).collect::<Vec<_>>()))
    }

    /// A function that reads any of these samples, on any thread. A picture is read once for all its windows.
    pub fn reader<'d>(
        &'d self,
        mut indices: Vec<usize>,
    ) -> Result<impl Fn(usize) -> Result<Sample<'d>, DataError> + Sync, DataError> {
        if self.windows.is_some() {
            indices.sort_unstable();
            indices.dedup_by_key(|index| self.picture(*index));
        }
        self.prepare(indices.iter().copied())?;
        let wholes: Vec<_> = indices.iter().filter(|_| self.windows.is_some()).map(|_| OnceLock::new()).collect();
        Ok(move |index| {
            if wholes.is_empty() {
                return self.read(index);
            }
            let picture = indices.partition_point(|&first| first <= index) - 1;
            self.windowed(wholes[picture].get_or_init(|| self.read_whole(indices[picture])).clone()?, index)
        })
    }

    pub fn read(&self, index: usize) -> Result<Sample<'_>, DataError> {
        self.windowed(self.read_whole(index)?, index)
    }

    fn windowed<'s>(&self, mut sample: Sample<'s>, index: usize) -> Result<Sample<'s>, DataError> {
        sample.index = index as u64;
        // What has no canvas is refused later, for the true reason.
        let canvas =
            |windows| Some((windows, canvas(self.pipeline.settings(), &sample).filter(|canvas| !canvas.contains(&0))?));
        if let Some((windows, canvas)) = self.windows.as_ref().and_then(canvas) {
            sample.window = Some(windows.region(index, canvas).map_err(|fault| sample.error(None, fault))?);
        }
        Ok(sample)
    }

    fn read_whole(&self, index: usize) -> Result<Sample<'_>, DataError> {
        let number = self.number(index);
        let slot = self.cache.get(self.picture(index));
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
            Some((name.clone(), TensorView::from(array.decoded().ok()?).with_nodata(array.nodata)))
        };
        let fields = sample.fields.iter().map(whole).collect::<Option<_>>();
        let kept = fields.map(|fields| Sample { fields, source: sample.source.clone(), ..Sample::new(sample.index) });
        let kept = kept.filter(|kept| intake(self.pipeline.graph(), kept, 0, self.pipeline.isa()).is_ok());
        self.cache_room.fetch_add(if kept.is_none() { len } else { 0 }, Ordering::Relaxed);
        kept
    }

    /// Relative to `root`.
    pub fn files(&self) -> Vec<PathBuf> {
        self.with_list(self.source.files(&self.numbers))
    }

    fn with_list(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.extend(self.list.clone());
        files
    }

    /// As `files`, for the samples at these indices.
    pub fn files_of(&self, indices: impl Iterator<Item = usize>) -> Vec<PathBuf> {
        self.with_list(self.source.files(&indices.map(|index| self.number(index)).collect::<Vec<_>>()))
    }

    /// As `files`, whatever the split.
    pub fn all_files(&self) -> Vec<PathBuf> {
        self.with_list(self.source.files(&(0..self.source.len()).collect::<Vec<_>>()))
    }

    /// A hash of the files' relative paths and sizes. Moving the whole dataset does not change it.
    pub fn identity(&self) -> &str {
        self.identity.get_or_init(|| {
            let mut hash = Sha256::new();
            let size = |file: &PathBuf| self.pipeline.settings().store.len(&self.root.join(file));
            for files in self.source.files(&self.numbers).chunks(1 << 14) {
                let sizes =
                    self.pipeline.threads().map(files.chunks(256), |some| some.iter().map(size).collect::<Vec<_>>());
                for (file, size) in files.iter().zip(sizes.into_iter().flatten()) {
                    hash.update(listing::portable_name(file));
                    hash.update(size.to_le_bytes());
                }
            }
            if self.list.is_some() {
                self.numbers.iter().for_each(|&number| hash.update(self.source.key(number)));
            }
            self.windows.iter().for_each(|windows| windows.probe(&mut hash));
            self.weights.iter().for_each(|weights| weights.probe(&mut hash));
            self.source.probe(&mut hash);
            hex(&hash.finalize()[..16])
        })
    }
}
