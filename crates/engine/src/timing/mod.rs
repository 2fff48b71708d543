//! Measures where the time of some work goes.
//!
//! Inside [`record`], each moment counts for the innermost [`Timer`], so the parts add up to the whole. Outside it, a
//! timer reads no clock.

mod tally;

pub use tally::{Part, PassTime, Tally};

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

thread_local! {
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

struct Recording {
    tally: Tally,
    /// The innermost timer's time, up to `since`.
    running: Duration,
    since: Instant,
}

impl Recording {
    fn new() -> Recording {
        Recording { tally: Tally::default(), running: Duration::ZERO, since: Instant::now() }
    }

    /// Gives the innermost timer's time, and goes on with another's.
    fn switch(&mut self, next: Duration) -> Duration {
        let now = Instant::now();
        let since = std::mem::replace(&mut self.since, now);
        std::mem::replace(&mut self.running, next) + (now - since)
    }

    /// Brings `running` up to now.
    fn stopped(mut self) -> Recording {
        self.running = self.switch(Duration::ZERO);
        self
    }

    fn add(&mut self, other: &Recording) {
        self.tally.add(&other.tally, 1.0);
        self.running += other.running;
    }
}

/// Puts back the thread's earlier recording, after a panic too.
struct Outer(Option<Recording>);

impl Drop for Outer {
    fn drop(&mut self) {
        RECORDING.set(self.0.take());
    }
}

fn recorded<T>(work: impl FnOnce() -> T) -> (T, Recording) {
    let _outer = Outer(RECORDING.replace(Some(Recording::new())));
    let result = work();
    (result, RECORDING.take().unwrap_or_else(Recording::new).stopped())
}

/// Times `work`, on this thread and on those that it shares its work with. What no timer claims is collating.
pub fn record<T>(work: impl FnOnce() -> T) -> (T, Tally) {
    let (result, Recording { mut tally, running, .. }) = recorded(work);
    tally.count(&Part::Collate, running.as_secs_f64());
    (result, tally)
}

#[inline]
pub fn is_recording() -> bool {
    RECORDING.with_borrow(Option::is_some)
}

/// Counts for its part until it is dropped.
#[must_use]
pub struct Timer<'a> {
    part: Part<'a>,
    /// The time so far of the timer around it. `None` if nothing is being recorded.
    outer: Option<Duration>,
}

impl<'a> Timer<'a> {
    #[inline]
    pub fn start(part: Part<'a>) -> Timer<'a> {
        let outer = RECORDING.with_borrow_mut(|recording| Some(recording.as_mut()?.switch(Duration::ZERO)));
        Timer { part, outer }
    }

    /// For a pass, whose steps are known only once it has been chosen.
    #[inline]
    pub(crate) fn count_for(&mut self, part: impl FnOnce() -> Part<'a>) {
        if self.outer.is_some() {
            self.part = part();
        }
    }
}

impl Drop for Timer<'_> {
    #[inline]
    fn drop(&mut self) {
        let Some(outer) = self.outer else { return };
        RECORDING.with_borrow_mut(|recording| {
            if let Some(recording) = recording {
                let own = recording.switch(outer);
                recording.tally.count(&self.part, own.as_secs_f64());
            }
        });
    }
}

/// Collects the time of other threads that do some of this one's work.
pub(crate) struct Helpers(Option<Mutex<Recording>>);

impl Helpers {
    pub fn of_this_thread() -> Helpers {
        Helpers(is_recording().then(|| Mutex::new(Recording::new())))
    }

    /// Call it on the other thread.
    pub fn help(&self, work: impl FnOnce()) {
        let Some(all) = &self.0 else { return work() };
        let ((), own) = recorded(work);
        all.lock().unwrap_or_else(PoisonError::into_inner).add(&own);
    }

    /// Stops this thread's clock until the helpers are done. Their time then takes the place of the wait.
    pub fn wait(&self) -> Waiting<'_> {
        Waiting { helpers: self, paused: RECORDING.take().map(Recording::stopped) }
    }
}

pub(crate) struct Waiting<'a> {
    helpers: &'a Helpers,
    paused: Option<Recording>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let (Some(mut own), Some(helpers)) = (self.paused.take(), &self.helpers.0) else { return };
        own.add(&helpers.lock().unwrap_or_else(PoisonError::into_inner));
        own.since = Instant::now();
        RECORDING.set(Some(own));
    }
}
