//! Printing, and how a command fails.

use crate::array::printable;
use crate::config::diagnostic::ConfigError;
use crate::engine::DataError;
use crate::pipeline::{Error, Pipeline};
use std::fmt::Display;
use std::io::{ErrorKind, Write};

/// What is left to tell the user, if anything.
pub struct Failure(pub Option<String>);

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn new(problem: impl Display) -> Failure {
        Failure(Some(format!("error: {problem}")))
    }

    pub fn report(self) -> u8 {
        self.0.into_iter().for_each(tell);
        1
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Failure {
        Failure(Some(error.to_string()))
    }
}

impl From<DataError> for Failure {
    fn from(error: DataError) -> Failure {
        Failure::new(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Config(error) => error.into(),
            Error::Data(error) => error.into(),
        }
    }
}

fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// Writes a result to standard output. A reader that has had enough is no error.
pub fn print(text: impl Display) -> Outcome {
    let mut out = std::io::stdout().lock();
    match writeln!(out, "{}", printable_lines(text.to_string().trim_end())).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn tell(text: impl Display) {
    _ = writeln!(std::io::stderr(), "{}", printable_lines(&text.to_string()));
}

pub fn tell_data_warnings(pipeline: &Pipeline) {
    pipeline.take_data_warnings().iter().for_each(|warning| tell(format!("warning: {warning}")));
}

/// A reader never sees half of the file.
pub fn write_whole(path: &std::path::Path, bytes: &[u8]) -> Outcome {
    let partial = path.with_file_name(format!(".augspec-partial-{}", std::process::id()));
    std::fs::write(&partial, bytes).and_then(|()| std::fs::rename(&partial, path)).map_err(|error| {
        _ = std::fs::remove_file(&partial);
        Failure::new(format!("cannot write {}: {error}; check its folder", path.display()))
    })
}
