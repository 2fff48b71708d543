//! From files to samples, and from batches to files.

pub mod call;
pub mod dataset;
pub mod decode;
mod feed;
pub mod loader;
pub mod monitors;
pub mod npy;
pub mod order;
mod prefetch;
pub mod record;
pub mod state;
pub mod stats;
