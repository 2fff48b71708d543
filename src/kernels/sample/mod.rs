//! Reading an image at any places: warps and points.

mod bilinear;
pub mod nearest;
pub mod places;
pub mod point_filters;
pub mod points;
pub mod separable;
pub mod warp;
