//! From a file's bytes to pixels.

pub mod bands;
mod census;
mod channels;
pub mod clip;
pub(crate) mod conversion;
pub mod decoder;
mod directory;
pub mod encoded;
pub mod field;
mod floats;
pub mod format;
pub mod index;
pub mod jpeg;
pub mod npy;
mod orientation;
pub mod picture;
pub mod png;
mod pnm;
pub(crate) mod reader;
pub mod size;
mod tiff;
mod web;
