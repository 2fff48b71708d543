//! `augspec profile`

use super::console::{Failure, Outcome};
use crate::pipeline::Builder;
use clap::Args;

#[derive(Args)]
pub struct Profile {}

pub fn profile(_arguments: Profile, _base: &Builder) -> Outcome {
    Err(Failure::new("not written yet".to_string()))
}
