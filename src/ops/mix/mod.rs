//! Steps that join several samples.

pub mod cutmix;
mod mixing;
pub mod mixup;
pub mod mosaic;
