//! Steps that join several samples.

pub mod copy_paste;
pub mod cutmix;
pub mod label_smoothing;
pub mod match_histogram;
mod mixing;
pub mod mixup;
pub mod mosaic;
