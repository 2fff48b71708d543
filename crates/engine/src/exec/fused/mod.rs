//! The fused executor: each pass goes from memory to memory once, a row at a time.

mod chain;
mod combine;
mod convolve;
mod copy;
mod gather;
mod in_place;
mod jobs;
mod overlay;
mod pixels;
mod reader;
mod reduce;
mod resample;
mod state;
#[cfg(test)]
mod tests;
mod warp;

pub use state::Fused;
