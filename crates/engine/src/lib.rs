//! Runs a typed graph on batches: plans each sample, then computes the outputs on all threads.

mod alignment;
pub mod batch;
pub mod collate;
mod context;
pub mod coverage;
pub mod error;
pub mod exec;
mod execute;
mod extras;
mod input_array;
pub mod intake;
pub mod interrupt;
mod layout;
pub mod notices;
pub mod open_batch;
mod own;
mod patches;
pub mod placement;
pub mod planner;
pub mod retry_cache;
mod stages;
mod subset;
pub mod threads;
pub mod timing;
mod volume_placement;
mod volumes;
mod write;

use augspec_config as config;
use augspec_kernels::{array, kernels};
use augspec_ops::{graph, plan};

pub use batch::{Batch, Field, Sample};
pub use context::Engine;
pub use error::DataError;
pub use input_array::way_to_fit;
pub use notices::Notices;
pub use placement::Placement;
pub use planner::{Planner, Request};
pub use subset::MOST_FRAMES;
pub use threads::Threads;
