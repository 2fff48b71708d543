//! Steps that read a pixel's neighbours.

pub mod box_blur;
pub mod downscale;
pub mod gaussian_blur;
pub mod jpeg_compression;
pub mod median_blur;
pub mod motion_blur;
pub mod sharpen;
pub mod sobel;
pub mod unsharp_mask;
