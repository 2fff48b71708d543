//! Why data cannot be used, before anyone knows which sample or file it belongs to.

use std::fmt::Display;

/// What kind of thing went wrong, for callers that treat some differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DataErrorKind {
    /// A file or a folder is missing, or cannot be read.
    Unreadable,
    /// A file is truncated, or breaks its format's rules.
    Damaged,
    /// A file that holds many samples was changed while it was open.
    Changed,
    /// A file may be valid, but is of a kind that augspec does not read.
    Unsupported,
    /// The data does not fit the config.
    Mismatch,
    /// It is past one of the stated limits.
    Limit,
    /// The system refused memory.
    Memory,
    /// The system failed for reasons of its own, as with too many open files or a lost disk.
    System,
    /// A path cannot be written, or must not be.
    Output,
    /// A saved state or a run does not belong to this config, dataset or release.
    State,
    /// A step of your own failed, or gave what it had not declared.
    Step,
    /// An argument or an environment variable makes no sense.
    Usage,
    /// The caller stopped the work, as with Ctrl-C.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: DataErrorKind,
    /// What is wrong, and the fix.
    pub message: String,
}

/// `ELOOP`, for which `std` has no stable name.
const LINK_LOOP: i32 = if cfg!(target_os = "linux") { 40 } else { 62 };

macro_rules! constructors {
    ($($name:ident $kind:ident),*) => {$(
        pub fn $name(message: impl Display) -> Fault {
            Fault { kind: DataErrorKind::$kind, message: message.to_string() }
        }
    )*};
}

impl Fault {
    constructors!(unreadable Unreadable, damaged Damaged, unsupported Unsupported, mismatch Mismatch, limit Limit);
    constructors!(output Output, state State, usage Usage, step Step, changed Changed, system System);

    /// `fix` is for an error that is about this one file.
    pub fn of_io(error: &std::io::Error, fix: &str) -> Fault {
        use std::io::ErrorKind::{
            InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound, PermissionDenied,
        };
        if let Some(fault) = error.get_ref().and_then(|cause| cause.downcast_ref::<Fault>()) {
            let needs_fix = fault.kind == DataErrorKind::Unreadable && !fault.message.contains(';');
            return if needs_fix { fault.clone().and(format_args!("; {fix}")) } else { fault.clone() };
        }
        let is_of_the_file = error.raw_os_error().is_none()
            || matches!(error.kind(), NotFound | PermissionDenied | NotADirectory | IsADirectory)
            || matches!(error.kind(), InvalidFilename | InvalidInput)
            || error.raw_os_error() == Some(LINK_LOOP);
        if is_of_the_file {
            return Fault::unreadable(format!("{error}; {fix}"));
        }
        let message = format!("{error}; that is the system's fault and not the file's, so mend it and resume");
        Fault { kind: DataErrorKind::System, message }
    }

    /// Says where it lies: in a field, a line or a file.
    pub fn within(self, place: impl Display) -> Fault {
        Fault { message: format!("{place}: {}", self.message), ..self }
    }

    pub fn in_field(self, name: &str) -> Fault {
        self.within(format_args!("`{name}`"))
    }

    /// Continues the message.
    pub fn and(self, more: impl Display) -> Fault {
        Fault { message: format!("{}{more}", self.message), ..self }
    }
}

pub fn show_bytes(bytes: usize) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4) as usize;
    format!("{:.1} {}", bytes as f64 / (1u64 << (10 * power)) as f64, ["B", "KiB", "MiB", "GiB", "TiB"][power])
}

/// Whether a character would act on a terminal or a parser, and not show.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Users' text as one line that only shows. The escapes are those of JSON and YAML.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unprintable(character) {
            true => shown += &format!("\\u{:04x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown
}
