//! Steps that read a pixel's neighbours.

pub mod box_blur;
pub mod convolve;
pub mod downscale;
pub mod gaussian_blur;
pub mod glass_blur;
pub mod jpeg_compression;
pub mod median_blur;
pub mod morphology;
pub mod motion_blur;
pub mod sharpen;
pub mod sobel;
mod square;
pub mod unsharp_mask;
pub mod zoom_blur;
