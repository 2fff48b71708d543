//! From bytes to a tree of values that know their places, and back to text.

pub mod concrete;
mod positions;
pub mod text;
pub mod tree;
pub mod yaml;
