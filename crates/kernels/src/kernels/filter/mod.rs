//! Filters over a pixel's neighbours.

pub mod columns;
pub mod extremes;
pub mod median;
mod ranks;
pub mod sums;
