//! Worker threads that survive `fork`.

use super::interrupt;
use super::timing;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, mpsc};

/// The most threads that anyone can use; more would only exhaust the process.
const MOST_THREADS: usize = 1024;

struct ProcessPool {
    process: u32,
    count: usize,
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

thread_local! {
    static ONLY_WAITS: Cell<bool> = const { Cell::new(false) };
}

/// `count` threads that compute. They start when first needed, and take their work in the order of its arrival.
pub struct Threads {
    given: Option<usize>,
    count: AtomicUsize,
    /// One less than `count`, for a caller that computes too.
    helpers: RwLock<Option<Arc<ProcessPool>>>,
    /// All `count`, for callers that only wait.
    workers: RwLock<Option<Arc<ProcessPool>>>,
}

impl Threads {
    /// By default, this process's share of the cores among the ranks on the machine.
    pub fn new(count: Option<usize>) -> Threads {
        let threads = Threads { given: count, count: 1.into(), helpers: RwLock::default(), workers: RwLock::default() };
        threads.share_cores(std::env::var("LOCAL_WORLD_SIZE").ok().and_then(|ranks| ranks.parse().ok()).unwrap_or(1));
        threads
    }

    /// There are so many ranks on this machine. It changes no count that was given.
    pub fn share_cores(&self, ranks: usize) {
        let share = || std::thread::available_parallelism().map_or(1, usize::from) / ranks.max(1);
        self.count.store(self.given.unwrap_or_else(share).clamp(1, MOST_THREADS), Ordering::Relaxed);
    }

    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// From now on, this thread computes nothing of what it maps. Any number of such callers keep `count` threads busy.
    pub fn only_wait_on_this_thread() {
        ONLY_WAITS.set(true);
    }

    /// Whether there are threads for callers that only wait. Ask it before they start, so that none races another.
    pub fn start_workers(&self) -> bool {
        self.pool(true).is_some_and(|workers| workers.pool.is_some())
    }

    fn pool(&self, caller_waits: bool) -> Option<Arc<ProcessPool>> {
        let (slot, count) =
            if caller_waits { (&self.workers, self.count()) } else { (&self.helpers, self.count() - 1) };
        let process = std::process::id();
        // Never waited for: a fork can leave it locked. The caller then works alone, to the same result.
        if let Some(pool) = slot.try_read().ok()?.as_ref().filter(|pool| (pool.process, pool.count) == (process, count))
        {
            return Some(pool.clone());
        }
        let builder = rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|i| format!("augspec-{i}"));
        let mut slot = slot.try_write().ok()?;
        Some(
            slot.insert(Arc::new(ProcessPool { process, count, pool: builder.stack_size(8 << 20).build().ok() }))
                .clone(),
        )
    }

    /// Results keep the order of the items, so the first error is the same for any thread count.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let len = items.len();
        let caller_waits = self.count() > 1 && ONLY_WAITS.get();
        let others = self.count().min(len).saturating_sub(usize::from(!caller_waits));
        let pool = if others > 0 { self.pool(caller_waits) } else { None };
        let Some(pool) = pool.as_ref().and_then(|pool| pool.pool.as_ref()) else {
            return items.map(work).collect();
        };
        let mut results: Vec<Option<R>> = std::iter::repeat_with(|| None).take(len).collect();
        let queue = Mutex::new(items.zip(&mut results));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || std::iter::from_fn(next).for_each(|(item, slot)| *slot = Some(work(item)));
        let cancel_flag = interrupt::cancel_flag();
        let helpers = timing::Helpers::of_this_thread();
        let help = || {
            interrupt::cancel_by(cancel_flag.clone());
            helpers.help(drain);
        };
        let waiting = pool.in_place_scope(|scope| {
            let (at_work, helpers_at_work) = mpsc::channel();
            let help = &help;
            for at_work in std::iter::repeat_n(at_work, others) {
                scope.spawn(move |_| {
                    help();
                    drop(at_work);
                });
            }
            if !caller_waits {
                drain();
            }
            let waiting = helpers.wait();
            interrupt::watch_over(helpers_at_work);
            waiting
        });
        drop(waiting);
        results.into_iter().flatten().collect()
    }

    /// One piece of work, on a thread that may compute.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.map(std::iter::once(work), |work| work()).remove(0)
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
