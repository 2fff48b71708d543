//! State with threads, locks or connections, of which a forked process needs its own.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

struct Generation<T> {
    process: u32,
    value: Option<T>,
    child: OnceLock<Box<Generation<T>>>,
}

impl<T> Drop for Generation<T> {
    fn drop(&mut self) {
        // A forked child has the memory, but not the threads.
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}

pub struct PerProcess<T>(OnceLock<Box<Generation<T>>>);

impl<T> PerProcess<T> {
    pub const fn new() -> PerProcess<T> {
        PerProcess(OnceLock::new())
    }

    /// `make` gets the parent's, and must not wait for its locks. Of threads that race, one's value is kept.
    pub fn get(&self, make: impl Fn(Option<&T>) -> T) -> &T {
        let process = std::process::id();
        let mut latest: Option<&Generation<T>> = None;
        loop {
            let next = latest.map_or(&self.0, |latest| &latest.child);
            match (next.get(), latest) {
                (Some(child), _) => latest = Some(child),
                (None, Some(Generation { process: own, value: Some(value), .. })) if *own == process => return value,
                (None, parent) => {
                    let value = Some(make(parent.and_then(|parent| parent.value.as_ref())));
                    _ = next.set(Box::new(Generation { process, value, child: OnceLock::new() }));
                }
            }
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
