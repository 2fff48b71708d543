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
//! [`Pipeline::loader`] reads files, [`OwnSource`] gives samples of your own, and [`config::Config`] builds a pipeline from typed structs.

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
pub use {half, ndarray};

/// This release's version.
pub const VERSION: &str = run::manifest::RELEASE;
