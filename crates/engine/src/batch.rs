//! What goes into a pipeline, and what comes out.

use super::error::DataError;
use super::retry_cache::RetryCache;
use crate::array::{Cuboid, Element, Fault, Region, Tensor, TensorView};
use crate::graph::Types;
use crate::plan::Fields;
use ndarray::ArrayViewD;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

/// One sample's arrays, by field name.
#[derive(Clone)]
pub struct Sample<'a> {
    #[doc(hidden)]
    pub index: u64,
    #[doc(hidden)]
    pub fields: Vec<(String, TensorView<'a>)>,
    /// Its file, for messages.
    #[doc(hidden)]
    pub source: Option<String>,
    /// The fields that come from another file than `source`, each with that file.
    #[doc(hidden)]
    pub other_files: Vec<(String, PathBuf)>,
    /// Its planned place in the batch, if samples before it were skipped.
    #[doc(hidden)]
    pub slot: Option<u64>,
    /// The index of the sample that was read, which differs where it replaces a bad one.
    #[doc(hidden)]
    pub read_from: Option<u64>,
    /// The part of its pictures that the steps get.
    #[doc(hidden)]
    pub window: Option<Region>,
    /// With `window`, for volumes: the slices that the steps get.
    #[doc(hidden)]
    pub slices: Option<Range<usize>>,
    /// Where work on it is kept, if its batch may run again.
    #[doc(hidden)]
    pub retry_cache: Option<Arc<RetryCache>>,
}

impl<'a> Sample<'a> {
    /// `index` is its position in the dataset. With the seed and the epoch, it fixes the random draws.
    pub fn new(index: u64) -> Sample<'a> {
        Sample {
            index,
            fields: Vec::new(),
            source: None,
            other_files: Vec::new(),
            slot: None,
            read_from: None,
            window: None,
            slices: None,
            retry_cache: None,
        }
    }

    /// Adds a field. An image is `[H, W, C]`, or `[H, W]` for one channel.
    #[must_use]
    pub fn with(mut self, name: &str, array: impl Into<TensorView<'a>>) -> Sample<'a> {
        self.fields.retain(|(other, _)| other != name);
        self.fields.push((name.to_string(), array.into()));
        self
    }

    /// The size of the grid on which its draws are made, before its arrays are checked.
    #[doc(hidden)]
    pub fn canvas(&self, inputs: &Types) -> Option<[usize; 2]> {
        self.fields.iter().find_map(|(name, array)| {
            let field = inputs.get(name).filter(|field| field.kind.is_raster())?;
            let skipped = field.axes.len() + usize::from(field.of.is_some() || field.volume.is_some());
            let sides = array.shape.get(skipped..)?.first_chunk::<2>()?;
            Some(sides.map(|side| side / field.scale))
        })
    }

    /// As `canvas`, with its volumes' depth first. Pictures have a depth of 1.
    #[doc(hidden)]
    pub fn extent(&self, inputs: &Types) -> Option<[usize; 3]> {
        let [height, width] = self.canvas(inputs)?;
        let is_volume = |name: &String| inputs.get(name).is_some_and(|field| field.volume.is_some());
        let volume = self.fields.iter().find(|(name, _)| is_volume(name));
        Some([volume.map_or(Some(1), |(_, array)| array.shape.first().copied())?, height, width])
    }

    /// The part of its volumes or pictures that the steps get, if that is not all.
    #[doc(hidden)]
    pub fn cuboid(&self) -> Option<Cuboid> {
        self.window
            .map(|window| Cuboid::spanning([self.slices.clone().unwrap_or(0..1), window.along(0), window.along(1)]))
    }

    #[doc(hidden)]
    pub fn within(self, window: Cuboid) -> Sample<'a> {
        Sample { window: Some(window.in_plane()), slices: Some(window.along(0)), ..self }
    }

    /// For a fault in a field's values: names the field's file, if that is not the sample's own.
    pub(crate) fn in_file_of(&self, field: &str, fault: Fault) -> Fault {
        match self.other_files.iter().find(|(name, _)| name == field) {
            Some((_, file)) if !fault.message.contains(&*file.to_string_lossy()) => fault.within(file.display()),
            _ => fault,
        }
    }

    pub(crate) fn label(&self) -> String {
        let index = self.read_from.unwrap_or(self.index);
        self.source.as_ref().map_or_else(|| format!("sample {index}"), |source| format!("sample {index} ({source})"))
    }

    #[doc(hidden)]
    pub fn error(&self, culprit: Option<usize>, fault: Fault) -> DataError {
        DataError { sample: Some(self.read_from.unwrap_or(self.index)), culprit, ..fault.within(self.label()).into() }
    }
}

/// A sample being planned.
#[derive(Clone, Default)]
pub struct SamplePlan {
    /// In the batch.
    pub place: usize,
    pub fields: Fields,
    /// That of its inputs.
    pub source_canvas: [usize; 2],
    /// Its images may come from other samples.
    pub reads_others: bool,
    pub trace: Vec<serde_json::Value>,
}

