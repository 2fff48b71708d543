//! A batch's outputs before any pixel is computed: what each sample gives to them, and their shapes.

use super::batch::{Field, Sample, SamplePlan};
use super::collate::{Content, Share, share};
use super::error::DataError;
use super::extras::extra_share;
use crate::array::{DType, Fault, Pool, Tensor};
use crate::graph::{ANY_LENGTH, Kind, OutputSpec, limits};
use crate::plan::Value;
use crate::plan::field::ragged;

/// One output, with a share from each sample.
pub struct Column {
    /// In the batch.
    pub name: String,
    /// The field's, which a config goes by.
    field: String,
    pub stack: bool,
    /// The samples' rows follow each other.
    concatenates: bool,
    /// Its rows differ in length, and NaN fills up the arrays.
    is_ragged: bool,
    size_advice: Option<&'static str>,
    pub shares: Vec<Share>,
}

/// For views of different sizes: each view's shares, which make a column of their own.
fn view_by_view(shares: Vec<Share>) -> Vec<Vec<Share>> {
    let mut views: Vec<Vec<Share>> = shares[0].parts.iter().map(|_| Vec::new()).collect();
    for share in shares {
        views
            .iter_mut()
            .zip(share.parts)
            .for_each(|(view, part)| view.push(Share { views: Vec::new(), parts: vec![part] }));
    }
    views
}

/// Makes texts of their bytes, and one field of the columns of a field's views.
pub fn finished(fields: Vec<(String, Field)>, specs: &[OutputSpec]) -> Vec<(String, Field)> {
    let mut finished: Vec<(String, Field)> = Vec::with_capacity(fields.len());
    for (name, field) in fields {
        let is_text = || specs.iter().any(|spec| spec.batch_name() == name && spec.field.kind == Kind::Text);
        let field = match (finished.pop_if(|(other, _)| *other == name), field) {
            (Some((_, earlier)), Field::List(view)) => {
                let mut samples = match earlier {
                    Field::Views(samples) => samples,
                    first => first.into_tensors().into_iter().map(|tensor| vec![tensor]).collect(),
                };
                samples.iter_mut().zip(view).for_each(|(views, tensor)| views.push(tensor));
                Field::Views(samples)
            }
            (_, Field::List(texts)) if is_text() => {
                Field::Text(texts.iter().map(|text| String::from_utf8_lossy(text.bytes()).into_owned()).collect())
            }
            (_, field) => field,
        };
        finished.push((name, field));
    }
    finished
}

pub fn columns(specs: &[OutputSpec], samples: &[Sample], plans: &[SamplePlan]) -> Result<Vec<Column>, DataError> {
    let mut columns = Vec::with_capacity(specs.len());
    let blame = |plan: &SamplePlan, fault| samples[plan.place].error(Some(plan.place), fault);
    for spec in specs {
        let values = || plans.iter().filter_map(|plan| plan.fields.get(&spec.name));
        let padded = spec.padding.map(|multiple| {
            let sizes = || values().flat_map(Value::leaves).filter_map(Value::canvas);
            [0, 1].map(|axis| {
                let largest = || sizes().map(|size| size[axis]).max().unwrap_or(1) * spec.field.scale;
                spec.padded_size.map_or_else(largest, |size| size[axis]).next_multiple_of(multiple[axis])
            })
        });
        let shares = plans.iter().map(|plan| share(spec, &plan.fields, padded).map_err(|fault| blame(plan, fault)));
        let shares: Vec<Option<Share>> = shares.collect::<Result<_, _>>()?;
        if let Some(lacking) = shares.iter().position(Option::is_none) {
            if shares.iter().all(Option::is_none) {
                continue;
            }
            return Err(samples[plans[lacking].place].error(
                None,
                Fault::mismatch(format!("`{}` is missing; give it for all samples or for none", spec.name)),
            ));
        }
        let shares: Vec<Share> = shares.into_iter().flatten().collect();
        let owner_is_counted = spec.field.of.as_ref().map(|owner| specs.iter().any(|other| other.name == *owner));
        let counts = (spec.field.kind.is_annotation() || owner_is_counted == Some(false))
            .then(|| shares.iter().map(Share::counts).collect());
        let column = |shares| Column {
            name: spec.batch_name().to_string(),
            field: spec.name.clone(),
            stack: spec.stack,
            concatenates: spec.concatenates,
            is_ragged: spec.field.kind.is_ragged(),
            size_advice: spec
                .patches
                .map(|_| "give `patches` its `rows`, use `stack: concat`")
                .or(spec.field.size_advice)
                .or(spec.field.kind.shape_advice()),
            shares,
        };
        let has_unlike_views =
            |share: &Share| share.views.len() == 1 && share.parts.iter().any(|part| part.shape != share.parts[0].shape);
        if !spec.stack && !spec.field.is_clip && !spec.field.kind.is_ragged() && shares.iter().any(has_unlike_views) {
            columns.extend(view_by_view(shares).into_iter().map(column));
        } else {
            columns.push(column(shares));
        }
        let beside = |name, stack, shares| Column {
            name,
            field: spec.name.clone(),
            stack,
            concatenates: false,
            is_ragged: false,
            size_advice: None,
            shares,
        };
        // Clips of different lengths have no common array of counts either.
        let stacks_counts = spec.stack || spec.field.frames() != Some(ANY_LENGTH);
        columns.extend(counts.map(|shares| beside(spec.count_name(), stacks_counts, shares)));
        for (extra, name) in &spec.extras {
            let share = |plan: &SamplePlan| extra_share(*extra, spec, plan, padded).map_err(|fault| blame(plan, fault));
            let shares = plans.iter().filter_map(|plan| share(plan).transpose()).collect::<Result<_, _>>()?;
            columns.push(beside(name.clone(), true, shares));
        }
    }
    Ok(columns)
}

