//! Work that mostly waits for storage, on more threads than the pipeline has.

use crate::array::Fault;
use crate::engine::{Threads, interrupt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const INTERRUPT_CHECK: Duration = Duration::from_millis(20);

/// As `Threads::try_map`, with `at_once` threads. The caller only watches for Ctrl-C, which stops them all.
pub fn try_map<T: Sync, R: Send, E: Send + From<Fault>>(
    at_once: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let (is_running, has_ended) = channel::<()>();
    let run = || {
        let _until_the_end = is_running;
        interrupt::cancel_by(Some(is_cancelled.clone()));
        let threads = Threads::new(Some(at_once.min(items.len())));
        threads.try_map(items.iter(), |item| interrupt::poll().map_err(E::from).and_then(|()| work(item)))
    };
    std::thread::scope(|scope| {
        let Ok(runner) = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, run) else {
            return items.iter().map(&work).collect();
        };
        while has_ended.recv_timeout(INTERRUPT_CHECK) == Err(RecvTimeoutError::Timeout) {
            interrupt::poll().inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?;
        }
        runner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
