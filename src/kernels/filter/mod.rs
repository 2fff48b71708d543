//! Filters over a pixel's neighbours.

pub mod median;
pub mod sums;
