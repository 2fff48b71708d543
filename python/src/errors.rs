//! Rust's errors as the exceptions of `augspec._errors`.

use pyo3::prelude::*;

pyo3::import_exception!(augspec._errors, ConfigError);
pyo3::import_exception!(augspec._errors, DataError);

pub fn config_error(error: augspec::ConfigError) -> PyErr {
    ConfigError::new_err(error.to_string())
}

pub fn data_error(error: augspec::DataError) -> PyErr {
    DataError::new_err((error.message, serde_json::json!(error.kind).as_str().map(str::to_string)))
}

pub fn either_error(error: augspec::Error) -> PyErr {
    match error {
        augspec::Error::Config(error) => config_error(error),
        augspec::Error::Data(error) => data_error(error),
        error => DataError::new_err(error.to_string()),
    }
}
