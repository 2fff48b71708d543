mod kernels;
mod plan;
mod graph;
pub mod ops;
pub mod config;
mod engine;
