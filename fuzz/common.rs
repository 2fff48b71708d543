//! What the targets share.

use std::path::Path;

/// `fuzz/run` empties it first.
pub fn scratch() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/target/scratch"))
}

/// A decoding library's panic becomes an error for that file. One in our code is a finding, even where it is caught.
pub fn abort_on_own_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("/registry/src/")) {
            abort(panic);
        }
    }));
}
