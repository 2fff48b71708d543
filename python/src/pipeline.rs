use crate::arrays::{Held, is_memmap, to_dict};
use crate::errors::{DataError, config_error, detached};
use crate::loader::Loader;
use crate::placement::Placement;
use crate::readers::{with_packaged_readers, with_readers};
use crate::source::input_of;
use crate::steps::with_steps;
use crate::stores::with_stores;
use augspec::internal::{self, Forming, Given, GivenSample, Request};
use augspec::{Batch, ChannelStatistics};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyList};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

#[pyclass(frozen, module = "augspec._native")]
pub struct Pipeline(pub augspec::Pipeline);

/// A field: one value for the call, or one for each sample.
enum Values<'py> {
    Whole(Held<'py>),
    Each(Vec<Held<'py>>),
}

/// `RandomState` alone would repeat itself in forked workers.
fn fresh_seed() -> u64 {
    RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()))
}

/// The arguments of a call on a sample or a batch.
#[derive(FromPyObject)]
struct Call<'py>(Bound<'py, PyDict>, Option<u64>, Option<Vec<u64>>, bool, Bound<'py, PyAny>);

impl<'py> Call<'py> {
    fn held(&self) -> PyResult<Vec<(PyBackedStr, Values<'py>)>> {
        let Call(fields, _, _, single, convert) = self;
        let hold = |name: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>| match Held::of(value)?
            .filter(|_| !is_memmap(value))
        {
            Some(held) => Ok(held),
            None => Held::of(&convert.call1((name, value))?)?
                .ok_or_else(|| DataError::new_err(format!("`{name}` is no array of numbers"))),
        };
        let field = |(name, value): (Bound<'py, PyAny>, Bound<'py, PyAny>)| {
            let values = match value.cast::<PyList>() {
                Ok(list) if !single => {
                    Values::Each(list.iter().map(|item| hold(&name, &item)).collect::<PyResult<_>>()?)
                }
                _ => Values::Whole(hold(&name, &value)?),
            };
            Ok((name.extract()?, values))
        };
        fields.iter().map(field).collect()
    }

    fn run(&self, pipeline: &augspec::Pipeline, trace: bool, seed: Option<u64>) -> PyResult<Batch> {
        self.with_samples(pipeline, seed, |samples, request| {
            internal::call(pipeline, samples, Request { trace, ..request })
        })
    }

    /// A call without `index` draws from `seed`, or afresh.
    fn with_samples<T: Send>(
        &self,
        pipeline: &augspec::Pipeline,
        seed: Option<u64>,
        work: impl FnOnce(Vec<GivenSample>, Request) -> Result<T, augspec::DataError> + Send,
    ) -> PyResult<T> {
        let Call(fields, epoch, index, single, _) = self;
        let held = self.held()?;
        let mut samples: Option<Vec<GivenSample>> =
            index.as_ref().map(|index| index.iter().map(|&index| (index, Vec::new())).collect());
        for (name, values) in &held {
            let given: Vec<Given> = match values {
                Values::Each(items) => items.iter().filter_map(Held::given).collect(),
                Values::Whole(value) if *single => value.given().into_iter().collect(),
                Values::Whole(value) => value.view().iter().flat_map(|array| array.split()).map(Given::Array).collect(),
            };
            let samples =
                samples.get_or_insert_with(|| (0..given.len() as u64).map(|index| (index, Vec::new())).collect());
            if given.len() != samples.len() || given.is_empty() {
                let fix = "give each field, and `index`, as a list or an array with the samples on its first axis";
                return Err(DataError::new_err(format!(
                    "`{name}` has {} samples, and the batch has {}; {fix}",
                    given.len(),
                    samples.len()
                )));
            }
            samples.iter_mut().zip(given).for_each(|((_, fields), given)| fields.push((name, given)));
        }
        let seed = index.is_none().then(|| seed.map_or_else(fresh_seed, |seed| seed ^ pipeline.config().seed));
        let request = Request { epoch: epoch.unwrap_or(0), seed, ..Request::default() };
        let samples = samples.unwrap_or_else(|| vec![(0, Vec::new())]);
        detached(fields.py(), pipeline, || work(samples, request))
    }
}

/// Mean, deviation, minimum, maximum, the count that is not finite, then the percentiles.
type Channels = Vec<Vec<f64>>;

#[pymethods]
impl Pipeline {
    /// A layer is its kind, and its path or its text.
    #[new]
    fn new(
        py: Python,
        layers: Vec<(String, Bound<PyAny>)>,
        overrides: Vec<(String, String)>,
        threads: Option<usize>,
        steps: Vec<Bound<PyAny>>,
        filesystem: Option<Bound<PyAny>>,
        readers: Vec<Bound<PyAny>>,
    ) -> PyResult<Self> {
        let builder = with_stores(py, with_steps(augspec::Pipeline::builder(), &steps)?, filesystem)?;
        let builder = with_readers(with_packaged_readers(py, builder)?, &readers)?;
        let mut builder = threads.into_iter().fold(builder, augspec::Builder::threads);
        for (kind, layer) in layers {
            builder = match kind.as_str() {
                "file" => builder.file(layer.extract::<PathBuf>()?),
                "mapping" => builder.mapping(&layer.extract::<String>()?),
                _ => builder.text(&layer.extract::<String>()?),
            };
        }
        overrides
            .iter()
            .fold(builder, |builder, (path, value)| builder.set(path, value))
            .build()
            .map(Pipeline)
            .map_err(config_error)
    }

