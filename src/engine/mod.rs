//! Runs a typed graph on batches: plans each sample, then computes the outputs on all threads.

pub mod batch;
mod chain;
mod collate;
pub mod error;
mod explain;
mod fingerprint;
mod fused;
mod gather;
mod in_place;
mod intake;
pub mod pipeline;
mod plain;
pub mod planner;
mod reader;
pub mod render;
pub mod scenes;
mod streams;
pub mod threads;
mod write;
