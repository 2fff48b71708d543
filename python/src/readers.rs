//! Python functions as readers, and array-like objects as lazy arrays. `augspec._readers` speaks to both.

use crate::errors::reader_fault;
use crate::gil::{EXITING, attached};
use augspec::internal::{self, Fault, PictureFacts};
use augspec::{Builder, DType, DataErrorKind, LazyArray, Reader, ReaderError, ReaderFile, Tensor, TensorView};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

/// A file without a position. It lets go of the GIL to read, since a store may need that.
#[pyclass(frozen, module = "augspec._native")]
pub struct File(ReaderFile);

#[pymethods]
impl File {
    fn name(&self) -> Option<&str> {
        self.0.name()
    }

    fn is_folder(&self) -> bool {
        self.0.is_folder()
    }

    fn size(&self) -> PyResult<u64> {
        Ok(self.0.clone().seek(SeekFrom::End(0))?)
    }

    /// As much of the range as there is.
    fn read<'py>(&self, py: Python<'py>, offset: u64, len: u64) -> PyResult<Bound<'py, PyBytes>> {
        let mut file = self.0.clone();
        file.seek(SeekFrom::Start(offset))?;
        let len = len.min(self.size()?.saturating_sub(offset)) as usize;
        PyBytes::new_with(py, len, |out| Ok(py.detach(|| file.read_exact(out))?))
    }

    fn member(&self, py: Python, name: &str) -> PyResult<Option<File>> {
        Ok(py.detach(|| self.0.member(name))?.map(File))
    }
}

fn call<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T, ReaderError> {
    let exiting = || Err(Fault { kind: DataErrorKind::Interrupted, message: EXITING.into() });
    Ok(attached(|py| work(py).map_err(|error| reader_fault(py, error))).unwrap_or_else(exiting)?)
}

fn dtype_named(name: &str) -> PyResult<DType> {
    let dtype = DType::ALL.iter().find(|dtype| dtype.name() == name);
    dtype.copied().ok_or_else(|| PyValueError::new_err(format!("{name} is no dtype of plain numbers")))
}

/// A part's dtype, shape and bytes.
type Part<'py> = (String, Vec<usize>, PyReadonlyArray1<'py, u8>);

fn tensor_of((dtype, shape, bytes): Part) -> PyResult<Tensor> {
    let view = TensorView::from_bytes(dtype_named(&dtype)?, &shape, bytes.as_slice()?);
    Ok(view.ok_or_else(|| PyValueError::new_err("a part has other bytes than its shape"))?.to_tensor())
}

fn bounds(ranges: &[Range<usize>]) -> Vec<(usize, usize)> {
    ranges.iter().map(|range| (range.start, range.end)).collect()
}

/// An `augspec._lazy.Lazy`.
struct PythonArray {
    array: Py<PyAny>,
    shape: Vec<usize>,
    dtype: DType,
    spacing: Option<Vec<f64>>,
    picture: Option<PictureFacts>,
}

impl PythonArray {
    fn of(array: &Bound<PyAny>) -> PyResult<PythonArray> {
        let (shape, dtype, spacing, picture): (_, String, _, Option<String>) =
            array.call_method0("describe")?.extract()?;
        let picture = picture.map(|json| serde_json::from_str(&json)).transpose();
        let picture = picture.map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(PythonArray { array: array.clone().unbind(), shape, dtype: dtype_named(&dtype)?, spacing, picture })
    }
}

impl LazyArray for PythonArray {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn dtype(&self) -> DType {
        self.dtype
    }

    fn read(&self, ranges: &[Range<usize>]) -> Result<Tensor, ReaderError> {
        call(|py| tensor_of(self.array.bind(py).call_method1("read", (bounds(ranges),))?.extract()?))
    }

    fn read_frames(&self, frames: &[usize], ranges: &[Range<usize>]) -> Result<Vec<Tensor>, ReaderError> {
        call(|py| {
            let parts = self.array.bind(py).call_method1("read_frames", (frames, bounds(ranges)))?;
            parts.try_iter()?.map(|part| tensor_of(part?.extract()?)).collect()
        })
    }

    fn spacing(&self) -> Option<Vec<f64>> {
        self.spacing.clone()
    }

    fn level(&self, level: usize) -> Result<Option<Box<dyn LazyArray>>, ReaderError> {
        call(|py| {
            let smaller: Option<Bound<PyAny>> = self.array.bind(py).call_method1("level", (level,))?.extract()?;
            smaller.map(|array| Ok(Box::new(PythonArray::of(&array)?) as Box<dyn LazyArray>)).transpose()
        })
    }

    fn picture(&self) -> Option<&PictureFacts> {
        self.picture.as_ref()
    }
}

/// `None` unless it is a `Lazy`.
pub fn lazy_array(value: &Bound<PyAny>) -> PyResult<Option<Arc<dyn LazyArray>>> {
    static LAZY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if !value.is_instance(LAZY.import(value.py(), "augspec._lazy", "Lazy")?)? {
        return Ok(None);
    }
    Ok(Some(Arc::new(PythonArray::of(value)?)))
}

/// It gives a `Lazy` for a `File`. A pipeline in Python gives a weak proxy, and owns the reader itself.
struct PythonReader(Py<PyAny>);

impl Reader for PythonReader {
    fn open(&self, file: ReaderFile) -> Result<Box<dyn LazyArray>, ReaderError> {
        Ok(Box::new(call(|py| PythonArray::of(&self.0.bind(py).call1((File(file),))?))?))
    }
}

/// Each is an `augspec._readers.OwnReader`.
pub fn with_readers(builder: Builder, readers: &[Bound<PyAny>]) -> PyResult<Builder> {
    readers.iter().try_fold(builder, |builder, reader| {
        Ok(builder.reader(&reader.getattr("suffix")?.extract::<String>()?, PythonReader(reader.clone().unbind())))
    })
}

pub fn with_packaged_readers(py: Python, builder: Builder) -> PyResult<Builder> {
    let readers: Vec<(String, Py<PyAny>)> = py.import("augspec._readers")?.getattr("PACKAGED")?.extract()?;
    let add = |builder, (extra, reader): (String, _)| internal::packaged_reader(builder, &extra, PythonReader(reader));
    Ok(readers.into_iter().fold(builder, add))
}
