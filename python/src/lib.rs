//! `augspec._native`: it carries arrays and errors across, and holds no augmentation logic.

mod arrays;
mod cells;
mod errors;
mod gil;
mod loader;
mod pipeline;
mod placement;
mod readers;
mod source;
mod steps;
mod stores;

use arrays::Held;
use errors::data_error;
use pyo3::prelude::*;
use std::ffi::OsString;

#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>, read_steps: Py<PyAny>) -> PyResult<u8> {
    let add_steps = |path: &std::path::Path, builder| {
        Python::attach(|py| {
            let add = || {
                let (steps, readers): (Vec<Bound<PyAny>>, Vec<_>) = read_steps.bind(py).call1((path,))?.extract()?;
                readers::with_readers(steps::with_steps(builder, &steps)?, &readers)
            };
            add().map_err(|error| errors::describe(py, &error))
        })
    };
    let base = stores::with_stores(py, augspec::Builder::default(), None)?;
    let base = readers::with_packaged_readers(py, base)?;
    Ok(py.detach(|| augspec::internal::command(arguments, base, &add_steps)))
}

/// Both directions are JSON. `adopt` makes an own step of a transform that has no counterpart.
#[pyfunction]
fn translate(described: &str, adopt: &Bound<PyAny>) -> PyResult<String> {
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).map_err(|error| error.to_string());
    let raised = std::cell::OnceCell::new();
    let call = |request: serde_json::Value| {
        let answer = adopt.call1((request.to_string(),)).and_then(|answer| answer.extract::<String>());
        parse(&answer.map_err(|error| raised.get_or_init(|| error).to_string())?)
    };
    let converted = parse(described).and_then(|described| augspec::internal::convert(&described, &call));
    raised.into_inner().map_or(Ok(()), Err)?;
    converted.map(|answer| answer.to_string()).map_err(errors::ConfigError::new_err)
}

#[pyfunction]
fn ranks(rank: Option<usize>, world_size: Option<usize>) -> PyResult<(usize, usize)> {
    augspec::internal::ranks(rank, world_size).map(Into::into).map_err(data_error)
}

#[pyfunction]
fn count_open_loaders() -> usize {
    augspec::internal::count_open_loaders()
}

#[pyfunction]
fn upgrade_layers(text: &str) -> [String; 2] {
    augspec::internal::upgrade_layers(text)
}

#[pyfunction]
fn without_secrets(text: &str) -> String {
    augspec::internal::without_secrets(text).into_owned()
}

#[pyfunction]
fn mean_metrics(records: Vec<Vec<(String, f64)>>) -> PyResult<Vec<(String, f64)>> {
    augspec::mean_metrics(records).map_err(data_error)
}

#[pyfunction]
fn check_gradients(py: Python, arrays: Vec<Bound<PyAny>>, min: f64, max: f64) -> PyResult<(bool, bool, f64)> {
    let held = arrays.iter().map(Held::of).collect::<PyResult<Vec<_>>>()?;
    let views: Vec<_> = held.iter().flatten().filter_map(Held::view).collect();
    let check = py.detach(|| augspec::check_gradients(views, min, max)).map_err(data_error)?;
    Ok((check.vanished, check.exploded, check.mean))
}

#[pymodule]
mod _native {
    use pyo3::prelude::{Bound, PyModule, PyResult};

    #[pymodule_export]
    use super::{
        check_gradients, command, count_open_loaders,
        gil::{call_unless_exiting, finish_calls, forget_calls},
        loader::Loader,
        mean_metrics,
        pipeline::Pipeline,
        placement::Placement,
        ranks,
        readers::File,
        translate, upgrade_layers, without_secrets,
    };

    #[pymodule_export]
    const VERSION: &str = augspec::VERSION;

    /// NumPy's API loads at its first use, and would panic if Ctrl-C came just then.
    #[pymodule_init]
    fn load_numpy(module: &Bound<PyModule>) -> PyResult<()> {
        module.py().import("numpy")?;
        super::Held::of(&numpy::PyArray1::<u8>::zeros(module.py(), 1, false)).map(drop)
    }
}