/// The shape that holds each part's array.
fn longest(shares: &[Share]) -> Vec<usize> {
    let parts = shares.iter().flat_map(|share| &share.parts);
    ragged::common_shape(
        parts.filter_map(|part| if let Content::Array(array) = &part.content { Some(&array.shape[..]) } else { None }),
    )
}

/// The dtype and the shape of one sample in an array that holds all of `shares`, which start at sample `first`.
fn common_shape(
    Column { field: name, size_advice, is_ragged, .. }: &Column,
    shares: &[Share],
    first: usize,
    samples: &[&Sample],
) -> Result<(DType, Vec<usize>), DataError> {
    let parts = || (first..).zip(shares).flat_map(|(place, share)| share.parts.iter().map(move |part| (place, part)));
    // Not `!=`: most are empty, and the C library's comparison is very slow on an empty vector's dangling address.
    if let Some((place, other)) = (first..).zip(shares).find(|(_, other)| other.views.iter().ne(&shares[0].views)) {
        let [frames, expected] = [other, &shares[0]].map(|share| share.views.last().copied().unwrap_or(1));
        return Err(samples[place].error(None, Fault::mismatch(format!(
            "`{name}` has {frames} frames, but in {} it has {expected}, so they cannot be stacked; add a `sample frames` \
             step, or set `outputs: {{{name}: {{stack: false}}}}`", samples[first].label()))));
    }
    if *is_ragged {
        return Ok((shares[0].parts[0].dtype, [shares[0].views.clone(), longest(shares)].concat()));
    }
    // An empty list says nothing about the dtype or the width of its rows.
    let telling = || parts().filter(|(_, part)| part.rows != Some(0) || matches!(part.content, Content::Ids(..)));
    let (model_place, model) = telling().next().unwrap_or((first, &shares[0].parts[0]));
    if let Some((place, other)) =
        telling().find(|(_, other)| other.shape.iter().ne(&model.shape) || other.dtype != model.dtype)
    {
        let unstack = format!("or set `outputs: {{{name}: {{stack: false}}}}`");
        let fix = match size_advice {
            _ if other.dtype != model.dtype => format!("declare its `dtype` in `inputs.{name}`"),
            Some(advice) => format!("{advice}, leave `{name}` out with `keep`, {unstack}"),
            None => {
                format!("end with a `resize` or a crop to one size, use batches of 1, {unstack} or `{{stack: pad}}`")
            }
        };
        let model_label = samples[model_place].label();
        let shapes = [other, model].map(|part| format!("{} {:?}", part.dtype, part.shape));
        return Err(samples[place].error(
            None,
            Fault::mismatch(format!(
                "`{name}` is {}, but in {model_label} it is {}, so they cannot be stacked; {fix}",
                shapes[0], shapes[1]
            )),
        ));
    }
    let rows = parts().filter_map(|(_, part)| part.rows).max();
    Ok((model.dtype, shares[0].views.iter().copied().chain(rows).chain(model.shape.iter().copied()).collect()))
}

