//! A step of the user's own, as the graph holds it, and one call of it.

use super::distribution::Domain;
use super::types::{Extent, FieldType};
use crate::array::{Element, Tensor, TensorView};
use indexmap::IndexMap;
use ndarray::{ArrayViewD, ArrayViewMutD};
use serde_json::{Map, Value as Json};

/// Why a step of your own failed. It reaches the caller as the `source` of a `DataError`.
pub type StepError = Box<dyn std::error::Error + Send + Sync>;

/// What a key of your own step takes.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum KeyKind {
    /// A number, which a config may draw.
    Float,
    /// A whole number, which a config may draw.
    Int,
    /// `true` or `false`.
    Bool,
    /// Any text.
    Text,
    /// One of these texts.
    Choice(Vec<String>),
    /// A list of numbers, which is never drawn.
    Numbers,
    /// A list of whole numbers, which is never drawn.
    Integers,
}

/// Whole numbers that a float holds exactly.
pub const WHOLE_NUMBERS: Domain = [-9e15, 9e15];

/// One call of your step: on one sample, or on the stacked batch.
///
/// The arrays are the step's own copies. Change them in place, or [`set`](StepCall::set) others.
#[derive(Debug)]
pub struct StepCall {
    /// The places of the fields that are text.
    #[doc(hidden)]
    pub texts: Vec<usize>,
    #[doc(hidden)]
    pub fields: IndexMap<String, Tensor>,
    #[doc(hidden)]
    pub keys: Map<String, Json>,
    #[doc(hidden)]
    pub seed: u64,
    /// The fields that were set or borrowed for writing.
    #[doc(hidden)]
    pub changed: Vec<String>,
}

impl StepCall {
    /// A field of `kind: text`. `None` if the step reads none of that name.
    pub fn text(&self, field: &str) -> Option<&str> {
        let (place, _, bytes) = self.fields.get_full(field)?;
        str::from_utf8(bytes.bytes()).ok().filter(|_| self.texts.contains(&place))
    }

    fn note_change(&mut self, field: &str) {
        if !self.changed.iter().any(|other| other == field) {
            self.changed.push(field.to_string());
        }
    }

    fn lacks<T: Element>(&self, field: &str) -> StepError {
        format!("there is no field `{field}` of {}; the step reads {:?}", T::DTYPE, self.fields).into()
    }

    /// A field that the step reads. An image is `f32` and `[H, W, C]`, in its current units.
    pub fn get<T: Element>(&self, field: &str) -> Result<ArrayViewD<'_, T>, StepError> {
        self.fields.get(field).and_then(Tensor::array).ok_or_else(|| self.lacks::<T>(field))
    }

    /// The same, to be changed in place.
    pub fn get_mut<T: Element>(&mut self, field: &str) -> Result<ArrayViewMutD<'_, T>, StepError> {
        self.get::<T>(field)?;
        self.note_change(field);
        let tensor = &mut self.fields[field];
        Ok(ArrayViewMutD::from_shape(tensor.shape.clone(), tensor.buffer.elements_mut())?)
    }

    /// Gives a copy of `array` as the result for a field that the step reads or declares.
    pub fn set<'a>(&mut self, field: &str, array: impl Into<TensorView<'a>>) {
        self.put(field, array.into().to_tensor());
    }

    #[doc(hidden)]
    pub fn put(&mut self, field: &str, tensor: Tensor) {
        self.note_change(field);
        self.fields.insert(field.to_string(), tensor);
    }

    /// A key's value, as drawn for this call: `f64`, `i64`, `bool`, `String` or a `Vec` of numbers.
    pub fn key<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, StepError> {
        let value = self.keys.get(name).ok_or_else(|| format!("the step has no key `{name}`"))?;
        Ok(T::deserialize(value)?)
    }

    /// For your own generator. It follows from the config's seed, the epoch, the sample, the step and the view.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

/// Runs calls in order, and gives the place of the one that failed.
pub type Function = Box<dyn Fn(&mut [StepCall]) -> Result<(), (usize, StepError)> + Send + Sync>;

pub struct Key {
    pub name: String,
    pub kind: KeyKind,
    /// `None` if the key is required.
    pub default: Option<Json>,
    pub doc: String,
}

pub struct Returned {
    pub field: FieldType,
    /// A picture whose dtype was left unsaid comes back as the step got it.
    pub has_dtype: bool,
}

pub struct Definition {
    pub name: &'static str,
    pub version: u32,
    pub doc: String,
    /// The fields that it reads.
    pub reads: Vec<String>,
    pub keys: Vec<Key>,
    pub returns: IndexMap<String, Returned>,
    /// The size of all the spatial fields that it reads, if it changes that.
    pub extent: Option<Extent>,
    /// The results that come in a size of their own. Other spatial fields that it reads and gives follow the first.
    pub any_size: Vec<String>,
    pub reads_batch: bool,
    /// It gets all of a clip's frames in one call.
    pub reads_clip: bool,
    /// It gets colours as bytes from 0 to 255.
    pub in_bytes: bool,
    /// All of a batch's calls are made at once, by one thread.
    pub is_serial: bool,
    pub function: Function,
}
