//! A bar for work that may keep the caller waiting.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Work that is done sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);

/// It is drawn on a terminal only, and goes when it is dropped. Threads may share it.
pub struct Progress {
    bar: ProgressBar,
    done: AtomicU64,
}

impl Progress {
    /// `what` is such as "scanning 12 shards".
    pub fn new(what: String, total: u64) -> Progress {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
        let bar = ProgressBar::new(total)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message(what)
            .with_finish(ProgressFinish::AndClear);
        Progress { bar, done: 0.into() }
    }

    pub fn advance(&self, more: u64) {
        let done = self.done.fetch_add(more, Relaxed) + more;
        if self.bar.elapsed() > PATIENCE {
            self.bar.set_position(done);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.bar.position() == 0 {
            self.bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
    }
}
