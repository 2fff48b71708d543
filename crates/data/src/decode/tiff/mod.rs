//! TIFF, BigTIFF and GeoTIFF. Only the tiles or strips under a window are read.

mod chunks;
mod codec;
mod embedded;
mod fax;
mod layout;
mod meaning;
mod pages;
mod samples;
mod scene;
mod streams;
mod tags;

pub use scene::Scene;
