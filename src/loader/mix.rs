//! `data.mix`: several datasets, laid end to end as one.

use super::dataset::{Dataset, PartOfMix};
use crate::array::{DataErrorKind, Fault, Tensor};
use crate::config::{MixPart, Scalar};
use crate::decode::field::text_array;
use crate::engine::{DataError, Sample};
use crate::graph::{LABEL, listed};
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
use crate::store::url::Resolve;
use std::path::PathBuf;
use std::sync::Arc;

const MOST_ROWS_AHEAD: usize = 2048;

struct Mixed {
    parts: Vec<PartOfMix>,
    /// For each part, the fields of its `fill`.
    fills: Vec<Vec<(String, Tensor)>>,
    /// Outside a mix a label may be left out, if no sample has one.
    needs_label: bool,
}

impl Mixed {
    /// Its part's place, that part's dataset, and its index there.
    fn locate(&self, number: usize) -> (usize, &Dataset, usize) {
        let place = PartOfMix::place_of(&self.parts, number);
        (place, &self.parts[place].dataset, number - self.parts[place].dataset.first)
    }

    /// Each part's dataset, with the indices there of those among `numbers` that are its own.
    fn divided<'a>(&'a self, numbers: &'a [usize]) -> impl Iterator<Item = (&'a Dataset, Vec<usize>)> {
        self.parts.iter().map(|PartOfMix { dataset, .. }| {
            let own = numbers.iter().filter_map(|number| number.checked_sub(dataset.first));
            (dataset.as_ref(), own.filter(|&index| index < dataset.len()).collect())
        })
    }
}

impl SampleSource for Mixed {
    fn len(&self) -> usize {
        self.parts.iter().map(|part| part.dataset.len()).sum()
    }

    fn row(&self, number: usize) -> usize {
        let (_, dataset, index) = self.locate(number);
        dataset.row(index)
    }

    fn prepare(&self, numbers: &[usize]) -> Result<(), DataError> {
        let mut needed = self.divided(numbers).filter(|(_, indices)| !indices.is_empty());
        needed.try_for_each(|(dataset, indices)| dataset.prepare(indices.into_iter()))
    }

    fn rows_ahead(&self) -> usize {
        let total: f64 = self.parts.iter().map(|part| part.share).sum();
        // Of the samples ahead, a part has only its share.
        let of_part = |part: &PartOfMix| (part.dataset.source.rows_ahead() as f64 * total / part.share) as usize;
        self.parts.iter().map(of_part).max().unwrap_or(0).min(MOST_ROWS_AHEAD)
    }

    fn announce(&self, numbers: &[usize], goes_on: bool) -> Result<(), DataError> {
        let mut waiting = self.divided(numbers).filter(|(dataset, _)| dataset.source.rows_ahead() > 0);
        waiting.try_for_each(|(dataset, indices)| dataset.announce(indices.into_iter(), goes_on))
    }

    fn read(&self, number: usize, _: u64) -> Result<Sample<'_>, DataError> {
        let (place, dataset, index) = self.locate(number);
        let blame = |error| in_part(&self.parts[place].name, error);
        let read = dataset.read(index).map_err(blame)?;
        let sample = self.fills[place].iter().fold(read, |sample, (name, value)| sample.with(name, value.view()));
        if self.needs_label && sample.fields.iter().all(|(name, _)| name != LABEL) {
            return Err(blame(sample.error(None, Fault::mismatch("it has no `label`; give one"))));
        }
        Ok(sample)
    }

    fn files(&self, numbers: &[usize]) -> Vec<PathBuf> {
        let of_part = |(dataset, indices): (&Dataset, Vec<usize>)| -> Vec<PathBuf> {
            dataset.files_of(indices.into_iter()).iter().map(|file| dataset.root.resolve(file)).collect()
        };
        self.divided(numbers).flat_map(of_part).collect()
    }

    fn own_files(&self, number: usize) -> Vec<PathBuf> {
        let (_, dataset, index) = self.locate(number);
        dataset.files_to_read(index)
    }

    fn name(&self, number: usize) -> Option<String> {
        let (_, dataset, index) = self.locate(number);
        Some(dataset.name(index))
    }

    fn id(&self, number: usize) -> Option<i64> {
        let (_, dataset, index) = self.locate(number);
        dataset.id(index)
    }

    fn classes(&self) -> &[String] {
        let reading = self.parts.iter().zip(&self.fills).filter(|(_, fill)| fill.iter().all(|(name, _)| name != LABEL));
        reading.map(|(part, _)| part.dataset.classes()).find(|classes| !classes.is_empty()).unwrap_or_default()
    }
}

