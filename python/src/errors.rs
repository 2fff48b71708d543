//! Rust's errors as the exceptions of `augspec._errors`.

use augspec::DataErrorKind;
use augspec::internal::{Failure, Fault};
use pyo3::exceptions::{PyConnectionError, PyException, PyMemoryError, PyOSError, PyTimeoutError};
use pyo3::prelude::*;
use std::cell::Cell;
use std::error::Error;
use std::ffi::CString;
use std::sync::Arc;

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

/// What a step or a dataset of the user's raised.
#[derive(Debug)]
pub struct Raised {
    pub error: PyErr,
    /// Made while the GIL is held.
    pub text: String,
}

impl std::fmt::Display for Raised {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

impl Error for Raised {}

/// Its type and message, and the line that raised it.
pub fn describe(py: Python, error: &PyErr) -> String {
    let describe = py.import("augspec._errors").and_then(|errors| errors.getattr("describe"));
    let text = describe.and_then(|describe| describe.call1((error.clone_ref(py).into_value(py),))?.extract());
    text.unwrap_or_else(|_| error.to_string())
}

fn is_of_the_system(py: Python, error: &PyErr) -> bool {
    let number = error.is_instance_of::<PyOSError>(py).then(|| error.value(py).getattr("errno").ok()?.extract().ok());
    let of_number = |number| Fault::of_io(&std::io::Error::from_raw_os_error(number), "").kind == DataErrorKind::System;
    number.flatten().is_some_and(of_number)
        || error.is_instance_of::<PyConnectionError>(py)
        || error.is_instance_of::<PyTimeoutError>(py)
}

/// What reading a dataset raised. Neither Ctrl-C nor a fault of the system's makes a sample bad.
pub fn failure(py: Python, error: PyErr) -> Failure {
    let text = describe(py, &error);
    let is_mismatch = || error.value(py).getattr("kind").is_ok_and(|kind| kind.eq("mismatch").unwrap_or(false));
    let kind = match () {
        () if error.is_instance_of::<DataError>(py) && is_mismatch() => {
            return Failure { fault: Fault::mismatch(text), cause: None };
        }
        () if error.is_instance_of::<PyMemoryError>(py) => DataErrorKind::Memory,
        () if is_of_the_system(py, &error) => DataErrorKind::System,
        () if error.is_instance_of::<PyException>(py) => DataErrorKind::Unreadable,
        () => DataErrorKind::Interrupted,
    };
    Failure { fault: Fault { kind, message: text.clone() }, cause: Some(Arc::new(Raised { error, text })) }
}

/// What a reader raised. Ctrl-C is raised again once the work has stopped.
pub fn reader_fault(py: Python, error: PyErr) -> Fault {
    let own_kind = error.is_instance_of::<DataError>(py).then(|| error.value(py).getattr("kind").ok()?.extract().ok());
    let own_kind: Option<String> = own_kind.flatten();
    let fault = failure(py, error.clone_ref(py)).fault;
    match (fault.kind, own_kind.as_deref()) {
        (DataErrorKind::Interrupted, _) => {
            RAISED.set(Some(error));
            fault
        }
        (_, Some("damaged")) => Fault::damaged(fault),
        (_, Some("unsupported")) => Fault::unsupported(fault),
        _ => fault,
    }
}

fn with_note(py: Python, Raised { error, text }: &Raised, message: &str) -> PyResult<PyErr> {
    let place = message.split_once(&format!(": {text}")).map_or(message, |(place, _)| place);
    let place = if place == text { "reading the dataset" } else { place };
    py.import("augspec._errors")?.call_method1("add_note", (error.value(py), format!("in augspec: {place}")))?;
    Ok(error.clone_ref(py))
}

pub fn data_error(error: augspec::DataError) -> PyErr {
    if let Some(raised) = error.source().and_then(|cause| cause.downcast_ref::<Raised>()) {
        return Python::attach(|py| {
            with_note(py, raised, &error.message).unwrap_or_else(|_| raised.error.clone_ref(py))
        });
    }
    DataError::new_err((error.message, serde_json::json!(error.kind).as_str().map(str::to_string)))
}

fn either_error(error: augspec::Error) -> PyErr {
    match error {
        augspec::Error::Config(error) => config_error(error),
        augspec::Error::Data(error) => data_error(error),
        error => DataError::new_err(error.to_string()),
    }
}
