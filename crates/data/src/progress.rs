//! Progress bars.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It counts `things`, such as "samples", and is drawn on a terminal only.
pub fn progress_bar(count: u64, things: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} {msg}, {eta} left");
    ProgressBar::new(count)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(things)
        .with_finish(ProgressFinish::AndClear)
}
