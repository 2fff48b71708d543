//! The `augspec` command.

mod arguments;
mod check;
mod console;
mod import;
mod index;
mod init;
mod lsp;
mod preview;
mod profile;
mod reference;
mod resolve;
mod run;
mod stats;
mod studio;

use crate::pipeline::Builder;
use arguments::Layers;
use clap::{CommandFactory, Parser, Subcommand};
use console::{Failure, Outcome, print};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Adds the steps and readers that a Python file defines.
pub type ReadSteps<'a> = &'a dyn Fn(&Path, Builder) -> Result<Builder, String>;

/// A declarative language for image augmentation
#[derive(Parser)]
#[command(name = "augspec", bin_name = "augspec", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// A Python file with steps and readers of your own
    #[arg(long, global = true, value_name = "FILE.py")]
    steps: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Write a commented config, and the schema that an editor checks it by
    Init(init::Init),
    /// Show what a pipeline does, as a contact sheet or a page
    Preview(preview::Preview),
    /// Serve a page on which a pipeline is tuned by eye
    Studio(studio::Studio),
    /// Say where a pipeline's time goes, and what bounds its speed
    Profile(profile::Profile),
    /// Run a pipeline, and write its batches to a folder
    Run(run::Run),
    /// Report each config's errors and warnings
    Check(check::Check),
    /// Print the typed graph, and what was fused
    Explain(Layers),
    /// Print one self-contained config, with every default filled in
    Resolve(resolve::Resolve),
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
    /// Print the config for a saved Albumentations pipeline or a Hugging Face processor
    Import(import::Import),
    /// Start the language server, on standard input and output
    Lsp(lsp::Lsp),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn dispatch(Arguments { command, steps }: Arguments, base: Builder, read_steps: ReadSteps) -> Outcome {
    let add = |builder, path: &PathBuf| {
        read_steps(path, builder).map_err(|problem| Failure::new(format!("{}: {problem}", path.display())))
    };
    let base = &steps.iter().try_fold(base, add)?;
    match command {
        Command::Run(arguments) => run::run(arguments, base),
        Command::Verify(arguments) => run::verify(arguments, base),
        Command::Check(arguments) => check::check(arguments, base),
        Command::Explain(config) => print(config.load(base)?.explain()),
        Command::Resolve(arguments) => resolve::resolve(arguments, base),
        Command::Preview(arguments) => preview::preview(arguments, base),
        Command::Studio(arguments) => studio::studio(arguments, base),
        Command::Profile(arguments) => profile::profile(arguments, base),
        Command::Lsp(arguments) => lsp::lsp(arguments, base),
        Command::Import(arguments) => import::import(arguments),
        Command::Index(arguments) => index::index(arguments, base),
        Command::Init(arguments) => init::init(arguments),
        Command::Ops(arguments) => reference::ops(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "augspec", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Schema => print(base.schema()?),
        Command::Stats(arguments) => stats::stats(arguments, base),
    }
}

/// Returns the exit status: 0, 1 for a bad config or bad data, 2 for a bad command line.
pub fn main(arguments: impl IntoIterator<Item = OsString>, base: Builder, read_steps: ReadSteps) -> u8 {
    match Arguments::try_parse_from(arguments) {
        Ok(arguments) => dispatch(arguments, base, read_steps).map_or_else(Failure::report, |()| 0),
        Err(error) => {
            // A shell makes several arguments of a URL with braces, and clap would repeat one with its password.
            match crate::array::secrets::without_secrets(&error.to_string()) {
                hidden if error.use_stderr() && *hidden != error.to_string() => console::tell(hidden),
                _ => _ = error.print(),
            }
            error.exit_code() as u8
        }
    }
}
