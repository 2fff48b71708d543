//! Calls a step of the user's: computes the fields that it reads, and takes what it gives back into the plans.

mod caller;
mod clips;
mod reordering;
mod results;

pub use caller::{CallDraws, Caller};
