//! From the values of a Python row to the cells of a Rust one.

use crate::arrays::Held;
use crate::errors::DataError;
use crate::gil::attached;
use augspec::internal::{self, Cell};
use augspec::{Pipeline, TensorView};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyTuple};

/// From this size on, a picture is left in place, and only the pixels in use are copied. That takes the GIL again.
const SMALLEST_IN_PLACE: usize = 4 << 20;
/// Copying less than this is quicker than winning the GIL back.
const MOST_COPIED_WITH_GIL: usize = 2 << 20;

/// A cell, or an array that is still Python's.
pub enum Taken<'py> {
    Cell(Cell<'static>),
    Array(Held<'py>),
}

fn foreign_array(pipeline: &Pipeline, view: &TensorView, array: Py<PyAny>) -> Cell<'static> {
    let with_array = move |copy: &mut (dyn FnMut(&TensorView) + Send)| {
        attached(|py| {
            let held = Held::of(array.bind(py)).ok().flatten();
            held.as_ref().and_then(Held::view).map(|view| py.detach(|| copy(&view)))
        });
    };
    internal::foreign_array(pipeline, view, Box::new(with_array))
}

impl<'py> Taken<'py> {
    /// A tuple holds one class name, and a list one for each object. An array that `may_be_reused` is copied at once.
    pub fn of(pipeline: &Pipeline, value: &Bound<'py, PyAny>, may_be_reused: bool) -> PyResult<Taken<'py>> {
        if value.is_instance_of::<PyTuple>() {
            return Ok(Taken::Cell(Cell::Class(value.get_item(0)?.extract()?)));
        } else if value.is_instance_of::<PyList>() {
            return Ok(Taken::Cell(Cell::Classes(value.extract()?)));
        } else if value.is_exact_instance_of::<PyInt>() {
            return Ok(Taken::Cell(Cell::Array(internal::scalar(value.extract()?))));
        }
        let py = value.py();
        Ok(
            match Held::of(value)?.ok_or_else(|| DataError::new_err(("a value is no array of numbers", "mismatch")))? {
                Held::Path(path) => Taken::Cell(Cell::Path(path)),
                Held::Lazy(array) => Taken::Cell(Cell::Lazy(array)),
                Held::Encoded(bytes) => Taken::Cell(Cell::Encoded(bytes.as_bytes().to_vec().into())),
                array
                    if may_be_reused
                        && value.getattr(intern!(py, "flags"))?.getattr(intern!(py, "writeable"))?.is_truthy()? =>
                {
                    let copy = internal::copies(pipeline, array.view().as_slice(), false).pop();
                    copy.map_or(Taken::Array(array), |copy| Taken::Cell(Cell::Array(copy.into())))
                }
                array => {
                    let large = array.view().filter(|view| view.bytes().len() >= SMALLEST_IN_PLACE);
                    large
                        .map(|view| foreign_array(pipeline, &view, value.clone().unbind()))
                        .map_or(Taken::Array(array), Taken::Cell)
                }
            },
        )
    }

    fn view(&self) -> Option<TensorView<'_>> {
        if let Taken::Array(array) = self { array.view() } else { None }
    }
}

/// Copies the arrays, so that the cells need no GIL. `None` stays in its place.
pub fn into_cells(py: Python, pipeline: &Pipeline, taken: Vec<Option<Taken>>) -> Vec<Option<Cell<'static>>> {
    let views: Vec<_> = taken.iter().flatten().filter_map(Taken::view).collect();
    let copies = match views.iter().map(|view| view.bytes().len()).sum::<usize>() > MOST_COPIED_WITH_GIL {
        true => py.detach(|| internal::copies(pipeline, &views, true)),
        false => internal::copies(pipeline, &views, false),
    };
    drop(views);
    let mut copies = copies.into_iter();
    let cell = |taken| match taken? {
        Taken::Cell(cell) => Some(cell),
        Taken::Array(_) => copies.next().map(|copy| Cell::Array(copy.into())),
    };
    taken.into_iter().map(cell).collect()
}
