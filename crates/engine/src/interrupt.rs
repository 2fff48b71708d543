//! Lets a caller stop long work, as Python does at Ctrl-C.

use crate::array::{DataErrorKind, Fault};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Watch {
    should_stop: fn() -> bool,
    asked_at: Instant,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
    static CANCELLED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// From now on, this thread's work stops once `flag` is set. So does the work that it shares out.
pub fn cancel_by(flag: Option<Arc<AtomicBool>>) {
    CANCELLED.set(flag);
}

/// The flag of this thread's work.
pub(crate) fn cancel_flag() -> Option<Arc<AtomicBool>> {
    CANCELLED.with_borrow(Clone::clone)
}

/// While `work` runs, this thread asks `should_stop` now and then. The other threads stop with it.
pub fn interruptible<T>(should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
    let outer = WATCH.replace(Some(Watch { should_stop, asked_at: Instant::now() }));
    let outer_flag = CANCELLED.replace(Some(cancel_flag().unwrap_or_default()));
    let result = work();
    CANCELLED.set(outer_flag);
    WATCH.set(outer);
    result
}

/// Returns once every sender is gone. Helpers may wait long for a server, and only this thread can tell them to stop.
pub(crate) fn watch_over(helpers: Receiver<()>) {
    while WATCH.get().is_some() && helpers.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
        _ = poll();
    }
}

/// Call it between samples and between passes.
pub fn poll() -> Result<(), Fault> {
    let stopped = || Err(Fault { kind: DataErrorKind::Interrupted, message: "interrupted".to_string() });
    if CANCELLED.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
        return stopped();
    }
    let Some(watch) = WATCH.get().filter(|watch| watch.asked_at.elapsed() > PATIENCE) else { return Ok(()) };
    if (watch.should_stop)() {
        cancel_flag().inspect(|flag| flag.store(true, Ordering::Relaxed));
        return stopped();
    }
    WATCH.set(Some(Watch { asked_at: Instant::now(), ..watch }));
    Ok(())
}
