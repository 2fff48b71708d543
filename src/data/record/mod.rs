//! A run on disk: its batches, and the manifest that lets it be resumed and verified.

pub mod folder;
pub mod manifest;
pub mod pictures;
pub mod run;
mod serialise;
pub mod verify;
