//! Steps that join several samples.

pub mod cutmix;
pub mod label_smoothing;
mod mixing;
pub mod mixup;
pub mod mosaic;
