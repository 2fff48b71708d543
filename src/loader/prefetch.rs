//! A thread that makes the next batches while the caller works.

use super::feed::{Delivery, Feed};
use super::order::Position;
use crate::array::Fault;
use crate::engine::DataError;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

type Made = Result<Delivery, DataError>;

pub struct Prefetcher {
    process: u32,
    /// The mutex is never locked; it makes a loader `Sync`.
    running: Option<(Mutex<Receiver<Made>>, JoinHandle<()>)>,
}

impl Prefetcher {
    /// Keeps up to `ahead` batches ready, and stops at an error. `None` if no thread can be started.
    pub fn start(mut feed: Feed, mut position: Position, ahead: usize) -> Option<Prefetcher> {
        let (sender, receiver) = sync_channel(ahead - 1);
        let work = move || {
            loop {
                let made = feed.deliver(position);
                let failed = made.is_err();
                if sender.send(made).is_err() || failed {
                    return;
                }
                position = feed.order.after(position);
            }
        };
        let thread = std::thread::Builder::new().name("augspec-loader".into()).stack_size(8 << 20).spawn(work).ok()?;
        Some(Prefetcher { process: std::process::id(), running: Some((Mutex::new(receiver), thread)) })
    }

    /// A forked child has the channel, but not the thread.
    pub fn is_alive(&self) -> bool {
        self.process == std::process::id()
    }

    /// `None` if the batch takes longer than `patience`.
    pub fn take(&mut self, patience: Duration) -> Option<Made> {
        match self.running.as_mut()?.0.get_mut().unwrap_or_else(PoisonError::into_inner).recv_timeout(patience) {
            Ok(made) => Some(made),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(Fault::usage("the loader's thread has crashed; please report this").into()))
            }
        }
    }
}

impl Drop for Prefetcher {
    fn drop(&mut self) {
        match self.running.take() {
            Some((receiver, thread)) if self.is_alive() => {
                drop(receiver);
                // It ends by itself after the batch in hand. A long one must not hold up the caller, or Ctrl-C.
                let start = Instant::now();
                while !thread.is_finished() && start.elapsed() < Duration::from_millis(100) {
                    std::thread::sleep(Duration::from_micros(50));
                }
            }
            orphan => std::mem::forget(orphan),
        }
    }
}
