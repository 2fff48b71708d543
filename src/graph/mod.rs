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
pub mod problem;
pub mod random;
pub mod types;
