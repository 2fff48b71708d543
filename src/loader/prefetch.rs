//! Batches in flight: they are made several at once while the caller works, and are delivered in order.
//!
//! Each has a thread that leads it: it waits for the batch's files and samples, and leaves the computing to the
//! pipeline's threads. Those take the oldest batch first, and go on to the next as they come free.

use super::compute::make_batch;
use super::maker::{BatchMaker, Delivery, Epoch};
use super::schedule::Position;
use crate::array::Fault;
use crate::engine::{DataError, Threads, interrupt};
use crate::graph::limits;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

type Made = Result<Delivery, DataError>;

/// So many batches may be ahead, however large they are.
const FEWEST_AHEAD: usize = 2;

/// How many batches a loader makes before they are asked for.
#[derive(Clone, Copy)]
pub struct Depth {
    /// Begun, and not yet delivered.
    pub ahead: usize,
    /// Of those, being made at one time.
    pub at_once: usize,
    /// The caller may change its data between epochs, so none of the next is made ahead.
    pub stays_in_epoch: bool,
}

/// What a depth follows from, beside the pipeline and its schedule.
#[derive(Clone, Copy)]
pub struct Prefetch {
    /// The caller's `prefetch`.
    pub wanted: Option<usize>,
    /// The caller's code gives the samples.
    pub data_is_serial: bool,
    /// The caller may change them between epochs.
    pub data_may_change: bool,
}

impl Prefetch {
    pub fn depth(self, BatchMaker { pipeline, schedule, .. }: &BatchMaker) -> Depth {
        let Prefetch { wanted, data_is_serial, data_may_change } = self;
        let threads = pipeline.threads().count();
        let batch_size = schedule.cut.batch_size;
        // Such code must see one thread, and one batch after another.
        let is_serial = data_is_serial || pipeline.graph().has_serial_step();
        // Two samples for each thread, so that a slow one holds up no thread, and a batch that is being delivered.
        let enough = if is_serial { FEWEST_AHEAD } else { (2 * threads).div_ceil(batch_size) + 1 };
        let ahead = if threads > 1 { wanted.unwrap_or(enough) } else { 0 };
        Depth { ahead, at_once: if is_serial { 1 } else { ahead.min(enough) }, stays_in_epoch: data_may_change }
    }
}

#[derive(Default)]
struct Queue {
    /// The next batch to be begun.
    next: Position,
    epoch: Arc<Epoch>,
    /// From the next to be delivered on. `None` while one is being made.
    begun: VecDeque<Option<Made>>,
    delivered: usize,
    /// The bytes of the largest batch so far.
    largest: Option<usize>,
    /// No further batch is to be begun.
    has_ended: bool,
}

struct Shared {
    maker: BatchMaker,
    depth: Depth,
    queue: Mutex<Queue>,
    has_room: Condvar,
    has_batch: Condvar,
    is_cancelled: Arc<AtomicBool>,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn may_begin(&self, queue: &Queue) -> bool {
        let ahead = queue.begun.len() + 1;
        let fits_memory = queue.largest.is_some_and(|bytes| limits::BATCH.admit(&[ahead, bytes]).is_ok());
        !queue.has_ended && ahead <= self.depth.ahead && (ahead <= FEWEST_AHEAD || fits_memory)
    }

