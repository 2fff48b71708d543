//! Field types, the operator trait, the typed graph, and random draws.

pub mod call;
pub mod check;
pub mod compiled;
pub mod distribution;
pub mod limits;
pub mod lower;
pub mod node;
pub mod operator;
pub mod params;
pub mod patches;
pub mod problem;
pub mod random;
pub mod types;
pub mod value_keys;

pub use call::{Definition, KeyKind, StepCall, StepError, WHOLE_NUMBERS};
pub use check::Check;
pub use compiled::{Extra, Graph, LABEL, OutputSpec};
pub use distribution::ANY;
pub use lower::{Lower, Peers};
pub use node::{Action, Argument, Calls, Node};
pub use operator::{AnyOperator, OnVolumes, WayBack};
pub use params::{PerChannel, Side, Sides, Size, show_sides, show_size};
pub use patches::Patches;
pub use problem::{KeyPath, Outcome, Problem, counted, listed, suggest};
pub use random::{RandomKey, Rng, hash_bytes};
pub use types::{ANY_LENGTH, Extent, FieldType, Form, Holds, Kind, Nodata, Spacing, Types, VolumeType};
