//! Runs a typed graph on batches: plans each sample, then computes the outputs on all threads.

pub mod batch;
pub mod collate;
pub mod error;
pub mod exec;
mod fingerprint;
mod intake;
pub mod notices;
pub mod pipeline;
pub mod planner;
pub mod threads;
mod write;
