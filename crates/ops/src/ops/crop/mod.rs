//! Steps that cut out a window, in space or in time.

pub mod box_crop;
pub mod center_crop;
pub mod containing;
pub mod cropping;
pub mod fixed_crop;
pub mod iou_crop;
pub mod mask_pixel;
pub mod random_crop;
pub mod random_resized_crop;
pub mod safe_crop;
pub mod sample_frames;
pub mod target;
