//! The primitives that operators lower to, and the rewrites that fuse them. Nothing here computes a pixel.

pub mod annotations;
pub mod colour;
pub mod filter;
pub mod fuse;
pub mod geometry;
pub mod image;
pub mod local;
pub mod map;
pub mod mix;
pub mod reach;
pub mod selection;
pub mod tensor;
pub mod value;
pub mod warp;
