//! From files to samples and batches.

pub mod annotations;
pub mod call;
pub mod classes;
pub mod dataset;
pub mod decode;
pub mod destination;
pub mod encode;
mod frame;
pub mod index;
pub mod input;
pub mod loader;
mod only;
mod open_file;
pub mod source;
pub mod stats;
pub mod weights;
mod windows;
