//! NumPy arrays in and out, without copies.

use crate::readers::lazy_array;
use augspec::internal::Given;
use augspec::{Batch, DType, Field, LazyArray, Tensor, TensorView};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub trait Borrowed {
    fn view(&self, dtype: DType) -> Option<TensorView<'_>>;
}

impl<T: numpy::Element + bytemuck::NoUninit> Borrowed for PyReadonlyArrayDyn<'_, T> {
    fn view(&self, dtype: DType) -> Option<TensorView<'_>> {
        TensorView::from_bytes(dtype, self.shape(), bytemuck::cast_slice(self.as_slice().ok()?))
    }
}

/// A caller's value, kept alive while the GIL is released.
pub enum Held<'py> {
    Array(DType, Box<dyn Borrowed + 'py>),
    Path(PathBuf),
    Encoded(Bound<'py, PyBytes>),
    Lazy(Arc<dyn LazyArray>),
}

/// It is an array, but one that Python may rather have sliced.
pub fn is_memmap(value: &Bound<PyAny>) -> bool {
    static MEMMAP: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    MEMMAP.import(value.py(), "numpy", "memmap").is_ok_and(|memmap| value.get_type().is(memmap))
}

impl<'py> Held<'py> {
    /// `None` for what Python must convert first.
    pub fn of(value: &Bound<'py, PyAny>) -> PyResult<Option<Held<'py>>> {
        let Ok(array) = value.cast::<PyUntypedArray>() else {
            return Ok(match value.cast::<PyBytes>() {
                Ok(bytes) => Some(Held::Encoded(bytes.clone())),
                _ if value.is_instance_of::<PyString>() => Some(Held::Path(value.extract()?)),
                _ => lazy_array(value)?.map(Held::Lazy),
            });
        };
        macro_rules! borrow {
            ($($type:ty => $dtype:ident),*) => {$(
                if let Ok(typed) = array.cast::<PyArrayDyn<$type>>() {
                    let borrowed = typed.try_readonly()?;
                    let is_plain = borrowed.is_c_contiguous() && borrowed.data().is_aligned();
                    return Ok(is_plain.then(|| Held::Array(DType::$dtype, Box::new(borrowed))));
                }
            )*};
        }
        borrow!(u8 => U8, f32 => F32, i64 => I64, u16 => U16, i16 => I16, f64 => F64, i32 => I32, u32 => U32);
        borrow!(i8 => I8, u64 => U64, augspec::half::f16 => F16, bool => Bool);
        Ok(None)
    }

    pub fn view(&self) -> Option<TensorView<'_>> {
        match self {
            Held::Array(dtype, array) => array.view(*dtype),
            _ => None,
        }
    }

    pub fn given(&self) -> Option<Given<'_>> {
        match self {
            Held::Array(..) => self.view().map(Given::Array),
            Held::Path(path) => Some(Given::Path(path)),
            Held::Encoded(bytes) => Some(Given::Encoded(bytes.as_bytes())),
            Held::Lazy(array) => Some(Given::Lazy(array.clone())),
        }
    }
}

/// The base of an output array. When Python drops it, the pipeline may use its memory again.
#[pyclass(frozen, module = "augspec._native")]
pub struct Memory {
    /// It is taken only when no array is left.
    tensor: Mutex<Option<Tensor>>,
    address: usize,
    /// The leading axes that the array leaves out.
    hidden_axes: usize,
}

fn dtype_code(py: Python<'_>, dtype: DType) -> Option<&Py<PyString>> {
    static CODES: PyOnceLock<Vec<Py<PyString>>> = PyOnceLock::new();
    let code = |&dtype: &DType| PyString::new(py, &augspec::internal::dtype_code(dtype)).unbind();
    let codes = CODES.get_or_init(py, || DType::ALL.iter().map(code).collect());
    codes.get(DType::ALL.iter().position(|&other| other == dtype)?)
}

