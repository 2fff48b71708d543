//! The columns that choose, group and weigh samples.

use crate::array::Fault;
use crate::config::{Bounds, Condition, Scalar};
use crate::engine::DataError;
use crate::graph::{LABEL, hash_bytes};
use crate::pipeline::Pipeline;
use crate::sources::{SampleSource, TableCell};

/// A value for each of a source's samples.
pub struct Column<'s> {
    source: &'s dyn SampleSource,
    name: String,
    pub cells: Vec<TableCell<'static>>,
    /// What its numbers are called, if they are the samples' labels.
    classes: &'s [String],
}

fn has_labels(source: &dyn SampleSource, name: &str) -> bool {
    name == LABEL && (0..source.len()).take(1024).any(|number| source.label(number).is_some())
}

fn label_cell(source: &dyn SampleSource, number: usize) -> TableCell<'static> {
    source.label(number).map_or(TableCell::Missing, TableCell::Whole)
}

/// `name` is a column's, or an input's that one fills. `label` is also what class folders give. `key` names it.
pub fn column<'s>(
    pipeline: &Pipeline,
    source: &'s dyn SampleSource,
    name: &str,
    key: &str,
) -> Result<Column<'s>, DataError> {
    if has_labels(source, name) {
        let cells = (0..source.len()).map(|number| label_cell(source, number));
        return Ok(Column { source, name: name.into(), cells: cells.collect(), classes: source.classes() });
    }
    let filling = pipeline.config().data.source.get(name).map(|source| source.options().path);
    let found = source
        .column(name, key)
        .map(|own| own.or_else(|error| filling.and_then(|other| source.column(&other, key)).ok_or(error)?));
    let cells = found.ok_or_else(|| {
        Fault::mismatch(format!("`{key}` names the column `{name}`, and this input has no columns; give a table"))
    })??;
    Ok(Column { source, name: name.into(), cells, classes: &[] })
}

/// `7`, `7.0` and the text `7` are one value, so that it does not matter which format a table has.
pub fn hash_cell(cell: &TableCell) -> u64 {
    match cell {
        TableCell::List(items) => {
            hash_bytes(&items.iter().flat_map(|item| hash_cell(item).to_le_bytes()).collect::<Vec<_>>())
        }
        cell => {
            let spelling = cell.spelling();
            hash_bytes(
                spelling
                    .strip_suffix(".0")
                    .filter(|whole| whole.parse::<i64>().is_ok())
                    .unwrap_or(&spelling)
                    .as_bytes(),
            )
        }
    }
}

/// A hash of the one value that each of these samples has in a column. Their numbers never fall.
pub fn values_of(
    pipeline: &Pipeline,
    source: &dyn SampleSource,
    numbers: impl ExactSizeIterator<Item = usize>,
    name: &str,
    key: &str,
) -> Result<Vec<u64>, DataError> {
    let mut values = Vec::with_capacity(numbers.len());
    let mut lacking = None;
    let mut waiting = numbers.peekable();
    let mut next = 0;
    let mut visit = |cell: TableCell| {
        while waiting.next_if_eq(&next).is_some() {
            lacking = lacking.or((cell.is_blank() || matches!(cell, TableCell::List(_))).then_some(next));
            values.push(hash_cell(&cell));
        }
        next += 1;
    };
    // A million cells are not held where they need not be.
    if has_labels(source, name) {
        (0..source.len()).for_each(|number| visit(label_cell(source, number)));
    } else if !matches!(source.visit_column(name, key, &mut visit), Some(Ok(()))) {
        column(pipeline, source, name, key)?.cells.into_iter().for_each(visit);
    }
    let Some(number) = lacking else { return Ok(values) };
    let message = format!("`{key}` goes by it, and it has no single value; fill it in, or use `where`");
    Err(Fault::mismatch(message).in_field(name).within(source.place(number)).into())
}

/// A float32 column holds 0.7 as 0.699999988, which is to meet `min: 0.7`.
fn as_written(value: f64) -> f64 {
    let single = value as f32;
    if f64::from(single) == value && value.fract() != 0.0 { single.to_string().parse().unwrap_or(value) } else { value }
}

impl Column<'_> {
    pub fn fault(&self, number: usize, message: &str) -> Fault {
        Fault::mismatch(message).in_field(&self.name).within(self.source.place(number))
    }

    /// `None` for an empty cell.
    pub fn number(&self, number: usize) -> Result<Option<f64>, Fault> {
        match self.cells[number].clone().parsed() {
            _ if self.cells[number].is_blank() => Ok(None),
            cell => cell
                .ok()
                .and_then(|cell| cell.as_real())
                .map(Some)
                .ok_or_else(|| self.fault(number, "it is no number; write one, as in `0.5`")),
        }
    }

    fn holds(&self, cell: &TableCell, wanted: &Scalar) -> bool {
        let wanted = match wanted {
            Scalar::Truth(truth) => TableCell::Whole(i64::from(*truth)),
            Scalar::Number(number) => {
                number.as_i64().map_or(TableCell::Real(number.as_f64().unwrap_or(f64::NAN)), TableCell::Whole)
            }
            Scalar::Text(text) => TableCell::Text(text.into()),
            _ => return false,
        };
        if let Some(class) = self.classes.iter().position(|name| *name == wanted.spelling()) {
            return *cell == TableCell::Whole(class as i64);
        }
        let is_wanted = |leaf: &TableCell| match (leaf.clone().parsed(), &wanted) {
            (_, TableCell::Text(_)) => leaf.spelling() == wanted.spelling(),
            (Ok(TableCell::Real(value)), TableCell::Real(wanted)) => as_written(value) == *wanted,
            (parsed, _) => parsed.is_ok_and(|leaf| leaf.spelling() == wanted.spelling()),
        };
        is_wanted(cell) || matches!(cell.clone().parsed(), Ok(TableCell::List(items)) if items.iter().any(is_wanted))
    }

    fn meets(&self, number: usize, condition: &Condition) -> Result<bool, Fault> {
        let cell = &self.cells[number];
        Ok(match condition {
            Condition::Is(wanted) => self.holds(cell, wanted),
            Condition::OneOf(wanted) => wanted.iter().any(|wanted| self.holds(cell, wanted)),
            Condition::Within(Bounds { min, max, .. }) => self
                .number(number)?
                .map(as_written)
                .is_some_and(|value| min.is_none_or(|min| value >= min) && max.is_none_or(|max| value <= max)),
            _ => false,
        })
    }

    /// Those of `numbers` whose cells meet the condition.
    pub fn meeting(&self, condition: &Condition, numbers: Vec<usize>) -> Result<Vec<usize>, Fault> {
        let kept = |number| self.meets(number, condition).map(|meets| meets.then_some(number)).transpose();
        numbers.into_iter().filter_map(kept).collect()
    }
}
