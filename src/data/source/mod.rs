//! Where samples come from: one file for each kind of source.

mod arrays;
pub mod dataset;
mod files;
pub mod listing;
mod pairing;
pub mod scenes;
