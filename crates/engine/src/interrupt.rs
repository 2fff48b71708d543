//! Lets a caller stop long work, as Python does at Ctrl-C.

use crate::array::{DataErrorKind, Fault};
use std::cell::Cell;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Watch {
    should_stop: fn() -> bool,
    asked_at: Instant,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// While `work` runs, this thread asks `should_stop` now and then. The other threads stop with it.
pub fn interruptible<T>(should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
    let outer = WATCH.replace(Some(Watch { should_stop, asked_at: Instant::now() }));
    let result = work();
    WATCH.set(outer);
    result
}

/// Call it between samples and between passes.
pub fn poll() -> Result<(), Fault> {
    let Some(watch) = WATCH.get().filter(|watch| watch.asked_at.elapsed() > PATIENCE) else { return Ok(()) };
    if (watch.should_stop)() {
        return Err(Fault { kind: DataErrorKind::Interrupted, message: "interrupted".to_string() });
    }
    WATCH.set(Some(Watch { asked_at: Instant::now(), ..watch }));
    Ok(())
}
