//! Separable filters that change an image's size.

pub mod linear;
pub mod ring;
pub mod taps;
pub mod transposer;
pub mod windows;
