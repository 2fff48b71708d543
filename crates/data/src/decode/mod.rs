//! From a file's bytes to pixels.

mod channels;
pub mod clip;
mod conversion;
mod directory;
pub mod encode;
pub mod encoded;
pub mod field;
mod floats;
pub mod format;
pub mod index;
pub mod jpeg;
pub mod npy;
mod orientation;
pub mod picture;
mod png;
mod pnm;
mod store;
mod tiff;
mod web;
