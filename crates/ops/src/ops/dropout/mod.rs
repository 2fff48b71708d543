//! Steps that hide parts of the picture.

pub mod coarse_dropout;
pub mod erasing;
pub mod grid_mask;
pub mod holes;
pub mod mask_dropout;
mod objects;
pub mod patch_mask;
