//! A sample's fields, and how each kind follows geometry and mixing.

pub mod annotations;
pub mod cover;
mod follow;
pub mod foreground;
pub mod geometry;
pub mod kind;
pub mod mix;
pub mod oriented;
pub mod parts;
pub mod reflections;
pub mod trail;
pub mod value;
mod vectors;
pub mod way_back;
