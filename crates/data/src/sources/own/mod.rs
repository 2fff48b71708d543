//! A source of samples that the user writes.

pub mod foreign_array;
pub mod rows;

use crate::array::{Tensor, TensorView};
use crate::decode::field::text_array;
use crate::readers::array::LazyArray;
use foreign_array::ForeignArray;
use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

/// Why an [`OwnSource`] cannot give a sample. It becomes the `source()` of a `DataError`, and
/// follows `on error`.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// Samples of your own, for `Pipeline::loader_over`. The loader splits, shuffles,
/// shards, decodes and resumes them as it does a folder's.
#[allow(clippy::len_without_is_empty, reason = "a source with no samples does not open")]
pub trait OwnSource: Send + Sync + 'static {
    /// How many samples there are. It must not change.
    fn len(&self) -> usize;

    /// The sample `number`, from 0. Several threads call this at once. It must give the same each time: a loader's
    /// state recognises its data by a few rows.
    fn row(&self, number: usize) -> Result<Row<'_>, SourceError>;

    /// The sample's class, if that is known without reading it. Only `weights: balanced` needs it.
    fn label(&self, _number: usize) -> Option<i64> {
        None
    }

    /// The sample's number in a column that `data.weights`, `where` or `split` names.
    fn weight(&self, _number: usize, _column: &str) -> Option<f64> {
        None
    }

    /// Its picture's path, for `data.only` and `data.split`. Without a name, it goes by its number.
    fn name(&self, _number: usize) -> Option<String> {
        None
    }

    /// The names of the classes, in the order of their numbers, for `classes: auto`.
    fn classes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// One field of a [`Row`].
pub enum Cell<'a> {
    Array(TensorView<'a>),
    Path(PathBuf),
    Encoded(Cow<'a, [u8]>),
    Class(String),
    /// One for each object.
    Classes(Vec<String>),
    ForeignArray(ForeignArray),
    Lazy(Arc<dyn LazyArray>),
}

/// One sample of an [`OwnSource`]: a value for each of the config's inputs.
#[derive(Default)]
#[must_use]
pub struct Row<'a> {
    #[doc(hidden)]
    pub cells: Vec<(String, Cell<'a>)>,
}

impl<'a> Row<'a> {
    /// A row with no fields yet.
    pub fn new() -> Row<'a> {
        Row::default()
    }

    fn with(mut self, field: &str, cell: Cell<'a>) -> Row<'a> {
        self.cells.push((field.to_string(), cell));
        self
    }

    /// Adds an array, which is borrowed if it is contiguous. An image is `[H, W, C]`, or `[H, W]` for one channel.
    pub fn array(self, field: &str, array: impl Into<TensorView<'a>>) -> Row<'a> {
        self.with(field, Cell::Array(array.into()))
    }

    /// Adds a copy of an array that does not outlive the call.
    pub fn copied<'b>(self, field: &str, array: impl Into<TensorView<'b>>) -> Row<'a> {
        self.array(field, array.into().to_tensor())
    }

    /// Adds an array of which only the parts that the steps need are read.
    pub fn lazy(self, field: &str, array: impl LazyArray + 'static) -> Row<'a> {
        self.with(field, Cell::Lazy(Arc::new(array)))
    }

    /// Adds one number, such as a class.
    pub fn number<T: crate::array::dtype::Element>(self, field: &str, number: T) -> Row<'a> {
        self.array(field, Tensor::from_slice(Vec::new(), &[number]))
    }

    /// Adds a class by its name, which a loader numbers as `data.classes` says.
    pub fn class(self, field: &str, name: impl Into<String>) -> Row<'a> {
        self.with(field, Cell::Class(name.into()))
    }

    /// Adds such a name for each of the sample's objects.
    pub fn classes(self, field: &str, names: impl IntoIterator<Item = impl Into<String>>) -> Row<'a> {
        self.with(field, Cell::Classes(names.into_iter().map(Into::into).collect()))
    }

    /// Adds a field of `kind: text`.
    pub fn text(self, field: &str, text: &str) -> Row<'a> {
        self.array(field, text_array(text))
    }

    /// Adds the path of a picture or a `.npy`.
    pub fn path(self, field: &str, path: impl Into<PathBuf>) -> Row<'a> {
        self.with(field, Cell::Path(path.into()))
    }

    /// Adds the bytes of such a file.
    pub fn encoded(self, field: &str, bytes: impl Into<Cow<'a, [u8]>>) -> Row<'a> {
        self.with(field, Cell::Encoded(bytes.into()))
    }
}

impl std::fmt::Debug for Row<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Row({:?})", self.cells.iter().map(|(field, _)| field).collect::<Vec<_>>())
    }
}
