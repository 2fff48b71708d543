//! The `augspec` command.

mod arguments;
mod check;
mod console;
mod import;
mod index;
mod init;
mod preview;
mod reference;
mod run;
mod stats;

use crate::config::schema::schema;
use arguments::Layers;
use clap::{CommandFactory, Parser, Subcommand};
use console::{Outcome, print};
use std::ffi::OsString;

/// A declarative language for image augmentation
#[derive(Parser)]
#[command(name = "augspec", bin_name = "augspec", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a commented config, and the schema that an editor checks it by
    Init(init::Init),
    /// Show what a pipeline does, as a contact sheet or a page
    Preview(preview::Preview),
    /// Run a pipeline, and write its batches to a folder
    Run(run::Run),
    /// Report each config's errors and warnings
    Check(check::Check),
    /// Print the typed graph, and what was fused
    Explain(Layers),
    /// Print one self-contained config, with every default filled in
    Resolve(Layers),
    /// Print the JSON Schema of a config
    Schema,
    /// Print each channel's statistics, and steps that normalise it
    Stats(stats::Stats),
    /// Read a dataset once, list its bad files, and write what makes it faster to load
    Index(index::Index),
    /// Compute a run again, and name the first input or batch that differs
    Verify(run::Verify),
    /// List the operators, or describe one
    Ops(reference::Ops),
    /// Print the config for a saved Albumentations pipeline
    Import(import::Import),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Verify(arguments) => run::verify(arguments),
        Command::Check(arguments) => check::check(arguments),
        Command::Explain(config) => print(config.load()?.explain()),
        Command::Resolve(config) => print(config.load()?.to_yaml()),
        Command::Preview(arguments) => preview::preview(arguments),
        Command::Import(arguments) => import::import(arguments),
        Command::Index(arguments) => index::index(arguments),
        Command::Init(arguments) => init::init(arguments),
        Command::Ops(arguments) => reference::ops(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "augspec", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Schema => print(schema()),
        Command::Stats(arguments) => stats::stats(arguments),
    }
}

/// Returns the exit status: 0, 1 for a bad config or bad data, 2 for a bad command line.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match Arguments::try_parse_from(arguments) {
        Ok(arguments) => dispatch(arguments.command).map_or_else(console::Failure::report, |()| 0),
        Err(error) => {
            _ = error.print();
            error.exit_code() as u8
        }
    }
}
