//! A pipeline's description, as typed structs. Their fields are the keys of a config file.

mod built;
mod class_count;
mod classes;
pub(crate) mod compile;
mod crowds;
mod data;
pub(crate) mod diagnostic;
pub(crate) mod editor;
mod expected;
mod expression;
mod field_checks;
mod fields;
mod hints;
pub(crate) mod language;
mod layer;
pub(crate) mod load;
mod model;
mod outputs;
pub(crate) mod own;
pub(crate) mod phases;
mod positions;
mod sampling;
mod sampling_checks;
pub(crate) mod schema;
pub(crate) mod spelling;
pub(crate) mod text;
pub(crate) mod tree;
mod validate;
mod variables;
pub(crate) mod yaml;

pub use crate::graph::types::{Holds, Nodata};
pub use crate::plan::field::annotations::{BoxFormat, Fit, Mirrored, Outside};
pub use crate::plan::field::kind::Kind as InputKind;
pub use classes::{ClassList, ClassName};
pub use data::{Crowds, Data, Exif, LabelFormat, Labels, Lines, Missing, OnError, Source, SourceOptions, UnevenRanks};
pub use fields::{Frames, Input, OtherChannels, Pages};
pub use model::Config;

pub use outputs::{Layout, Output};
pub use sampling::{Metadata, RepeatOptions, Repeats, Windows};
