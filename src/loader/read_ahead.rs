//! On cold storage, has the system fetch the next batch's files while this one is computed.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Once a file was found in memory, the next is tried after this long.
const REST: Duration = Duration::from_millis(100);
/// Storage takes at least this much longer than memory.
const DELAY: Duration = Duration::from_micros(100);
const PROBE_BYTES: u64 = 128 << 10;
/// A larger file is likely to be read only in part.
const LARGEST: u64 = 8 << 20;
/// For each batch. They only wait, so they do not count as the pipeline's threads.
const READERS: usize = 4;

#[derive(Clone, Default)]
pub struct ReadAhead {
    found_warm: Option<Instant>,
    /// Each reader holds a clone.
    readers: Arc<()>,
}

/// How long it took. What is wrong with a file is told when it is read in earnest.
fn fetch(path: &Path, most: u64) -> Option<Duration> {
    let start = Instant::now();
    path.metadata().ok().filter(|about| about.is_file() && about.len() <= LARGEST)?;
    let mut file = std::io::BufReader::with_capacity(PROBE_BYTES as usize, File::open(path).ok()?.take(most));
    std::io::copy(&mut file, &mut std::io::sink()).ok().map(|_| start.elapsed())
}

fn is_cold(path: &Path) -> Option<bool> {
    Some(fetch(path, PROBE_BYTES)? > 3 * fetch(path, PROBE_BYTES)? + DELAY)
}

impl ReadAhead {
    /// It starts no thread while files come from memory.
    pub fn begin(&mut self, mut files: impl Iterator<Item = PathBuf>) {
        if self.found_warm.is_some_and(|then| then.elapsed() < REST) || Arc::strong_count(&self.readers) > 2 * READERS {
            return;
        }
        let Some(first) = files.next().filter(|first| is_cold(first) == Some(true)) else {
            self.found_warm = Some(Instant::now());
            return;
        };
        let files: Arc<[PathBuf]> = [first].into_iter().chain(files).collect();
        for reader in 0..READERS.min(files.len()) {
            let files = files.clone();
            let token = self.readers.clone();
            _ = std::thread::Builder::new().name("augspec-reader".into()).spawn(move || {
                files.iter().skip(reader).step_by(READERS).for_each(|file| _ = fetch(file, LARGEST));
                drop(token);
            });
        }
    }
}