    /// Makes batch after batch, until the prefetcher is dropped.
    fn lead(&self) {
        let is_cancelled = || self.is_cancelled.load(Ordering::Relaxed);
        loop {
            let must_wait = |queue: &mut Queue| !is_cancelled() && !self.may_begin(queue);
            let mut queue = self.has_room.wait_while(self.queue(), must_wait).unwrap_or_else(PoisonError::into_inner);
            if is_cancelled() {
                return;
            }
            let position = queue.next;
            let turn = queue.delivered + queue.begun.len();
            let epoch = Epoch::reuse(&mut queue.epoch, position);
            queue.next = self.maker.schedule.after(position);
            queue.has_ended |= self.depth.stays_in_epoch && queue.next.batch == 0;
            queue.begun.push_back(None);
            if self.may_begin(&queue) {
                self.has_room.notify_one();
            }
            drop(queue);

            let make = AssertUnwindSafe(|| make_batch(&self.maker, epoch, position.batch, self.depth.at_once));
            let crashed = |_| Err(Fault::usage("the loader's thread has crashed; please report this").into());
            let made = catch_unwind(make).unwrap_or_else(crashed);
            let bytes = made.iter().flat_map(|delivery| &delivery.batch).map(|batch| batch.bytes()).next();

            let mut queue = self.queue();
            queue.has_ended |= made.is_err();
            queue.largest = queue.largest.max(bytes);
            let place = turn - queue.delivered;
            queue.begun[place] = Some(made);
            if place == 0 {
                self.has_batch.notify_one();
            }
        }
    }
}

pub struct Prefetcher {
    process: u32,
    shared: Arc<Shared>,
    leaders: Vec<JoinHandle<()>>,
}

impl Prefetcher {
    /// It works from `next` on, and begins no batch after an error. `None` if no thread can be started.
    pub fn start(maker: BatchMaker, next: Position, mut depth: Depth) -> Option<Prefetcher> {
        // A single leader is one of the computing threads itself.
        let leaders_wait = depth.at_once > 1 && maker.pipeline.threads().start_workers();
        depth.at_once = if leaders_wait { depth.at_once } else { 1 };
        let queue = Mutex::new(Queue { next, ..Queue::default() });
        let shared = Arc::new(Shared {
            maker,
            depth,
            queue,
            has_room: Condvar::new(),
            has_batch: Condvar::new(),
            is_cancelled: Arc::default(),
        });
        let start_leader = |_| {
            let shared = shared.clone();
            let lead = move || {
                if leaders_wait {
                    Threads::only_wait_on_this_thread();
                }
                interrupt::cancel_by(Some(shared.is_cancelled.clone()));
                shared.lead();
            };
            std::thread::Builder::new().name("augspec-loader".into()).stack_size(8 << 20).spawn(lead).ok()
        };
        let leaders: Vec<_> = (0..depth.at_once).map_while(start_leader).collect();
        (!leaders.is_empty()).then_some(Prefetcher { process: std::process::id(), shared, leaders })
    }

    /// A forked child has the queue, but not the threads.
    pub fn is_alive(&self) -> bool {
        self.process == std::process::id()
    }

    /// Whether the next batch is made, or has failed.
    pub fn has_next(&self) -> bool {
        self.shared.queue().begun.front().is_some_and(Option::is_some)
    }

    /// Looks at the next batch to be delivered, if it is made.
    pub fn with_next<T>(&self, look: impl FnOnce(&mut Delivery) -> T) -> Option<T> {
        self.shared.queue().begun.front_mut()?.as_mut()?.as_mut().ok().map(look)
    }

    /// `None` if the batch takes longer than `patience`.
    pub fn take(&mut self, patience: Duration) -> Option<Made> {
        let is_unmade = |queue: &mut Queue| queue.begun.front().is_none_or(Option::is_none);
        let waited = self.shared.has_batch.wait_timeout_while(self.shared.queue(), patience, is_unmade);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let made = queue.begun.front_mut()?.take()?;
        queue.begun.pop_front();
        queue.delivered += 1;
        self.shared.has_room.notify_one();
        Some(made)
    }
}

impl Drop for Prefetcher {
    fn drop(&mut self) {
        if !self.is_alive() {
            return std::mem::forget((self.shared.clone(), std::mem::take(&mut self.leaders)));
        }
        let queue = self.shared.queue();
        self.shared.is_cancelled.store(true, Ordering::Relaxed);
        drop(queue);
        self.shared.has_room.notify_all();
        // They stop after the pass in hand. A long one must not hold up the caller, or Ctrl-C.
        let start = Instant::now();
        while !self.leaders.iter().all(JoinHandle::is_finished) && start.elapsed() < Duration::from_millis(100) {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}
