//! A dataset's index: what makes its files cheap to read. It changes no result.

pub mod build;
pub mod file;
mod lookup;
pub mod pictures;
