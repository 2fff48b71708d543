//! An `augspec._data.source.Source` as the rows of a dataset.

use crate::arrays::Held;
use crate::cells::{Taken, into_cells};
use crate::errors::failure;
use crate::gil::{EXITING, attached, may_call};
use augspec::internal::{self, Cell, ClassOrigin, Failure, Fault, Input, Rows, TableCell};
use augspec::{DataErrorKind, Pipeline, Row, Tensor};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

/// A field that is read without the GIL.
enum Column {
    Paths(Vec<PathBuf>),
    Encoded(Vec<PyBackedBytes>),
    /// A few for each sample, such as its class.
    Numbers(Tensor),
}

impl Column {
    fn of(values: &Bound<PyAny>) -> PyResult<Column> {
        if let Some(view) = Held::of(values)?.as_ref().and_then(Held::view) {
            return Ok(Column::Numbers(view.to_tensor()));
        }
        Ok(match values.get_item(0)?.is_instance_of::<PyBytes>() {
            true => Column::Encoded(values.extract()?),
            false => Column::Paths(values.extract()?),
        })
    }

    fn cell(&self, number: usize) -> Cell<'_> {
        match self {
            Column::Paths(paths) => Cell::Path(paths[number].clone()),
            Column::Encoded(files) => Cell::Encoded(files[number][..].into()),
            Column::Numbers(numbers) => Cell::Array(internal::slice(numbers, number)),
        }
    }
}

#[derive(FromPyObject)]
enum Label {
    Number(i64),
    Name(String),
}

#[derive(FromPyObject)]
enum Value {
    Whole(i64),
    Real(f64),
    Text(String),
    List(Vec<Option<Value>>),
}

fn table_cells(values: Vec<Option<Value>>) -> Vec<TableCell<'static>> {
    let cell = |value| match value {
        None => TableCell::Missing,
        Some(Value::Whole(number)) => TableCell::Whole(number),
        Some(Value::Real(number)) => TableCell::Real(number),
        Some(Value::Text(text)) => TableCell::Text(text.into()),
        Some(Value::List(items)) => TableCell::List(table_cells(items)),
    };
    values.into_iter().map(cell).collect()
}

type Fetched = Result<Vec<(String, Cell<'static>)>, Failure>;

struct PythonRows {
    pipeline: Pipeline,
    /// A weak proxy. The garbage collector cannot see into Rust, so the source's owner is in Python.
    source: Py<PyAny>,
    len: usize,
    classes: Vec<String>,
    class_origin: ClassOrigin,
    /// It may fill one array anew for each row.
    reuses_arrays: bool,
    rows_ahead: usize,
    /// Each thread fetches its own rows, so several batches can be made at once. That pays under a `parallel` step.
    is_read_by_row: bool,
    columns: Vec<(String, Column)>,
    /// The fields that Python gives, once for each batch.
    fetched: Vec<String>,
    /// By rising number. The locks are never waited for, because a fork can leave them locked.
    ready: RwLock<Vec<(usize, Mutex<Option<Fetched>>)>>,
    labels: OnceLock<Vec<Option<Label>>>,
    names: OnceLock<Vec<Option<String>>>,
}

/// `None` is the built-in scenes.
pub fn input_of(pipeline: &Pipeline, input: &Bound<PyAny>) -> PyResult<Input> {
    if input.is_none() {
        return Ok(Input::Unsaid);
    } else if input.is_instance_of::<PyString>() {
        return Ok(Input::Path(input.extract()?));
    } else if let Ok(parts) = input.cast::<pyo3::types::PyDict>() {
        let part = |(name, input): (Bound<PyAny>, _)| Ok((name.extract()?, input_of(pipeline, &input)?));
        return parts.iter().map(part).collect::<PyResult<_>>().map(Input::Parts);
    }
    let columns: Vec<(String, Bound<PyAny>)> = input.call_method0("plain_columns")?.extract()?;
    Ok(Input::Rows(Arc::new(PythonRows {
        pipeline: pipeline.clone(),
        source: input.py().import("weakref")?.call_method1("proxy", (input,))?.unbind(),
        class_origin: match input.getattr("class_folder")?.extract()? {
            Some(folder) => ClassOrigin::Folders(folder),
            None if input.getattr("gathers_classes")?.extract()? => ClassOrigin::Cells,
            None => ClassOrigin::Listed,
        },
        reuses_arrays: input.getattr("gives_reused_arrays")?.extract()?,
        rows_ahead: input.getattr("rows_ahead")?.extract()?,
        is_read_by_row: internal::calls_steps_in_parallel(pipeline) && input.getattr("is_inert")?.extract()?,
        len: input.getattr("length")?.extract()?,
        classes: input.getattr("classes")?.extract()?,
        columns: columns.into_iter().map(|(name, values)| Ok((name, Column::of(&values)?))).collect::<PyResult<_>>()?,
        fetched: input.getattr("fetched")?.extract()?,
        ready: RwLock::default(),
        labels: OnceLock::new(),
        names: OnceLock::new(),
    })))
}

fn exiting() -> Failure {
    Failure { fault: Fault { kind: DataErrorKind::Interrupted, message: EXITING.into() }, cause: None }
}

impl PythonRows {
    fn ask<T>(&self, question: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T, Failure> {
        attached(|py| question(self.source.bind(py)).map_err(|error| failure(py, error))).ok_or_else(exiting)?
    }

    /// A row is a value or `None` for each fetched field, or the exception that reading it raised.
    fn take<'py>(&self, row: Bound<'py, PyAny>) -> PyResult<Vec<Option<Taken<'py>>>> {
        if row.is_instance_of::<PyBaseException>() {
            return Err(PyErr::from_value(row));
        }
        let take = |value: Bound<'py, PyAny>| {
            (!value.is_none()).then(|| Taken::of(&self.pipeline, &value, self.reuses_arrays)).transpose()
        };
        row.try_iter()?.map(|value| take(value?)).collect()
    }

    fn fetch(&self, numbers: &[usize]) -> Result<Vec<Fetched>, Failure> {
        let rows = self.ask(|source| {
            let py = source.py();
            let mut taken = Vec::new();
            let mut outcomes = Vec::new();
            let mut rows = source.call_method1("fetch", (numbers,))?.try_iter()?;
            while let Some(row) = may_call().then(|| rows.next()).flatten() {
                outcomes.push(self.take(row?).map(|row| taken.extend(row)).map_err(|error| failure(py, error)));
            }
            let mut cells = into_cells(py, &self.pipeline, taken).into_iter();
            let mut next_row =
                || self.fetched.iter().zip(&mut cells).filter_map(|(name, cell)| Some((name.clone(), cell?))).collect();
            Ok(outcomes.into_iter().map(|outcome| outcome.map(|()| next_row())).collect::<Vec<_>>())
        })?;
        if rows.len() == numbers.len() { Ok(rows) } else { Err(exiting()) }
    }

    fn prepared(&self, number: usize) -> Option<Fetched> {
        let ready = self.ready.try_read().ok()?;
        let from = &ready[ready.partition_point(|(other, _)| *other < number)..];
        from.iter().take_while(|(other, _)| *other == number).find_map(|(_, row)| row.try_lock().ok()?.take())
    }

    /// Empty if the source cannot tell.
    fn list<T: for<'py> FromPyObjectOwned<'py>>(&self, method: &str) -> Vec<Option<T>> {
        self.ask(|source| source.call_method0(method)?.extract()).unwrap_or_default()
    }
}

