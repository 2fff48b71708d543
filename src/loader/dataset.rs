//! The samples behind an input path, in their fixed order.

use crate::array::secrets::without_secrets;
use crate::array::{TensorView, within_memory};
use crate::config::{OnError, Split, SplitOptions, Windows};
use crate::engine::intake::intake;
use crate::engine::timing::{Part, Timer};
use crate::engine::{DataError, Sample};
use crate::graph::limits;
use crate::loader::scenes::Scenes;
use crate::loader::selection::{Numbers, locate_list, select};
use crate::loader::sizes::{self, Size};
use crate::loader::weights::Weights;
use crate::loader::windows::WindowGrid;
use crate::pipeline::Pipeline;
use crate::pipeline::fingerprint::hex;
use crate::sources::open::open_source;
use crate::sources::{SampleSource, listing};
use crate::store::interface::Extent;
use crate::store::pattern::root_of;
use crate::store::url::{Resolve, is_url, shown_name};
use sha2::{Digest, Sha256};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// One dataset of a mix.
#[derive(Clone)]
pub struct PartOfMix {
    pub name: String,
    pub share: f64,
    pub dataset: Arc<Dataset>,
}

impl PartOfMix {
    /// Of the part that has this index of the mix.
    pub fn place_of(parts: &[PartOfMix], index: usize) -> usize {
        parts.partition_point(|part| part.dataset.first <= index).saturating_sub(1)
    }
}

pub struct Dataset {
    /// In a mix, the index there of its first sample.
    pub first: usize,
    /// Those of a mix, which has their samples end to end.
    pub parts: Vec<PartOfMix>,
    /// The keys that choose and arrange samples leave the built-in scenes alone.
    pub is_built_in: bool,
    sizes: OnceLock<Arc<[Size]>>,
    pub pipeline: Pipeline,
    pub source: Arc<dyn SampleSource>,
    /// Empty for a source that is no file.
    pub input: PathBuf,
    /// The folder that the names of files start from.
    pub root: PathBuf,
    pub numbers: Numbers,
    /// Its samples may have to be fetched.
    pub is_remote: bool,
    len: usize,
    /// The file of `only`, from `root`.
    list: Option<PathBuf>,
    pub(super) windows: Option<WindowGrid>,
    pub weights: Option<Arc<Weights>>,
    cache: Vec<OnceLock<Box<Sample<'static>>>>,
    cache_room: AtomicUsize,
    identity: OnceLock<String>,
}

fn shown(source: String) -> String {
    if let Cow::Owned(shown) = without_secrets(&source) { shown } else { source }
}

impl Dataset {
    /// Without a path, the built-in scenes, all of them whatever the split.
    pub fn open(pipeline: &Pipeline, path: Option<&Path>) -> Result<Dataset, DataError> {
        let Some(path) = path else {
            return Dataset::over(pipeline, Arc::new(Scenes::fitting(pipeline)), Path::new(""), false);
        };
        let (pipeline, path) = &pipeline.for_input(path)?;
        let settings = pipeline.settings();
        settings.store.guard(|| Dataset::over(pipeline, open_source(settings, path)?.into(), path, true))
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
        let list = data.only.as_ref().filter(|_| selected).map(|only| locate_list(pipeline, &root, only));
        let limit = data.limit.unwrap_or(usize::MAX);
        let split = data.split.as_ref().map(Split::options);
        let mut numbers = match selected {
            true => select(pipeline, source.as_ref(), (&root, list.as_deref()), split.as_ref(), limit)?,
            false => Numbers::First(source.len()),
        };
        if data.windows.is_some() || data.weights.is_some() || data.cache_bytes() > 0 {
            limits::admit_samples(numbers.len())?;
        }
        let survey = |mut windows: Windows| {
            windows.coverage.take_if(|_| !selected);
            WindowGrid::survey(pipeline, &windows, source.as_ref(), &numbers.listed(), limit)
        };
        let windows = data.windows.clone().map(survey).transpose()?;
        numbers.truncate(windows.as_ref().map_or(limit, WindowGrid::pictures));
        let len = windows.as_ref().map_or(numbers.len(), |windows| windows.len().min(limit));
        if windows.is_some() {
            limits::admit_samples(len).map_err(|fault| fault.within("`windows`"))?;
        }
        let cached = if data.cache_bytes() > 0 { numbers.len() } else { 0 };
        let cache = (0..cached).map(|_| OnceLock::new()).collect();
        let is_far = |extent: &Extent| pipeline.settings().store.is_remote(&extent.file);
        let starts_far = || len > 0 && source.extents(&[numbers.get(0)]).iter().any(is_far);
        let is_remote = is_url(path) || data.hosts.is_some() || starts_far();
        let mut dataset = Dataset {
            is_remote,
            input: path.to_path_buf(),
            is_built_in: !selected,
            len,
            list,
            windows,
            root,
            cache,
            cache_room: data.cache_bytes().into(),
            ..Dataset::bare(pipeline, source, numbers)
        };
        if selected {
            let numbers = (0..len).map(|index| dataset.number(index));
            dataset.weights = Weights::of(pipeline, dataset.source.as_ref(), numbers)?.map(Arc::new);
        }
        Ok(dataset)
    }

