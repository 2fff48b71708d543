//! Reading an image at any places: warps and points.

mod bilinear;
pub mod point_filters;
pub mod points;
pub mod warp;
