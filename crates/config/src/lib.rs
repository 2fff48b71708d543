//! A pipeline's description, as typed structs. Their fields are the keys of a config file.

mod built;
mod class_count;
mod classes;
#[doc(hidden)]
pub mod compile;
mod crowds;
mod data;
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod editor;
mod expected;
mod expression;
mod field_checks;
mod fields;
mod hints;
#[doc(hidden)]
pub mod language;
mod layer;
#[doc(hidden)]
pub mod load;
mod model;
mod outputs;
#[doc(hidden)]
pub mod own;
#[doc(hidden)]
pub mod phases;
mod positions;
mod sampling;
mod sampling_checks;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod spelling;
#[doc(hidden)]
pub mod text;
pub(crate) mod tree;
mod validate;
mod variables;
#[doc(hidden)]
pub mod yaml;

pub use crate::graph::types::{Holds, Nodata};
pub use crate::plan::field::annotations::{BoxFormat, Fit, Mirrored, Outside};
pub use crate::plan::field::kind::Kind as InputKind;
use augspec_kernels::array;
use augspec_ops::{graph, ops, plan};
pub use classes::{ClassList, ClassName};
pub use data::{Crowds, Data, Exif, LabelFormat, Labels, Lines, Missing, OnError, Source, SourceOptions, UnevenRanks};
pub use fields::{Frames, Input, OtherChannels, Pages};
pub use model::Config;
pub use outputs::{Layout, Output};
pub use sampling::{Metadata, RepeatOptions, Repeats, Windows};
