//! A pipeline's description, as typed structs. Their fields are the keys of a config file.

mod data;
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod load;
mod model;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod short;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod variables;

pub use crate::graph::types::{Holds, Nodata};
pub use crate::plan::field::annotations::{BoxFormat, Fit, Mirrored, Outside};
pub use crate::plan::field::kind::Kind as InputKind;
use augspec_kernels::array;
use augspec_ops::{graph, ops, plan};
pub use data::*;
pub use graph::Patches;
pub use model::Config;
pub use model::extras::Extras;
pub use model::fields::{Frames, Input, OtherChannels, Pages};
pub use model::outputs::{Layout, Output};
#[doc(hidden)]
pub use {
    load::language, load::phases, model::compile, model::own, schema::editor, schema::spelling, syntax::text,
    syntax::yaml,
};
