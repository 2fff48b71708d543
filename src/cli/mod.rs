//! The `augspec` command.

mod arguments;
mod check;
mod console;
mod import;
mod init;
mod preview;
mod reference;
mod run;
mod stats;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use console::{Outcome, print};
use std::ffi::OsString;

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Verify(arguments) => run::verify(arguments),
        Command::Check(arguments) => check::check(arguments),
        Command::Explain(config) => print(config.load()?.explain()),
        Command::Resolve(config) => print(config.load()?.to_yaml()),
        Command::Preview(arguments) => preview::preview(arguments),
        Command::Import(arguments) => import::import(arguments),
        Command::Init(arguments) => init::init(arguments),
        Command::Ops(arguments) => reference::ops(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "augspec", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Schema => print(crate::schema()),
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
