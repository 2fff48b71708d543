//! What a service that holds objects has to do. Retries, caches and fetching ahead are done for it.

use std::io;
use std::ops::Range;

/// An object's length, and what tells one of its versions from another.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectInfo {
    /// In bytes.
    pub len: u64,
    /// Any text that changes with the object, such as an ETag or a time. If it is empty, only a change of the length
    /// is noticed, and the disk cache keeps nothing of the object.
    pub version: String,
}

/// What a name in a folder stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Listed {
    /// More names lie below it.
    Folder,
    /// An object, with what the listing tells of it.
    Object(Option<ObjectInfo>),
}

/// The objects behind the URLs of a scheme. Add one with `Builder::store`.
///
/// Up to `data.requests` threads call it at once. They compute nothing, so a call may block, but not for ever.
///
/// An error's kind decides what follows. `NotFound` is a missing object. `PermissionDenied`, `InvalidInput` and
/// `Unsupported` end the run. Any other may pass, and the call is repeated.
pub trait Store: Send + Sync + 'static {
    /// A folder is `NotFound`.
    fn info(&self, url: &str) -> io::Result<ObjectInfo>;

    /// As much of the range as the object has, and the version that it was read from. The range is never empty.
    fn read(&self, url: &str, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)>;

    /// The names directly in a folder, in any order. Without it, tables and numbered shards can still be read.
    fn list(&self, _url: &str) -> io::Result<Vec<(String, Listed)>> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "its store lists no folders; give a table, or numbered shards"))
    }
}
