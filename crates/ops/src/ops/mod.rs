//! The steps of a pipeline, as typed structs. Their fields are the keys of a config file.
//!
//! Start from `Default` and set what you need. A pipeline built from them is checked as a file is.

mod channels;
mod colour;
#[doc(hidden)]
pub mod compile;
mod containers;
mod crop;
mod dropout;
mod filter;
mod geometry;
mod mix;
mod noise;
mod outside;
#[doc(hidden)]
pub mod own;
mod policy;
mod prelude;
#[doc(hidden)]
pub mod registry;
#[doc(hidden)]
pub mod step;
#[doc(hidden)]
pub mod volume;
mod weather;
mod window;

pub use crate::graph::distribution::{Distribution, Random};
pub use crate::graph::params::{OneOrMany, PerChannel, Size};
pub use crate::graph::value_keys::{ValueKeys, ValueRange};
pub use crate::plan::image::filter::Interpolation;
pub use crate::plan::image::warp::Border;
pub use containers::{OneOf, Sequence, SomeOf, Views};
pub use crop::containing::{Containing, ContainingOptions, Ids};
pub use dropout::holes::{Covered, RandomFill};
pub use outside::IfSmaller;
pub use own::Own;
pub use registry::*;
pub use step::{Step, StepOptions};
pub use weather::Blend;
