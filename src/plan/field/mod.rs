//! A sample's fields, and how each kind follows geometry and mixing.

pub mod annotations;
pub mod foreground;
pub mod geometry;
pub mod kind;
pub mod mix;
pub mod reflections;
pub mod value;