    fn run<'py>(&self, call: Call<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(call.0.py(), call.run(&self.0, false, None)?, call.3)
    }

    fn run_from_seed<'py>(&self, call: Call<'py>, seed: u64) -> PyResult<Bound<'py, PyDict>> {
        to_dict(call.0.py(), call.run(&self.0, false, Some(seed))?, call.3)
    }

    fn trace(&self, call: Call) -> PyResult<String> {
        Ok(serde_json::to_string(internal::trace(&call.run(&self.0, true, None)?)).unwrap_or_default())
    }

    /// Each spatial output's name and its placements.
    fn geometry(&self, call: Call) -> PyResult<Vec<(String, Vec<Placement>)>> {
        let fields = call.with_samples(&self.0, None, |mut samples, request| {
            internal::geometry(&self.0, samples.remove(0), request)
        })?;
        let wrap = |placement| Placement { pipeline: self.0.clone(), placement };
        Ok(fields.into_iter().map(|(name, views)| (name, views.into_iter().map(wrap).collect())).collect())
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn inputs(&self) -> String {
        internal::inputs(&self.0).to_string()
    }

    fn data(&self) -> String {
        serde_json::json!(self.0.config().data).to_string()
    }

    fn class_fields(&self) -> Vec<String> {
        internal::class_fields(&self.0)
    }

    fn to_yaml(&self) -> String {
        self.0.to_yaml()
    }

    fn to_yaml_without_secrets(&self) -> String {
        internal::to_yaml_without_secrets(&self.0)
    }

    fn to_yaml_without_defaults(&self) -> String {
        self.0.to_yaml_without_defaults()
    }

    fn fingerprint(&self) -> String {
        self.0.fingerprint()
    }

    fn graph(&self) -> String {
        self.0.to_string()
    }

    fn reads_batch(&self) -> bool {
        self.0.reads_batch()
    }

    fn depends_on_epoch(&self) -> bool {
        self.0.depends_on_epoch()
    }

    fn check_preview_path(&self, py: Python, path: PathBuf, input: Option<PathBuf>) -> PyResult<()> {
        detached(py, &self.0, || internal::check_file(&self.0, input.as_deref(), &path))
    }

    fn explain(&self) -> String {
        self.0.explain()
    }

    fn deciding_columns(&self) -> Vec<String> {
        internal::deciding_columns(&self.0)
    }

    fn threads(&self) -> usize {
        internal::threads(&self.0)
    }

    fn share_cores(&self, ranks: usize) {
        internal::share_cores(&self.0, ranks);
    }

    /// One that only reads, as that part of the mix says.
    fn reader_of_part(&self, py: Python, name: &str) -> PyResult<Pipeline> {
        detached(py, &self.0, || internal::reader_of_part(&self.0, name)).map(Pipeline)
    }

    /// With a `batch_size` of 0, the caller forms the batches.
    fn loader(
        &self,
        py: Python,
        input: Bound<PyAny>,
        batch_size: Option<usize>,
        ranks: [usize; 2],
        prefetch: Option<usize>,
        restart: bool,
    ) -> PyResult<Loader> {
        let forming = if batch_size == Some(0) { Forming::Caller } else { Forming::Configured };
        let batch_size = batch_size.filter(|&samples| samples > 0);
        let builder = internal::loader(&self.0, input_of(&self.0, &input)?, forming);
        let builder = builder.rank(ranks[0]).world_size(ranks[1]).restart(restart);
        let builder = prefetch.into_iter().fold(builder, augspec::LoaderBuilder::prefetch);
        let loader =
            detached(py, &self.0, || batch_size.into_iter().fold(builder, augspec::LoaderBuilder::batch_size).open())?;
        Ok(Loader::new(self.0.clone(), loader))
    }

    /// The contact sheet, or the page.
    fn preview(
        &self,
        py: Python,
        input: Bound<PyAny>,
        counts: [usize; 2],
        start: (Option<usize>, u64),
        bands: Option<Vec<usize>>,
        as_page: bool,
    ) -> PyResult<Vec<u8>> {
        let preview = internal::preview(&self.0, input_of(&self.0, &input)?).samples(counts[0]).draws(counts[1]);
        let (index, epoch) = start;
        let preview = index.into_iter().fold(preview.epoch(epoch), augspec::PreviewBuilder::index);
        let preview = bands.into_iter().fold(preview, augspec::PreviewBuilder::bands);
        detached(py, &self.0, || if as_page { preview.html().map(String::into_bytes) } else { preview.png() })
    }

    #[allow(clippy::type_complexity)]
    fn statistics(
        &self,
        py: Python,
        input: Bound<PyAny>,
        of_outputs: bool,
        percents: Vec<f64>,
    ) -> PyResult<(Vec<(String, Channels)>, Vec<String>)> {
        let input = input_of(&self.0, &input)?;
        let found = detached(py, &self.0, || internal::statistics(&self.0, input, of_outputs))?;
        let numbers = |of: &ChannelStatistics| {
            [of.mean, of.std, of.min, of.max, of.not_finite as f64]
                .into_iter()
                .chain(percents.iter().map(|&percent| of.percentile(percent)))
                .collect()
        };
        let fields = found
            .fields
            .iter()
            .map(|(name, channels)| (name.clone(), channels.iter().map(numbers).collect()))
            .collect();
        Ok((fields, found.skipped.iter().map(ToString::to_string).collect()))
    }
}