impl Rows for PythonRows {
    fn len(&self) -> usize {
        self.len
    }

    fn prepare(&self, numbers: &[usize]) -> Result<(), Failure> {
        if self.is_serial() && !numbers.is_empty() {
            let rows = self.fetch(numbers)?.into_iter().map(|row| Mutex::new(Some(row)));
            let mut rows: Vec<_> = numbers.iter().copied().zip(rows).collect();
            rows.sort_by_key(|(number, _)| *number);
            if let Ok(mut ready) = self.ready.try_write() {
                std::mem::swap(&mut *ready, &mut rows);
            }
        }
        Ok(())
    }

    fn rows_ahead(&self) -> usize {
        self.rows_ahead
    }

    fn announce(&self, numbers: &[usize], goes_on: bool) -> Result<(), Failure> {
        self.ask(|source| source.call_method1("announce", (numbers, goes_on)).map(drop))
    }

    fn is_serial(&self) -> bool {
        self.may_change() && !self.is_read_by_row
    }

    fn may_change(&self) -> bool {
        !self.fetched.is_empty()
    }

    fn row(&self, number: usize) -> Result<Row<'_>, Failure> {
        let mut cells = match self.prepared(number) {
            Some(row) => row?,
            None if self.fetched.is_empty() => Vec::new(),
            None => self.fetch(&[number])?.remove(0)?,
        };
        cells.extend(self.columns.iter().map(|(name, column)| (name.clone(), column.cell(number))));
        Ok(internal::row(cells))
    }

    /// The loader in Python has asked for it first, where an exception can be raised.
    fn digest(&self) -> Vec<u8> {
        self.ask(|source| source.call_method0("digest")?.extract()).unwrap_or_default()
    }

    fn label(&self, number: usize) -> Option<Result<i64, &str>> {
        Some(match self.labels.get_or_init(|| self.list("labels")).get(number)?.as_ref()? {
            Label::Number(number) => Ok(*number),
            Label::Name(name) => Err(name),
        })
    }

    fn label_digest(&self) -> Vec<u8> {
        self.ask(|source| source.call_method0("label_digest")?.extract()).unwrap_or_default()
    }

    fn field(&self, name: &str) -> Result<Option<Vec<TableCell<'static>>>, Failure> {
        Ok(self.ask(|source| source.call_method1("field_cells", (name,))?.extract::<Option<_>>())?.map(table_cells))
    }

    fn column(&self, name: &str, key: &str) -> Option<Result<Vec<TableCell<'static>>, Failure>> {
        Some(self.ask(|source| source.call_method1("column_cells", (name, key))?.extract()).map(table_cells))
    }

    fn class_origin(&self) -> ClassOrigin {
        self.class_origin.clone()
    }

    fn name(&self, number: usize) -> Option<String> {
        self.names.get_or_init(|| self.list("names")).get(number)?.clone()
    }

    fn classes(&self) -> Vec<String> {
        self.classes.clone()
    }
}
