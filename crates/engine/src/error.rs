//! What can go wrong once a config has loaded.

use crate::array::secrets::without_secrets;
use crate::array::{DataErrorKind, Fault, printable};
use std::sync::Arc;

/// A sample, a file or a folder that cannot be used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DataError {
    /// What kind of thing went wrong.
    pub kind: DataErrorKind,
    /// The index of the sample at fault, if one is.
    pub sample: Option<u64>,
    /// What is wrong, where, and the fix.
    pub message: String,
    /// The sample's place in its batch, if the batch would work without it.
    #[doc(hidden)]
    pub culprit: Option<usize>,
    /// What a step of the user's own failed with.
    pub(crate) cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl std::fmt::Display for DataError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for DataError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

// The cause is only ever read, so a panic cannot leave it half changed.
impl std::panic::UnwindSafe for DataError {}
impl std::panic::RefUnwindSafe for DataError {}

impl DataError {
    /// The system's faults, Ctrl-C, or a change to the file that holds them all, say nothing about one sample.
    #[doc(hidden)]
    pub fn is_of_a_sample(&self) -> bool {
        use DataErrorKind::{Changed, Interrupted, Memory, System};
        !matches!(self.kind, Memory | System | Interrupted | Changed)
    }

    #[doc(hidden)]
    pub fn blaming(self, culprit: usize) -> DataError {
        DataError { culprit: Some(culprit), ..self }
    }

    #[doc(hidden)]
    pub fn caused_by(self, cause: Option<Arc<dyn std::error::Error + Send + Sync>>) -> DataError {
        DataError { cause, ..self }
    }

    #[doc(hidden)]
    pub fn at(path: &std::path::Path, fault: Fault) -> DataError {
        fault.within(path.display()).into()
    }
}

impl From<Fault> for DataError {
    fn from(Fault { kind, message }: Fault) -> DataError {
        DataError { kind, sample: None, message: printable(&without_secrets(&message)), culprit: None, cause: None }
    }
}
