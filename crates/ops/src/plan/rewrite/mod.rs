//! The rewrites that make a plan fast. They pair primitives, never operators, and keep the meaning.

pub mod demand;
pub mod fuse;
pub mod keep;
pub mod switches;
