//! Reading a config's files, from the disk or from an editor.

use crate::graph::limits;
use crate::syntax::text;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The texts that an editor holds, by their files' [`identity`].
pub type Unsaved = HashMap<PathBuf, Arc<str>>;

/// The error is a reason and a fix.
type Content = Result<String, (String, &'static str)>;

const CHECK_PATH: &str = "check the path; one in `inherit` is relative to its file";

/// One path for all the ways to a file, even before it is first saved.
pub fn identity(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_path_buf());
    let in_its_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_its_folder).unwrap_or(path)
}

fn decode(bytes: &[u8]) -> Content {
    if bytes.len() as u64 > limits::CONFIG_BYTES {
        let reason = format!("it is larger than the limit of {} bytes", limits::CONFIG_BYTES);
        return Err((reason, "check that this is the config file"));
    }
    text::decode(bytes).map_err(|reason| (reason.to_string(), "save it as UTF-8"))
}

pub fn read(path: &Path) -> Content {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).and_then(|file| file.take(limits::CONFIG_BYTES + 1).read_to_end(&mut bytes));
    file.map_err(|error| (error.to_string(), CHECK_PATH))?;
    decode(&bytes)
}

pub fn read_in_editor(identity: &Path, unsaved: &Unsaved) -> Content {
    match unsaved.get(identity) {
        Some(text) => decode(text.as_bytes()),
        // A pipe would stall the server, and its own standard input is one.
        None if is_special(identity) => Err(("it is no regular file".to_string(), CHECK_PATH)),
        None => read(identity),
    }
}

fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// How a regular file begins, or nothing.
pub fn beginning(path: &Path) -> String {
    const BYTES: u64 = 256;
    let mut bytes = Vec::new();
    if path.is_file() {
        _ = std::fs::File::open(path).and_then(|file| file.take(BYTES).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
