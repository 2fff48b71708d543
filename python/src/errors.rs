//! Rust's errors as the exceptions of `augspec._errors`.

use pyo3::prelude::*;
use std::cell::Cell;
use std::ffi::CString;

pyo3::import_exception!(augspec._errors, ConfigError);
pyo3::import_exception!(augspec._errors, DataError);
pyo3::import_exception!(augspec._errors, DataWarning);

thread_local! {
    /// What a signal's handler raised while this thread was working.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

fn has_signal_raised() -> bool {
    Python::attach(|py| py.check_signals()).map_err(|error| RAISED.set(Some(error))).is_err()
}

/// Runs `work` without the GIL. Ctrl-C stops it, and its warnings about data are shown.
pub fn detached<T: Send, E: Into<augspec::Error> + Send>(
    py: Python,
    pipeline: &augspec::Pipeline,
    work: impl Send + FnOnce() -> Result<T, E>,
) -> PyResult<T> {
    let result = py.detach(|| augspec::internal::interruptible(has_signal_raised, work));
    RAISED.take().map_or(Ok(()), Err)?;
    for warning in pipeline.take_data_warnings() {
        PyErr::warn(py, &py.get_type::<DataWarning>(), &CString::new(warning)?, 2)?;
    }
    result.map_err(|error| either_error(error.into()))
}

pub fn config_error(error: augspec::ConfigError) -> PyErr {
    ConfigError::new_err(error.to_string())
}

pub fn data_error(error: augspec::DataError) -> PyErr {
    DataError::new_err((error.message, serde_json::json!(error.kind).as_str().map(str::to_string)))
}

fn either_error(error: augspec::Error) -> PyErr {
    match error {
        augspec::Error::Config(error) => config_error(error),
        augspec::Error::Data(error) => data_error(error),
        error => DataError::new_err(error.to_string()),
    }
}
