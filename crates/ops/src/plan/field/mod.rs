//! A sample's fields, and how each kind follows geometry and mixing.

pub mod annotations;
pub mod components;
pub mod cover;
pub mod follow;
pub mod foreground;
pub mod geometry;
pub mod history;
pub mod kind;
pub mod mix;
pub mod normals;
pub mod oriented;
pub mod outline;
pub mod palette;
pub mod ragged;
pub mod reflections;
pub mod value;
mod vectors;