/// `count` equal slices, which may be empty.
pub fn equal_slices(mut bytes: &mut [u8], count: usize) -> impl Iterator<Item = &mut [u8]> {
    let len = bytes.len() / count;
    (0..count).filter_map(move |_| bytes.split_off_mut(..len))
}

/// An array that is not allocated yet.
#[derive(Clone, PartialEq)]
pub struct Layout {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

impl Layout {
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.dtype.size(), |len, &axis| len.saturating_mul(axis))
    }

    pub fn allocate(self, pool: &Pool) -> Tensor {
        Tensor { buffer: pool.take(self.bytes()), dtype: self.dtype, shape: self.shape }
    }

    fn past_limit(&self, name: &str, fault: Fault) -> Fault {
        fault.within(format_args!("`{name}` would be {} {:?}", self.dtype, self.shape))
    }
}

impl Column {
    /// Its samples have rows, and get as many as the longest has.
    pub fn is_padded(&self) -> bool {
        self.stack && self.shares[0].parts.iter().any(|part| part.rows.is_some())
    }

    /// One if it is stacked, else one for each sample. Their bytes are added to the batch's `total`.
    pub fn layouts(&self, samples: &[&Sample], total: &mut usize) -> Result<Vec<Layout>, DataError> {
        let layout = |(first, shares): (usize, &[Share])| {
            let (dtype, shape) = common_shape(self, shares, first, samples)?;
            let mut layout = Layout { dtype, shape };
            if let Some(part) = shares[0].parts.iter().find(|part| !part.images().is_empty()) {
                let elements = part.shape.iter().fold(1, |len: usize, &axis| len.saturating_mul(axis));
                limits::IMAGE.admit(&[elements, dtype.size()]).map_err(|fault| layout.past_limit(&self.name, fault))?;
            }
            match self.concatenates {
                true => layout.shape[0] = self.rows().sum(),
                false => _ = layout.shape.splice(0..0, self.stack.then_some(shares.len())),
            }
            *total = total.saturating_add(layout.bytes());
            limits::BATCH.admit(&[*total]).map_err(|fault| layout.past_limit(&self.name, fault))?;
            Ok(layout)
        };
        self.shares.chunks(if self.stack { samples.len() } else { 1 }).enumerate().map(layout).collect()
    }

    /// If its rows differ in length: the shape to which the parts of the sample at `place` are filled up.
    pub fn ragged_shape(&self, place: usize) -> Option<Vec<usize>> {
        self.is_ragged.then(|| longest(if self.stack { &self.shares } else { &self.shares[place..=place] }))
    }

    /// Each sample's count.
    fn rows(&self) -> impl Iterator<Item = usize> {
        self.shares.iter().map(|share| share.parts[0].rows.unwrap_or(0))
    }

    /// Each sample's bytes. `tensors` are those of its layouts.
    pub fn slices<'t>(&self, tensors: &'t mut [Tensor]) -> Vec<&'t mut [u8]> {
        if self.concatenates {
            let row_len = tensors[0].shape[1] * tensors[0].dtype.size();
            let mut bytes = tensors[0].buffer.bytes_mut();
            return self.rows().filter_map(|rows| bytes.split_off_mut(..rows * row_len)).collect();
        }
        let count = self.shares.len() / tensors.len();
        tensors.iter_mut().flat_map(|tensor| equal_slices(tensor.buffer.bytes_mut(), count)).collect()
    }

    /// `tensors` are those of its layouts.
    pub fn into_field(self, mut tensors: Vec<Tensor>) -> (String, Field) {
        if self.concatenates {
            let mut starts = vec![0];
            self.rows().for_each(|rows| starts.push(starts[starts.len() - 1] + rows));
            return (self.name, Field::Concatenated { rows: tensors.remove(0), starts });
        }
        (self.name, if self.stack { Field::Stacked(tensors.remove(0)) } else { Field::List(tensors) })
    }
}
