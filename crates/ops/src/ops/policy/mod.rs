//! Steps that draw from a set of changes.

pub mod augmix;
pub mod auto_augment;
mod changes;
mod levels;
mod preset;
pub mod rand_augment;
mod searched;
pub mod trivial_augment;
