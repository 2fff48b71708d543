//! Steps that move pixels.

pub mod affine;
pub mod depth_flip;
pub mod elastic;
pub mod grid_distortion;
pub mod grid_shuffle;
pub mod horizontal_flip;
pub mod optical_distortion;
pub mod pad;
pub mod perspective;
pub mod resize;
pub mod rotate;
pub mod rotate_90;
mod sides;
pub mod transpose;
pub mod vertical_flip;
pub mod zoom_out;
