//! What can go wrong once a config has loaded.

use crate::array::fault::{DataErrorKind, Fault, printable};
use crate::config::diagnostic::ConfigError;

/// A sample, a file or a folder that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct DataError {
    /// What kind of thing went wrong.
    pub kind: DataErrorKind,
    /// The index of the sample at fault, if one is.
    pub sample: Option<u64>,
    /// What is wrong, where, and the fix.
    pub message: String,
    /// The sample's place in its batch, if the batch would work without it.
    pub(crate) culprit: Option<usize>,
}

impl DataError {
    pub(crate) fn at(path: &std::path::Path, fault: Fault) -> DataError {
        fault.within(path.display()).into()
    }
}

impl From<Fault> for DataError {
    fn from(Fault { kind, message }: Fault) -> DataError {
        DataError { kind, sample: None, message: printable(&message), culprit: None }
    }
}

/// Either error, for callers that want one type.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config does not load.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The data cannot be used.
    #[error(transparent)]
    Data(#[from] DataError),
}
