//! Steps that hide parts of the picture.

pub mod coarse_dropout;
pub mod erasing;
pub mod grid_mask;
pub mod patch_mask;
