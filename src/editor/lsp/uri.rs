//! Between the editor's URIs and paths.

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::path::{Path, PathBuf};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A buffer that is no file gets a name in the working folder, where its `inherit` then starts.
pub fn to_path(uri: &Uri) -> PathBuf {
    if !uri.scheme().is_some_and(|scheme| scheme.eq_lowercase("file")) {
        return utf8_percent_encode(uri.as_str(), NON_ALPHANUMERIC).to_string().into();
    }
    let path = percent_decode_str(uri.path().as_str()).decode_utf8_lossy();
    match uri.authority().map_or("", |authority| authority.as_str()) {
        "" | "localhost" if cfg!(windows) => path.trim_start_matches('/').into(),
        "" | "localhost" => path.as_ref().into(),
        host => format!("//{host}{path}").into(),
    }
}

pub fn from_path(path: &Path) -> Option<Uri> {
    let mut path = std::path::absolute(path).ok()?.to_str()?.to_string();
    if cfg!(windows) {
        // Canonical paths begin with `\\?\C:\`, or with `\\?\UNC\host\`.
        path = path.replacen(r"\\?\UNC\", "", 1).replacen(r"\\?\", "/", 1).replace('\\', "/");
    }
    format!("file://{}", utf8_percent_encode(&path, ESCAPED_IN_PATHS)).parse().ok()
}
