//! The fused executor: each pass goes from memory to memory once, a row at a time.
//!
//! `choose` makes a `Pass`, which is a plain value. `run` computes it, and `describe` prints it.

mod chain;
mod choose;
mod combine;
mod convolve;
mod describe;
mod gather;
mod in_place;
mod names;
mod pass;
mod reader;
mod run;
mod state;
mod voxels;
mod warp;

pub use state::Fused;
