//! Rows of pixels: converting, copying, mapping and measuring them.

pub mod bytes;
pub mod colour;
pub mod convert;
pub mod formula;
pub mod histogram;
pub mod levels;
pub mod maths;
pub mod number;
pub mod percentiles;
pub mod pick;
pub mod reduce;
pub mod row;
