//! Worker threads that survive `fork`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// The most threads that anyone can use; more would only exhaust the process.
const MOST_THREADS: usize = 1024;

struct ProcessPool {
    process: u32,
    pool: Option<rayon::ThreadPool>,
}

impl Drop for ProcessPool {
    fn drop(&mut self) {
        // A forked child has the pool's memory but not its threads.
        if self.process != std::process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}

/// `count` threads, of which the caller is one. The others start when first needed.
pub struct Threads {
    pub count: usize,
    helpers: Mutex<Option<Arc<ProcessPool>>>,
}

impl Threads {
    /// By default, this process's share of the cores among the ranks on the machine.
    pub fn new(count: Option<usize>) -> Threads {
        let count = count.unwrap_or_else(|| {
            let ranks: usize = std::env::var("LOCAL_WORLD_SIZE").ok().and_then(|ranks| ranks.parse().ok()).unwrap_or(1);
            std::thread::available_parallelism().map_or(1, usize::from) / ranks.max(1)
        });
        Threads { count: count.clamp(1, MOST_THREADS), helpers: Mutex::default() }
    }

    fn helpers(&self) -> Option<Arc<ProcessPool>> {
        // Never waited for: a fork can leave it locked. The caller then works alone, to the same result.
        let mut slot = self.helpers.try_lock().ok()?;
        let process = std::process::id();
        if slot.as_ref().is_none_or(|helpers| helpers.process != process) {
            let builder =
                rayon::ThreadPoolBuilder::new().num_threads(self.count - 1).thread_name(|i| format!("augspec-{i}"));
            *slot = Some(Arc::new(ProcessPool { process, pool: builder.stack_size(8 << 20).build().ok() }));
        }
        slot.clone()
    }

    /// Results keep the order of the items, so the first error is the same for any thread count.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let len = items.len();
        let helpers = if self.count > 1 && len > 1 { self.helpers() } else { None };
        let Some(pool) = helpers.as_ref().and_then(|helpers| helpers.pool.as_ref()) else {
            return items.map(work).collect();
        };
        let mut results: Vec<Option<R>> = std::iter::repeat_with(|| None).take(len).collect();
        let queue = Mutex::new(items.zip(&mut results));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || std::iter::from_fn(next).for_each(|(item, slot)| *slot = Some(work(item)));
        pool.in_place_scope(|scope| {
            (1..self.count.min(len)).for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
        results.into_iter().flatten().collect()
    }

    /// No item is begun after one has failed.
    pub fn try_map<T: Send, R: Send, E: Send>(
        &self,
        items: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        // Items before the failed one must still run: one of them may hold the first error.
        let first_failure = AtomicUsize::new(usize::MAX);
        let results = self.map(items.enumerate(), |(i, item)| {
            let result = (i < first_failure.load(Ordering::Relaxed)).then(|| work(item))?;
            Some(result.inspect_err(|_| _ = first_failure.fetch_min(i, Ordering::Relaxed)))
        });
        results.into_iter().flatten().collect()
    }
}
