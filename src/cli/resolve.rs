//! `augspec resolve`

use super::arguments::Layers;
use super::console::{Outcome, print};
use crate::pipeline::Builder;
use clap::Args;

#[derive(Args)]
pub struct Resolve {
    #[command(flatten)]
    source: Layers,
    /// Leave out every key that is at its default, and write each step on a line
    #[arg(long)]
    no_defaults: bool,
}

pub fn resolve(arguments: Resolve, base: &Builder) -> Outcome {
    let pipeline = arguments.source.load(base)?;
    print(if arguments.no_defaults { pipeline.to_yaml_without_defaults() } else { pipeline.to_yaml() })
}
