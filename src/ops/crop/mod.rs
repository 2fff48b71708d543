//! Steps that cut out a window.

pub mod center_crop;
pub mod fixed_crop;
pub mod iou_crop;
pub mod random_crop;
pub mod random_resized_crop;
mod target;