pub fn in_part(name: &str, mut error: DataError) -> DataError {
    let is_of_label = error.kind == DataErrorKind::Mismatch && error.message.contains("`label`");
    let or_fill = if is_of_label { "; a part without labels takes `fill: {label: -1}`" } else { "" };
    error.message = format!("part `{name}`: {}{or_fill}", error.message);
    error
}

fn fill_of(part: &MixPart) -> Vec<(String, Tensor)> {
    let array = |value: &Scalar| match value {
        Scalar::Text(text) => Some(text_array(text)),
        Scalar::Number(number) if number.is_f64() => Some(Tensor::from_slice(Vec::new(), &[number.as_f64()?])),
        Scalar::Number(number) => Some(Tensor::from_slice(Vec::new(), &[number.as_i64()?])),
        _ => None,
    };
    part.filled().filter_map(|(name, value)| Some((name.clone(), array(value)?))).collect()
}

/// A label must mean the same in every part.
fn check_classes(parts: &[PartOfMix]) -> Result<(), DataError> {
    let reads_classes = |PartOfMix { dataset, .. }: &&PartOfMix| {
        !dataset.pipeline.config().data.class_fields(&dataset.pipeline.graph().inputs).is_empty()
    };
    let mut named = parts.iter().filter(reads_classes).filter(|part| !part.dataset.classes().is_empty());
    let Some(first) = named.next() else { return Ok(()) };
    if let Some(other) = parts.iter().filter(reads_classes).find(|part| part.dataset.classes().is_empty()) {
        let message = format!(
            "it has no names for a `label`, and `{}` has; list the names of all parts in `data.classes`",
            first.name
        );
        return Err(in_part(&other.name, Fault::mismatch(message).into()));
    }
    let Some(other) = named.find(|other| other.dataset.classes() != first.dataset.classes()) else { return Ok(()) };
    let [own, others] = [first, other].map(|part| part.dataset.classes());
    let label = own.iter().zip(others).take_while(|(own, other)| own == other).count();
    let [own, others] = [own, others].map(|names| names.get(label).map_or("no class".into(), |name| listed([name])));
    Err(Fault::mismatch(format!(
        "label {label} is {own} in the part `{}`, and {others} in `{}`; list the names of all parts in `data.classes`",
        first.name, other.name
    ))
    .into())
}

/// `open` gets each part's name, and a pipeline that only reads as that part says.
pub fn open(
    pipeline: &Pipeline,
    open: impl Fn(&str, &Pipeline) -> Result<Dataset, DataError>,
) -> Result<Dataset, DataError> {
    let needs_label = pipeline.graph().inputs.contains_key(LABEL);
    let mut mixed = Mixed { parts: Vec::new(), fills: Vec::new(), needs_label };
    for (name, part) in pipeline.config().data.mix.iter().flatten() {
        let mut dataset = open(name, &pipeline.reader_of_part(name)?).map_err(|error| in_part(name, error))?;
        dataset.first = mixed.len();
        mixed.parts.push(PartOfMix { name: name.clone(), share: part.share, dataset: Arc::new(dataset) });
        mixed.fills.push(fill_of(part));
    }
    check_classes(&mixed.parts)?;
    Dataset::of_parts(pipeline, mixed.parts.clone(), Arc::new(mixed))
}
