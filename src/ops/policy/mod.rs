//! Steps that draw from a set of changes.

mod changes;
pub mod rand_augment;
pub mod trivial_augment;
