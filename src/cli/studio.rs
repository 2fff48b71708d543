//! `augspec studio`

use super::console::{Failure, Outcome};
use crate::pipeline::Builder;
use clap::Args;

#[derive(Args)]
pub struct Studio {}

pub fn studio(_arguments: Studio, _base: &Builder) -> Outcome {
    Err(Failure::new("not written yet".to_string()))
}