#[pymethods]
impl Memory {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        let is_read_only = false;
        let tensor = self.tensor();
        let Some(tensor) = &*tensor else { return Ok(interface) };
        interface.set_item(intern!(py, "shape"), PyTuple::new(py, &tensor.shape()[self.hidden_axes..])?)?;
        interface.set_item(intern!(py, "typestr"), dtype_code(py, tensor.dtype()))?;
        interface.set_item(intern!(py, "data"), (self.address, is_read_only))?;
        interface.set_item(intern!(py, "version"), 3)?;
        Ok(interface)
    }
}

impl Memory {
    pub fn new(py: Python<'_>, mut tensor: Tensor, hidden_axes: usize) -> PyResult<Bound<'_, Memory>> {
        let address = tensor.bytes_mut().as_mut_ptr().expose_provenance();
        Bound::new(py, Memory { tensor: Mutex::new(Some(tensor)), address, hidden_axes })
    }

    fn tensor(&self) -> MutexGuard<'_, Option<Tensor>> {
        self.tensor.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn array<'py>(memory: &Bound<'py, Memory>) -> PyResult<Bound<'py, PyAny>> {
        static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        AS_ARRAY.import(memory.py(), "numpy", "asarray")?.call1((memory,))
    }

    /// Whether `view` is this very tensor.
    pub fn is(&self, view: &TensorView) -> bool {
        self.tensor().as_ref().is_some_and(|tensor| {
            (view.dtype(), view.shape()) == (tensor.dtype(), tensor.shape())
                && std::ptr::eq(view.bytes(), tensor.bytes())
        })
    }

    /// The tensor itself, or a copy if Python still has an array of it.
    pub fn reclaim(memory: &Bound<Memory>) -> PyResult<Option<Tensor>> {
        static COUNT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        // Ours, and the call's.
        let is_free = COUNT
            .import(memory.py(), "sys", "getrefcount")?
            .call1(PyTuple::new(memory.py(), [memory])?)?
            .extract::<usize>()?
            == 2;
        let mut tensor = memory.get().tensor();
        Ok(if is_free { tensor.take() } else { tensor.as_ref().map(|tensor| tensor.view().to_tensor()) })
    }
}

pub fn to_array(py: Python<'_>, tensor: Tensor, hidden_axes: usize) -> PyResult<Bound<'_, PyAny>> {
    Memory::array(&Memory::new(py, tensor, hidden_axes)?)
}

/// A `single` sample loses the batch's axis.
pub fn to_dict(py: Python<'_>, batch: Batch, single: bool) -> PyResult<Bound<'_, PyDict>> {
    let arrays = PyDict::new(py);
    for (name, field) in batch.into_fields() {
        match field {
            Field::Stacked(tensor) => arrays.set_item(name, to_array(py, tensor, single.into())?)?,
            Field::Concatenated { rows, .. } => arrays.set_item(name, to_array(py, rows, 0)?)?,
            Field::List(tensors) => {
                let list = tensors.into_iter().map(|tensor| to_array(py, tensor, 0)).collect::<PyResult<Vec<_>>>()?;
                arrays.set_item(name, if single { list[0].clone() } else { PyList::new(py, list)?.into_any() })?;
            }
            Field::Views(samples) => {
                let views =
                    |views: Vec<_>| views.into_iter().map(|view| to_array(py, view, 0)).collect::<PyResult<Vec<_>>>();
                let lists = samples.into_iter().map(views).collect::<PyResult<Vec<_>>>()?;
                if single { arrays.set_item(name, &lists[0])? } else { arrays.set_item(name, lists)? }
            }
            Field::Text(texts) if single => arrays.set_item(name, &texts[0])?,
            Field::Text(texts) => arrays.set_item(name, texts)?,
            _ => return Err(crate::errors::DataError::new_err(format!("`{name}` has no form in Python"))),
        }
    }
    Ok(arrays)
}
