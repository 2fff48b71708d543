//! Takes the GIL on a loader's threads, unless Python is exiting.

use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

pub const EXITING: &str = "Python is exiting";

/// The threads that are in the user's code, or wait for the GIL to begin it.
static IN_CALLS: AtomicIsize = AtomicIsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static RUNS_EXIT: Cell<bool> = const { Cell::new(false) };
}

/// For `atexit`. Python would end a loader's thread in the middle of a call, and that aborts the process.
#[pyfunction]
pub fn finish_calls(py: Python) {
    RUNS_EXIT.set(true);
    IS_EXITING.store(true, SeqCst);
    let start = Instant::now();
    py.detach(|| {
        while IN_CALLS.load(SeqCst) > 0 && start.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}

/// For a forked child, which has none of those threads.
#[pyfunction]
pub fn forget_calls() {
    IN_CALLS.store(0, SeqCst);
}

/// Long work asks this between its calls.
pub fn may_call() -> bool {
    !IS_EXITING.load(SeqCst) || RUNS_EXIT.get()
}

/// `None` if Python is exiting.
pub fn attached<T>(work: impl FnOnce(Python) -> T) -> Option<T> {
    IN_CALLS.fetch_add(1, SeqCst);
    let result = may_call().then(|| Python::attach(work));
    IN_CALLS.fetch_sub(1, SeqCst);
    result
}

/// For Python's own daemon threads, whose calls must end before it exits too.
#[pyfunction]
pub fn call_unless_exiting(function: &Bound<PyAny>, number: usize) -> PyResult<Py<PyAny>> {
    attached(|_| function.call1((number,)).map(Bound::unbind)).unwrap_or_else(|| Err(PySystemExit::new_err(EXITING)))
}
