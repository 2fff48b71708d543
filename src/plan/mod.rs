//! The primitives that operators lower to, and the rewrites that fuse them. Nothing here computes a pixel.

pub mod field;
pub mod image;
pub mod rewrite;
