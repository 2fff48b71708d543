//! JPEG's transforms.

pub mod colour;
pub mod dct;
pub mod idct;
mod integers;
pub mod shifts;
pub mod upsample;
