//! An fsspec file system as a `Store`. `augspec._filesystems` speaks to it.

use crate::gil::{EXITING, attached};
use augspec::{Builder, Listed, ObjectInfo, Store, internal};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyFileNotFoundError, PyNotImplementedError, PyPermissionError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::io::{self, ErrorKind};
use std::ops::Range;

struct PythonStore(Py<PyAny>);

fn io_error(py: Python, error: PyErr) -> io::Error {
    let kind = match () {
        () if error.is_instance_of::<PyFileNotFoundError>(py) => ErrorKind::NotFound,
        () if error.is_instance_of::<PyPermissionError>(py) => ErrorKind::PermissionDenied,
        () if error.is_instance_of::<PyNotImplementedError>(py) => ErrorKind::Unsupported,
        () => ErrorKind::Other,
    };
    io::Error::new(kind, error.value(py).to_string())
}

impl PythonStore {
    fn call<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> io::Result<T>
    where
        T: for<'a, 'py> FromPyObject<'a, 'py>,
    {
        let call = |py: Python| {
            let answer = self.0.bind(py).call_method1(method, arguments);
            answer.and_then(|answer| answer.extract().map_err(Into::into)).map_err(|error| io_error(py, error))
        };
        attached(call).unwrap_or_else(|| Err(io::Error::new(ErrorKind::Unsupported, EXITING)))
    }
}

fn info((len, version): (u64, String)) -> ObjectInfo {
    ObjectInfo { len, version }
}

impl Store for PythonStore {
    fn info(&self, url: &str) -> io::Result<ObjectInfo> {
        self.call("info", (url,)).map(info)
    }

    fn read(&self, url: &str, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)> {
        let (bytes, about): (PyBackedBytes, _) = self.call("read", (url, range.start, range.end))?;
        Ok((bytes.to_vec(), info(about)))
    }

    fn list(&self, url: &str) -> io::Result<Vec<(String, Listed)>> {
        let names: Vec<(String, bool, Option<_>)> = self.call("list", (url,))?;
        let listed =
            |is_folder, about: Option<_>| if is_folder { Listed::Folder } else { Listed::Object(about.map(info)) };
        Ok(names.into_iter().map(|(name, is_folder, about)| (name, listed(is_folder, about))).collect())
    }
}

/// The caller's file system serves its own schemes and inputs without one. fsspec finds one for any other scheme.
pub fn with_stores(py: Python, builder: Builder, filesystem: Option<Bound<PyAny>>) -> PyResult<Builder> {
    let class = py.import("augspec._filesystems")?.getattr("FsspecStore")?;
    let builder = internal::store_for_other_schemes(builder, PythonStore(class.call0()?.unbind()));
    let Some(filesystem) = filesystem else { return Ok(builder) };
    let store = class.call1((filesystem,))?;
    let schemes: Vec<String> = store.getattr("schemes")?.extract()?;
    let add = |builder: Builder, scheme: &String| builder.store(scheme, PythonStore(store.clone().unbind()));
    Ok(internal::imply_scheme(schemes.iter().fold(builder, add), schemes.first().cloned()))
}
