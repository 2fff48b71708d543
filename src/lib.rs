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
//! | Add a step | [`OwnStep`] |
//! | See a sample's draws, or map a prediction back | [`Pipeline::parameters`], [`Pipeline::geometry`] |
//! | Look at the result, or measure it | [`Pipeline::preview`], [`Pipeline::output_statistics`] |

// Run folders and the operator reference have no caller but the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

mod array;
#[cfg(feature = "cli")]
mod cli;
#[warn(missing_docs)]
pub mod config;
mod data;
mod engine;
mod graph;
#[cfg(feature = "cli")]
mod import;
#[doc(hidden)]
pub mod internal;
mod kernels;
#[warn(missing_docs)]
pub mod ops;
mod plan;
mod preview;
mod run;

pub use array::dtype::{DType, Element};
pub use array::fault::DataErrorKind;
pub use array::tensor::{Tensor, TensorView};
pub use config::diagnostic::{ConfigError, Diagnostic, Severity};
pub use config::editor::schema;
pub use config::own::{OwnStep, Signature};
pub use data::loader::state::LoaderState;
pub use data::loader::{Loader, LoaderBuilder};
pub use data::source::own::{OwnSource, Row, SourceError};
pub use data::stats::monitors::{GradientCheck, check_gradients, mean_metrics};
pub use data::stats::{ChannelStatistics, Statistics};
pub use engine::batch::{Batch, Field, Sample};
pub use engine::error::{DataError, Error};
pub use engine::pipeline::{Builder, Pipeline};
pub use engine::placement::Placement;
pub use graph::call::{KeyKind, StepCall, StepError};
pub use preview::builder::PreviewBuilder;
pub use {half, ndarray, serde_json};

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

/// This release's version.
pub const VERSION: &str = run::manifest::RELEASE;
