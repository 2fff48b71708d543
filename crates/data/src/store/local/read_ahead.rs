//! On cold storage, has the system fetch a batch's files while earlier ones are computed.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::thread::Builder;
use std::time::{Duration, Instant, UNIX_EPOCH};

/// Once a file was found in memory, the next is tried after this long.
const REST_MILLISECONDS: u64 = 100;
/// Storage takes at least this much longer than memory.
const DELAY: Duration = Duration::from_micros(100);
const PROBE_BYTES: u64 = 128 << 10;
/// A larger file is likely to be read only in part.
const LARGEST: u64 = 8 << 20;
/// For each batch. They only wait, so they do not count as the pipeline's threads.
const READERS: usize = 4;
/// The most whose files are fetched at one time.
const BATCHES: u32 = 3;

#[derive(Default)]
pub struct ReadAhead {
    /// In milliseconds since 1970.
    found_warm: AtomicU64,
    batches: AtomicU32,
    /// The one whose threads `batches` counts: a forked process has none of them.
    process: AtomicU32,
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

fn reader() -> Builder {
    Builder::new().name("augspec-reader".into())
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

fn fetch_all(files: &[PathBuf]) {
    let share = |first| files.iter().skip(first).step_by(READERS).for_each(|file| _ = fetch(file, LARGEST));
    std::thread::scope(|scope| {
        (1..READERS.min(files.len())).for_each(|first| _ = reader().spawn_scoped(scope, move || share(first)));
        share(0);
    });
}

impl ReadAhead {
    /// It starts no thread while files come from memory.
    pub fn begin(self: &Arc<Self>, mut files: impl Iterator<Item = PathBuf>) {
        if now().abs_diff(self.found_warm.load(Relaxed)) < REST_MILLISECONDS {
            return;
        }
        let process = std::process::id();
        if self.process.swap(process, Relaxed) != process {
            self.batches.store(0, Relaxed);
        }
        if self.batches.load(Relaxed) >= BATCHES {
            return;
        }
        let Some(first) = files.next().filter(|first| is_cold(first) == Some(true)) else {
            return self.found_warm.store(now(), Relaxed);
        };
        let files: Vec<PathBuf> = [first].into_iter().chain(files).collect();
        let shared = self.clone();
        self.batches.fetch_add(1, Relaxed);
        let started = reader().spawn(move || {
            fetch_all(&files);
            shared.batches.fetch_sub(1, Relaxed);
        });
        self.batches.fetch_sub(started.is_err().into(), Relaxed);
    }
}
