use crate::arrays::to_dict;
use crate::errors::{ConfigError, DataError, config_error, data_error, detached};
use augspec::internal::{self, Checkpoint, Position, Sampling, Share};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::cell::Cell;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// How long a wait may last before Python gets to handle Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "augspec._native")]
pub struct Loader {
    pipeline: augspec::Pipeline,
    /// `None` only while it is dropped.
    loader: Mutex<Option<augspec::Loader>>,
    /// Other threads, and signal handlers, read this while a batch is being made. It is locked only with the GIL.
    standing: Mutex<(Checkpoint, Vec<String>)>,
}

thread_local! {
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
}

/// The epoch, the round in it, and the batch in that.
type Place = (u64, usize, usize);

fn position((epoch, round, batch): Place) -> Position {
    Position { epoch, round, batch }
}

fn with_index(py: Python<'_>, batch: augspec::Batch) -> PyResult<Bound<'_, PyDict>> {
    let index = PyArray1::from_iter(py, batch.index().iter().map(|&index| index as i64));
    let arrays = to_dict(py, batch, false)?;
    arrays.set_item("index", index)?;
    Ok(arrays)
}

/// A batch, each sample's planned place and its row, and why others were left out.
type Made<'py> = (Bound<'py, PyDict>, Vec<[usize; 2]>, Vec<String>);

impl Loader {
    pub fn new(pipeline: augspec::Pipeline, loader: augspec::Loader) -> Loader {
        Loader {
            pipeline,
            standing: Mutex::new((internal::checkpoint(&loader), Vec::new())),
            loader: Mutex::new(Some(loader)),
        }
    }

