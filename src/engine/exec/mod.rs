//! The two executors, which compute a plan's pixels.

pub mod fused;
mod plain;
pub mod render;