    fn bare(pipeline: &Pipeline, source: Arc<dyn SampleSource>, numbers: Numbers) -> Dataset {
        Dataset {
            first: 0,
            parts: Vec::new(),
            is_built_in: false,
            is_remote: false,
            sizes: OnceLock::new(),
            pipeline: pipeline.clone(),
            source,
            input: PathBuf::new(),
            root: PathBuf::new(),
            len: numbers.len(),
            numbers,
            list: None,
            windows: None,
            weights: None,
            cache: Vec::new(),
            cache_room: 0.into(),
            identity: OnceLock::new(),
        }
    }

    /// `source` reads from the parts, each of which has chosen its samples.
    pub fn of_parts(
        pipeline: &Pipeline,
        parts: Vec<PartOfMix>,
        source: Arc<dyn SampleSource>,
    ) -> Result<Dataset, DataError> {
        limits::admit_samples(source.len())?;
        let numbers = Numbers::First(source.len());
        let is_remote = parts.iter().any(|part| part.dataset.is_remote);
        Ok(Dataset { parts, is_remote, ..Dataset::bare(pipeline, source, numbers) })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether its input is a URL, or may lead to some.
    pub fn is_remote(&self) -> bool {
        let has_hosts = self.pipeline.config().data.hosts.is_some();
        has_hosts || crate::store::url::is_url(&self.input) || self.parts.iter().any(|part| part.dataset.is_remote())
    }

    /// `None` outside a mix.
    pub fn part_of(&self, index: usize) -> Option<&PartOfMix> {
        self.parts.get(PartOfMix::place_of(&self.parts, index))
    }

    /// What happens to that sample if it is bad.
    pub fn on_error(&self, index: usize) -> OnError {
        self.part_of(index).map_or(self, |part| &part.dataset).pipeline.config().data.on_error
    }

    /// Of each picture. They are found when first needed.
    pub fn sizes(&self) -> Result<Arc<[Size]>, DataError> {
        if let Some(sizes) = self.sizes.get() {
            return Ok(sizes.clone());
        }
        limits::admit_samples(self.numbers.len())?;
        let sizes = self.guard(|| sizes::survey(&self.pipeline, self.source.as_ref(), &self.numbers.listed()))?;
        Ok(self.sizes.get_or_init(|| sizes.into()).clone())
    }

    /// Cuts each picture into tiles, for one that is too large to be computed whole.
    pub fn tile(&mut self, side: usize) -> Result<(), DataError> {
        let tiles = WindowGrid::tiles(&self.pipeline, side, self.source.as_ref(), &self.numbers.listed())?;
        self.len = tiles.len();
        self.windows = Some(tiles);
        Ok(())
    }

    /// How many samples there are before `windows`.
    pub fn pictures(&self) -> usize {
        self.numbers.len()
    }

    /// Whether it would have the same samples under another split.
    pub fn is_split_as(&self, split: &SplitOptions) -> bool {
        let place = (self.root.as_path(), self.list.as_deref());
        let is_limited = self.pipeline.config().data.limit.is_some();
        select(&self.pipeline, self.source.as_ref(), place, Some(split), usize::MAX).is_ok_and(|numbers| {
            numbers == self.numbers || (is_limited && numbers.listed().starts_with(&self.numbers.listed()))
        })
    }

    /// Its place in the input, before any selection.
    pub fn row(&self, index: usize) -> usize {
        self.source.row(self.number(index))
    }

    /// Its place in `numbers`.
    pub(super) fn picture(&self, index: usize) -> usize {
        self.windows.as_ref().map_or(index, |windows| windows.picture_of(index))
    }

    /// Its number in the source.
    pub fn number(&self, index: usize) -> usize {
        self.numbers.get(self.picture(index))
    }

    /// As `only` would list it.
    pub fn name(&self, index: usize) -> String {
        let name = self.source.name(self.number(index)).unwrap_or_else(|| self.number(index).to_string());
        if self.is_remote { shown_name(&self.root, &name) } else { name }
    }

    pub fn id(&self, index: usize) -> Option<i64> {
        self.source.id(self.number(index))
    }

    /// The indices at which shards begin, from 0. `None` if any order is as quick to read.
    pub fn shards(&self) -> Option<Vec<usize>> {
        let in_source = self.source.shards();
        let pictures: Vec<usize> = match (in_source, self.pipeline.config().data.shard_size) {
            (Some(starts), _) => starts.into_iter().map(|start| self.numbers.below(start)).collect(),
            (None, size) => (0..self.numbers.len()).step_by(size?).collect(),
        };
        let pictures = pictures.into_iter();
        let starts = pictures.map(|picture| self.windows.as_ref().map_or(picture, |windows| windows.first_of(picture)));
        let mut starts: Vec<usize> = [0].into_iter().chain(starts).filter(|&start| start < self.len).collect();
        starts.dedup();
        Some(starts)
    }

    pub fn classes(&self) -> &[String] {
        self.source.classes()
    }

    pub(super) fn is_cached(&self, picture: usize) -> bool {
        self.cache.get(picture).and_then(OnceLock::get).is_some()
    }

    /// The local files that reading this sample would open for it alone.
    pub fn files_to_read(&self, index: usize) -> Vec<PathBuf> {
        let is_needless = (self.is_remote && self.parts.is_empty()) || self.is_cached(self.picture(index));
        if is_needless { Vec::new() } else { self.source.own_files(self.number(index)) }
    }

    /// The samples at these indices come next.
    pub fn announce(&self, indices: impl Iterator<Item = usize>, goes_on: bool) -> Result<(), DataError> {
        let uncached = indices.filter(|&index| !self.is_cached(self.picture(index)));
        self.source.announce(&uncached.map(|index| self.number(index)).collect::<Vec<_>>(), goes_on)
    }

    /// The samples at these indices are about to be read.
    pub fn prepare(&self, indices: impl Iterator<Item = usize>) -> Result<(), DataError> {
        let _timer = Timer::start(Part::Fetch);
        let uncached = indices.filter(|&index| !self.is_cached(self.picture(index)));
        within_memory(|| self.source.prepare(&uncached.map(|index| self.number(index)).collect::<Vec<_>>()))
    }

    /// A function that reads any of these samples, on any thread. A picture is read once for all its windows.
    pub fn reader<'d>(
        &'d self,
        mut indices: Vec<usize>,
    ) -> Result<impl Fn(usize) -> Result<Sample<'d>, DataError> + Sync, DataError> {
        let lease = self.fetch(&indices)?;
        if self.windows.is_some() {
            indices.sort_unstable();
            indices.dedup_by_key(|index| self.picture(*index));
        }
        self.prepare(indices.iter().copied())?;
        let wholes: Vec<_> = indices.iter().filter(|_| self.windows.is_some()).map(|_| OnceLock::new()).collect();
        Ok(move |index| {
            let _held = &lease;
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
        sample.index = (self.first + index) as u64;
        // What has no canvas is refused later, for the true reason.
        let extent = || sample.extent(&self.pipeline.graph().inputs).filter(|extent| !extent.contains(&0));
        if let Some((windows, extent)) = self.windows.as_ref().and_then(|windows| Some((windows, extent()?))) {
            let window = windows.window(index, extent).map_err(|fault| sample.error(None, fault))?;
            return Ok(sample.within(window));
        }
        Ok(sample)
    }

    fn read_whole(&self, index: usize) -> Result<Sample<'_>, DataError> {
        let _timer = Timer::start(Part::Fetch);
        let number = self.number(index);
        let slot = self.cache.get(self.picture(index));
        if let Some(cached) = slot.and_then(OnceLock::get) {
            return Ok(Sample::clone(cached));
        }
        within_memory(|| {
            let sample = self.store().guard(|| self.source.read(number, (self.first + index) as u64))?;
            let sample = Sample { source: sample.source.map(shown), ..sample };
            let cached =
                slot.and_then(|slot| self.for_cache(&sample).map(|whole| slot.get_or_init(|| Box::new(whole))));
            Ok(cached.map_or(sample, |whole| Sample::clone(whole)))
        })
    }

