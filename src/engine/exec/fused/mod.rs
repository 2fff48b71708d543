//! The fused executor: each pass goes from memory to memory once, a row at a time.

mod chain;
pub mod draw;
mod gather;
mod in_place;
mod reader;
pub mod streams;
