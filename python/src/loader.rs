use crate::arrays::to_dict;
use crate::errors::data_error;
use augspec::internal;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::time::Duration;

/// How long a wait may last before Python gets to handle Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

#[pyclass(module = "augspec._native")]
pub struct Loader(pub augspec::Loader);

#[pymethods]
impl Loader {
    /// `None` if the batch is not ready yet, or lost all its samples.
    fn advance<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let made = py.detach(|| internal::advance(&mut self.0, PATIENCE)).transpose().map_err(data_error)?;
        let Some(batch) = made.flatten() else { return Ok(None) };
        let index = PyArray1::from_iter(py, batch.index().iter().map(|&index| index as i64));
        let arrays = to_dict(py, batch, false)?;
        arrays.set_item("index", index)?;
        Ok(Some(arrays))
    }

    fn skipped(&self, start: usize) -> Vec<String> {
        self.0.skipped().skip(start).map(ToString::to_string).collect()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }

    fn samples(&self) -> usize {
        self.0.samples()
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    fn epoch(&self) -> u64 {
        self.0.epoch()
    }

    fn set_epoch(&mut self, epoch: u64) {
        self.0.set_epoch(epoch);
    }

    fn state(&self, py: Python) -> String {
        py.detach(|| serde_json::to_string(&self.0.state()).unwrap_or_default())
    }

    fn load_state(&mut self, py: Python, json: &str) -> PyResult<()> {
        py.detach(|| self.0.load_state(&internal::parse_state(json)?)).map_err(data_error)
    }
}
