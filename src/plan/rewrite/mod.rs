//! The rewrites that make a plan fast.

pub mod fuse;
