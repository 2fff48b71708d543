//! A pipeline's description, as typed structs. Their fields are the keys of a config file.

pub(crate) mod compile;
mod data;
pub(crate) mod diagnostic;
mod fields;
mod hints;
mod layer;
pub(crate) mod load;
mod model;
mod outputs;
mod positions;
pub(crate) mod schema;
pub(crate) mod spelling;
pub(crate) mod text;
pub(crate) mod tree;
mod validate;
pub(crate) mod yaml;

pub use crate::plan::field::annotations::{BoxFormat, Mirrored, Outside};
pub use crate::plan::field::kind::Kind as InputKind;
pub use data::{Data, Exif, LabelFormat, Labels, Lines, Missing, OnError, Source, SourceOptions, UnevenRanks};
pub use fields::{Input, OtherChannels, Pages};
pub use model::Config;

pub use outputs::{Layout, Output};
