//! Filters over a pixel's neighbours.

pub mod median;
mod ranks;
pub mod sums;
