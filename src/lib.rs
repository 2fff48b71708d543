//! A declarative language for image augmentation, compiled and fused for the CPU.
//!
//! ```
//! use augspec::{Pipeline, ndarray::Array4};
//!
//! let pipeline = Pipeline::from_str("steps: [{random resized crop: {size: 32}}, {rescale: {to: [0, 1]}}]")?;
//! let images = Array4::<u8>::from_elem((8, 48, 64, 3), 255);
//! let epoch = 0;
//! let batch = pipeline.batch([("image", images.view().into())], epoch, 0..8)?;
//! assert_eq!(batch.array::<f32>("image").unwrap().shape(), [8, 32, 32, 3]);
//! # Ok::<(), augspec::Error>(())
//! ```
//!
//! | To | Begin at |
//! |---|---|
//! | Layer configs, or build one from typed structs | [`Builder`], [`config::Config`] |
//! | Run arrays, paths or encoded bytes | [`Pipeline::batch`], [`Pipeline::sample`] |
//! | Read a dataset, or samples of your own | [`Pipeline::loader`], [`OwnSource`] |
//! | Read from a store of your own | [`Store`] |
//! | Read a format of your own | [`Reader`] |
//! | Add a step | [`OwnStep`] |
//! | See a sample's draws, or map a prediction back | [`Pipeline::parameters`], [`Pipeline::geometry`] |
//! | Look at the result, or measure it | [`Pipeline::preview`], [`Pipeline::output_statistics`] |
//! | Find what is slow | [`Loader::timings`], [`Pipeline::timings`] |

// Run folders and the operator reference have no caller but the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

#[cfg(feature = "cli")]
mod cli;
mod destination;
#[cfg(feature = "cli")]
mod editor;
mod indexing;
#[doc(hidden)]
pub mod internal;
mod loader;
mod pipeline;
mod preview;
mod profile;
mod run;
mod stats;

use augspec_data::{decode, progress, readers, settings, sources, store};
use augspec_engine as engine;
#[cfg(feature = "cli")]
use augspec_import as import;
use augspec_kernels::{array, kernels};
use augspec_ops::{graph, plan};

#[doc(inline)]
pub use {augspec_config as config, augspec_ops::ops};

pub use array::{DType, DataErrorKind, Element, Tensor, TensorView};
pub use config::diagnostic::{ConfigError, Diagnostic, Severity};
pub use config::editor::schema;
pub use config::own::{OwnStep, Signature};
pub use engine::{Batch, DataError, Field, Placement, Sample};
pub use graph::call::{KeyKind, StepCall, StepError};
pub use loader::state::LoaderState;
pub use loader::timings::{PassTiming, Timings};
pub use loader::{Loader, LoaderBuilder};
pub use pipeline::{Builder, Error, Pipeline};
pub use preview::builder::PreviewBuilder;
pub use readers::Reader;
pub use readers::array::{LazyArray, ReaderError};
pub use readers::file::ReaderFile;
pub use sources::own::{Row, SourceError};
pub use stats::monitors::{GradientCheck, check_gradients, mean_metrics};
pub use stats::{ChannelStatistics, Statistics};
pub use store::{Listed, ObjectInfo, Store};
pub use {half, ndarray, serde_json};

/// ```
/// use augspec::{OwnSource, Pipeline, Row, SourceError, ndarray::Array3};
///
/// struct Animals(Vec<(Array3<u8>, i64)>);
///
/// impl OwnSource for Animals {
///     fn len(&self) -> usize {
///         self.0.len()
///     }
///
///     fn row(&self, number: usize) -> Result<Row<'_>, SourceError> {
///         let (picture, class) = &self.0[number];
///         Ok(Row::new().array("image", picture.view()).number("label", *class))
///     }
/// }
///
/// let pipeline = Pipeline::from_str("{inputs: {image: {kind: image}, label: {kind: label}}, steps: [horizontal flip]}")?;
/// let animals = Animals((0..5).map(|class| (Array3::zeros((8, 8, 3)), class)).collect());
/// let batch = pipeline.loader_over(animals).open()?.batches().next().unwrap()?;
/// assert_eq!(batch.array::<i64>("label").unwrap().sum(), 10);
/// # Ok::<(), augspec::Error>(())
/// ```
pub use sources::own::OwnSource;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

/// This release's version.
pub const VERSION: &str = run::manifest::RELEASE;
