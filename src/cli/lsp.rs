//! `augspec lsp`

use super::console::{Failure, Outcome};
use crate::editor::lsp::serve;
use crate::pipeline::Builder;
use clap::Args;

#[derive(Args)]
pub struct Lsp {
    /// Leave to yaml-language-server what it says already, in files that link the schema
    #[arg(long)]
    beside_schema: bool,
    /// Some editors add it to every server's command
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn lsp(arguments: Lsp, base: &Builder) -> Outcome {
    serve(base.language()?, arguments.beside_schema).map_err(Failure::new)
}
