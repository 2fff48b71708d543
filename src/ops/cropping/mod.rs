//! CroppingAugm, as one step.

mod blur;
pub mod operator;
mod points;
mod window;
