//! CroppingAugm, as one step.

mod blur;
mod operator;
mod points;
mod window;

pub use operator::*;
