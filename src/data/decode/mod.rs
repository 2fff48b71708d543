//! From a file's bytes to pixels.

mod channels;
pub mod encoded;
pub mod field;
pub mod format;
pub mod jpeg;
pub mod npy;
mod picture;
mod png;
mod tiff;
mod web;
