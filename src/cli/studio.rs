//! `augspec studio`

use super::arguments::Threads;
use super::console::{Failure, Outcome, print, tell};
use crate::pipeline::Builder;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Studio {
    /// A YAML or JSON file
    config: PathBuf,
    /// A folder, an image, a .npy, an .npz, a table or shards [default: the config's `data.input`, or built-in scenes]
    input: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the URL
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    threads: Threads,
}

pub fn studio(arguments: Studio, base: &Builder) -> Outcome {
    let builder = arguments.threads.builder(base);
    let port = arguments.port.unwrap_or(0);
    let studio = crate::editor::studio::Studio::start(builder, arguments.config, arguments.input, port);
    let studio = studio.map_err(Failure::new)?;
    print(&studio.url)?;
    if !arguments.no_browser && open::that_detached(&studio.first_visit).is_err() {
        tell("no browser could be started; open that URL in one");
    }
    Err(Failure::new(studio.run()))
}
