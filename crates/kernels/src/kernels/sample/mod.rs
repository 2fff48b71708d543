//! Reading an image at any places: warps and points.

pub mod bicubic;
mod bilinear;
pub mod nearest;
pub mod places;
pub mod point_blur;
pub mod point_sobel;
pub mod points;
pub mod separable;
pub mod tile_grid;
pub mod voxel_ids;
pub mod voxel_places;
pub mod voxels;
pub mod warp;