    fn read<T>(&self, look: impl FnOnce(&mut (Checkpoint, Vec<String>)) -> T) -> T {
        look(&mut self.standing.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn change<T: Send>(
        &self,
        py: Python,
        work: impl Send + FnOnce(&mut augspec::Loader) -> Result<T, augspec::DataError>,
    ) -> PyResult<T> {
        if IS_LOADING.replace(true) {
            return Err(DataError::new_err("a signal handler may read a loader's state, but not move a loader"));
        }
        let known = self.read(|(_, skipped)| skipped.len());
        let mut news = None;
        let result = detached(py, &self.pipeline, || {
            let mut loader = self.loader.lock().unwrap_or_else(PoisonError::into_inner);
            let loader = loader.as_mut().expect("a loader is not used while it is dropped");
            let result = work(loader);
            news = Some((
                internal::checkpoint(loader),
                loader.skipped().skip(known).map(ToString::to_string).collect::<Vec<_>>(),
            ));
            result
        });
        IS_LOADING.set(false);
        if let Some((now, more)) = news {
            self.read(|(checkpoint, skipped)| {
                *checkpoint = now;
                skipped.splice(known.., more);
            });
        }
        result
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        // Its thread may need the GIL to finish the batch in hand.
        let loader = self.loader.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        Python::try_attach(|py| py.detach(|| drop(loader)));
    }
}

#[pymethods]
impl Loader {
    /// `None` if the batch is not ready yet, or lost all its samples.
    fn advance<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let batch = self.change(py, |loader| internal::advance(loader, PATIENCE).transpose())?.flatten();
        batch.map(|batch| with_index(py, batch)).transpose()
    }

    fn epoch_of_next_pass(&self, py: Python) -> PyResult<u64> {
        self.change(py, |loader| Ok(loader.epoch()))
    }

    fn begin_pass(&self, py: Python) -> PyResult<()> {
        self.change(py, |loader| {
            internal::begin_pass(loader);
            Ok(())
        })
    }

    fn set_ranks(&self, py: Python, ranks: [usize; 2]) -> PyResult<()> {
        self.change(py, |loader| internal::set_ranks(loader, ranks))
    }

    fn skipped(&self, start: usize) -> Vec<String> {
        self.read(|(_, skipped)| skipped.get(start..).unwrap_or_default().to_vec())
    }

    fn __len__(&self) -> usize {
        self.read(|(checkpoint, _)| checkpoint.batches())
    }

    fn __repr__(&self) -> String {
        self.read(|(checkpoint, _)| checkpoint.to_string())
    }

    fn samples(&self) -> usize {
        self.read(|(checkpoint, _)| checkpoint.samples())
    }

    fn classes(&self) -> Vec<String> {
        self.read(|(checkpoint, _)| checkpoint.classes().to_vec())
    }

    fn position(&self) -> Place {
        let Position { epoch, round, batch } = self.read(|(checkpoint, _)| checkpoint.position());
        (epoch, round, batch)
    }

    fn resume_at(&self, py: Python, place: Place) -> PyResult<()> {
        self.change(py, |loader| {
            internal::resume_at(loader, position(place));
            Ok(())
        })
    }

    /// Each batch's indices, and the first index of all ranks. `sampling` takes the place of the loader's own.
    fn shares(
        &self,
        py: Python,
        place: Place,
        sampling: Option<(Option<bool>, usize, bool, [usize; 2])>,
    ) -> PyResult<Vec<(Vec<usize>, Option<u64>)>> {
        let checkpoint = self.read(|(checkpoint, _)| checkpoint.clone());
        let sampling =
            sampling.map(|(shuffle, batch_size, drop_last, ranks)| Sampling { shuffle, batch_size, drop_last, ranks });
        let shares = detached(py, &self.pipeline, || checkpoint.shares(position(place), sampling))?;
        Ok(shares.into_iter().map(|share| (share.indices, share.choice.global_first)).collect())
    }

    fn batch<'py>(&self, py: Python<'py>, epoch: u64, number: usize) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.change(py, |loader| loader.batch(epoch, number))?.map(|batch| with_index(py, batch)).transpose()
    }

    fn take_next_outputs<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let batch = self.change(py, |loader| Ok(internal::take_next_outputs(loader)))?;
        batch.map(|batch| with_index(py, batch)).transpose()
    }

    fn count_callers_batch(&self, py: Python, was_last: bool) -> PyResult<()> {
        self.change(py, |loader| {
            internal::count_callers_batch(loader, was_last);
            Ok(())
        })
    }

    fn works_ahead(&self, py: Python) -> PyResult<[bool; 2]> {
        self.change(py, |loader| Ok(internal::works_ahead(loader)))
    }

    #[staticmethod]
    fn only_wait_on_this_thread() {
        internal::only_wait_on_this_thread();
    }

    fn variables(&self) -> String {
        self.read(|(checkpoint, _)| serde_json::to_string(checkpoint.variables()).unwrap_or_default())
    }

    fn set_variables(&self, py: Python, json: &str) -> PyResult<()> {
        let values: serde_json::Map<String, serde_json::Value> = serde_json::from_str(json)
            .map_err(|error| ConfigError::new_err(format!("a value is no number, text or list: {error}")))?;
        let values = values.iter().map(|(name, value)| (name.as_str(), value.clone()));
        self.change(py, |loader| Ok(loader.set_variables(values)))?.map_err(config_error)
    }

    /// A caller that takes the batch apart `splits_rows`, and gets a list for each concatenated output.
    #[pyo3(signature = (epoch, indices, seed, global_first=None, splits_rows=false))]
    fn make<'py>(
        &self,
        py: Python<'py>,
        epoch: u64,
        indices: Vec<usize>,
        seed: Option<u64>,
        global_first: Option<u64>,
        splits_rows: bool,
    ) -> PyResult<Made<'py>> {
        let checkpoint = self.read(|(checkpoint, _)| checkpoint.clone());
        let mut share = Share { indices, ..Share::default() };
        share.choice.global_first = global_first;
        let made = detached(py, &self.pipeline, || checkpoint.make(epoch, share, seed))?;
        let reasons = made.unusable.values().map(ToString::to_string).collect();
        let batch = made.batch.unwrap_or_default();
        Ok((with_index(py, if splits_rows { batch.split_rows() } else { batch })?, made.origins, reasons))
    }

    fn set_epoch(&self, py: Python, epoch: u64) -> PyResult<()> {
        self.change(py, |loader| {
            loader.set_epoch(epoch);
            Ok(())
        })
    }

    fn state(&self, py: Python) -> String {
        let checkpoint = self.read(|(checkpoint, _)| checkpoint.clone());
        py.detach(|| serde_json::to_string(&checkpoint.state()).unwrap_or_default())
    }

    fn timings(&self, py: Python) -> PyResult<String> {
        self.change(py, |loader| Ok(serde_json::to_string(&loader.timings()).unwrap_or_default()))
    }

    fn load_state(&self, py: Python, json: &str) -> PyResult<()> {
        let state = augspec::LoaderState::from_json(json).map_err(data_error)?;
        self.change(py, |loader| loader.load_state(&state))
    }
}
