//! From a file's bytes to pixels.

pub mod bands;
mod census;
mod channels;
pub mod clip;
pub(crate) mod conversion;
pub mod decoder;
mod directory;
mod dispatch;
pub mod encoded;
pub mod field;
mod floats;
pub mod foreign;
pub mod format;
pub mod index;
mod jp2;
pub mod jpeg;
mod lazy;
#[cfg(feature = "libwebp")]
mod lossy_webp;
pub mod nifti;
pub mod npy;
mod npy_volume;
mod opened;
mod orientation;
mod partial;
pub mod picture;
pub mod png;
mod pnm;
pub(crate) mod reader;
mod riff;
mod series;
pub mod size;
mod tiff;
mod upright;
mod web;
mod webp;