/// One output of a batch.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Field {
    /// The samples along the first axis.
    Stacked(Tensor),
    /// An array for each sample, under `stack: false`.
    List(Vec<Tensor>),
    /// For each sample its views, under `stack: false` where those differ in size.
    Views(Vec<Vec<Tensor>>),
    /// A text for each sample.
    Text(Vec<String>),
    /// The rows of all samples in one array, under `stack: concat`.
    Concatenated {
        /// `[rows, values]`
        rows: Tensor,
        /// Each sample's first row, and then the count of all.
        starts: Vec<usize>,
    },
}

impl Field {
    pub(crate) fn into_tensors(self) -> Vec<Tensor> {
        match self {
            Field::Stacked(tensor) | Field::Concatenated { rows: tensor, .. } => vec![tensor],
            Field::List(tensors) => tensors,
            Field::Views(samples) => samples.into_iter().flatten().collect(),
            Field::Text(_) => Vec::new(),
        }
    }

    /// Of views that differ in size, the first.
    #[doc(hidden)]
    pub fn sample(&self, place: usize) -> TensorView<'_> {
        match self {
            Field::Stacked(tensor) => tensor.view().slice(place),
            Field::List(tensors) => tensors[place].view(),
            Field::Views(samples) => samples[place][0].view(),
            Field::Concatenated { rows, starts } => rows.range(starts[place]..starts[place + 1]),
            Field::Text(texts) => ndarray::aview1(texts[place].as_bytes()).into(),
        }
    }
}

/// A pipeline's outputs for some samples.
#[derive(Debug, Default, PartialEq)]
pub struct Batch {
    #[doc(hidden)]
    pub index: Vec<u64>,
    #[doc(hidden)]
    pub fields: Vec<(String, Field)>,
    /// For each sample, the steps that applied and their draws. Empty unless asked for.
    #[doc(hidden)]
    pub trace: Vec<Vec<serde_json::Value>>,
    /// In a preview, for each sample: the clips that were thinned out, with the step from one frame to the next.
    #[doc(hidden)]
    pub frame_steps: Vec<Vec<(String, usize)>>,
}

impl Batch {
    /// The samples' positions in the dataset, plus its length for each earlier appearance in the epoch.
    pub fn index(&self) -> &[u64] {
        &self.index
    }

    #[doc(hidden)]
    pub fn index_tensor(&self) -> Tensor {
        Tensor::from_bytes(crate::array::dtype::DType::I64, vec![self.index.len()], bytemuck::cast_slice(&self.index))
    }

    #[doc(hidden)]
    pub fn bytes(&self) -> usize {
        let bytes_of = |(_, field): &(String, Field)| match field {
            Field::Stacked(tensor) | Field::Concatenated { rows: tensor, .. } => tensor.bytes().len(),
            Field::List(tensors) => tensors.iter().map(|tensor| tensor.bytes().len()).sum(),
            Field::Views(samples) => samples.iter().flatten().map(|tensor| tensor.bytes().len()).sum(),
            Field::Text(texts) => texts.iter().map(String::len).sum(),
        };
        self.fields.iter().map(bytes_of).sum()
    }

    /// Makes a list of each concatenated output, for callers that take the batch apart.
    #[doc(hidden)]
    pub fn split_rows(mut self) -> Batch {
        for (_, field) in self.fields.iter_mut().filter(|(_, field)| matches!(field, Field::Concatenated { .. })) {
            *field = Field::List((0..self.index.len()).map(|place| field.sample(place).to_tensor()).collect());
        }
        self
    }

    /// For batches whose outputs are all unstacked.
    #[doc(hidden)]
    pub fn append(&mut self, other: Batch) {
        self.index.extend(other.index);
        self.trace.extend(other.trace);
        self.frame_steps.extend(other.frame_steps);
        for (name, more) in other.fields {
            match (self.fields.iter_mut().find(|(other, _)| *other == name), more) {
                (Some((_, Field::List(all))), Field::List(more)) => all.extend(more),
                (Some((_, Field::Views(all))), Field::Views(more)) => all.extend(more),
                (Some((_, Field::Text(all))), Field::Text(more)) => all.extend(more),
                (_, more) => self.fields.push((name, more)),
            }
        }
    }

    /// The outputs, in the config's order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.fields.iter().map(|(name, field)| (name.as_str(), field))
    }

    /// Takes the outputs.
    pub fn into_fields(self) -> impl Iterator<Item = (String, Field)> {
        self.fields.into_iter()
    }

    /// A stacked or concatenated output, or `None` if there is none of that name.
    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        match self.fields().find(|(other, _)| *other == name)? {
            (_, Field::Stacked(tensor) | Field::Concatenated { rows: tensor, .. }) => Some(tensor),
            _ => None,
        }
    }

    /// A stacked output as an `ndarray` view, or `None` if there is none of that name and element type.
    pub fn array<T: Element>(&self, name: &str) -> Option<ArrayViewD<'_, T>> {
        self.tensor(name)?.array()
    }
}
