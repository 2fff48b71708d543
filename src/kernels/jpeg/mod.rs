//! JPEG's transforms.

pub mod dct;