    /// The sample decoded whole, if it is sound and there is room. Any other is used as if there were no cache,
    /// and so is bad only where a step needs what is wrong with it.
    fn for_cache(&self, sample: &Sample) -> Option<Sample<'static>> {
        let _timer = Timer::start(Part::Decode);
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
            let mut whole = TensorView::from(array.decoded().ok()?).with_nodata(array.nodata);
            whole.alignment = array.alignment.clone();
            whole.census = array.census.clone();
            Some((name.clone(), whole))
        };
        let fields = sample.fields.iter().map(whole).collect::<Option<_>>();
        let kept = fields.map(|fields| Sample { fields, source: sample.source.clone(), ..Sample::new(sample.index) });
        let kept = kept.filter(|kept| intake(self.pipeline.graph(), kept, 0, self.pipeline.isa()).is_ok());
        self.cache_room.fetch_add(if kept.is_none() { len } else { 0 }, Ordering::Relaxed);
        kept
    }

    fn source_files(&self, numbers: &Numbers) -> Vec<PathBuf> {
        if self.source.has_own_files() { self.source.files(&numbers.listed()) } else { self.source.files(&[]) }
    }

    /// Relative to `root`.
    pub fn files(&self) -> Vec<PathBuf> {
        self.with_list(self.source_files(&self.numbers))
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
        let of_part = |PartOfMix { dataset, .. }: &PartOfMix| -> Vec<PathBuf> {
            dataset.all_files().iter().map(|file| dataset.root.resolve(file)).collect()
        };
        match self.parts.is_empty() {
            true => self.with_list(self.source_files(&Numbers::First(self.source.len()))),
            false => self.parts.iter().flat_map(of_part).collect(),
        }
    }

    /// A hash of the files' relative paths and sizes, and of what the source adds. Saved states depend on it.
    fn hash_files(&self) -> Sha256 {
        let mut hash = Sha256::new();
        // What a URL in a cell leads to has no twin on a disk, and its length would take a request.
        let size = |file: &PathBuf| if is_url(file) { 0 } else { self.store().len(&self.root.join(file)) };
        for files in self.source_files(&self.numbers).chunks(1 << 14) {
            let far = files.iter().filter(|file| self.is_remote && !is_url(file));
            self.store().stat_ahead(far.map(|file| self.root.join(file)));
            let sizes =
                self.pipeline.threads().map(files.chunks(256), |some| some.iter().map(size).collect::<Vec<_>>());
            for (file, size) in files.iter().zip(sizes.into_iter().flatten()) {
                hash.update(listing::portable_name(file));
                hash.update(size.to_le_bytes());
            }
        }
        if self.list.is_some() {
            self.numbers.iter().for_each(|number| hash.update(self.source.key(number)));
        }
        self.windows.iter().for_each(|windows| windows.probe(&mut hash));
        self.weights.iter().for_each(|weights| weights.probe(&mut hash));
        self.source.probe(&mut hash);
        hash
    }

    fn with_classes(&self, mut hash: Sha256) -> Sha256 {
        self.classes().iter().for_each(|name| hash.update([name.as_bytes(), &[0]].concat()));
        hash
    }

    /// What a state of format 1 may know it by: some had the classes in it, and some had not.
    pub fn first_identities(&self) -> [String; 2] {
        let hash = self.hash_files();
        [self.with_classes(hash.clone()), hash].map(|hash| hex(&hash.finalize()[..16]))
    }

    /// A hash of which samples it has, and with which labels. Moving the whole dataset does not change it.
    pub fn identity(&self) -> &str {
        self.identity.get_or_init(|| {
            if !self.parts.is_empty() {
                let of_parts: String = self.parts.iter().map(|part| part.dataset.identity()).collect();
                return hex(&Sha256::digest(of_parts)[..16]);
            }
            let mut hash = self.with_classes(self.hash_files());
            self.numbers.iter().for_each(|number| hash.update((number as u64).to_le_bytes()));
            self.source.probe_labels(&mut hash);
            hex(&hash.finalize()[..16])
        })
    }
}
