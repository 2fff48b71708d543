//! The lowest layers of augspec: arrays, and the vector code that works on them.

pub mod array;
pub mod kernels;
