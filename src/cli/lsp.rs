//! `augspec lsp`

use super::console::{Failure, Outcome};
use crate::pipeline::Builder;
use clap::Args;

#[derive(Args)]
pub struct Lsp {}

pub fn lsp(_arguments: Lsp, _base: &Builder) -> Outcome {
    Err(Failure::new("not written yet".to_string()))
}
