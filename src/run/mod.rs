//! A run on disk: its batches, and the manifest that lets it be resumed and verified.

pub mod folder;
pub mod manifest;
pub mod pictures;
mod serialise;
pub mod verify;
pub mod writer;
