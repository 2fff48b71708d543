//! Runs a typed graph on batches: plans each sample, then computes the outputs on all threads.

pub mod batch;
pub mod collate;
pub mod context;
pub mod error;
pub mod exec;
pub mod fingerprint;
mod fitting;
mod input_array;
pub mod intake;
pub mod interrupt;
pub mod notices;
mod own;
pub mod pipeline;
pub mod placement;
mod plan;
pub mod planner;
pub mod salvage;
mod stages;
pub mod threads;
mod write;
