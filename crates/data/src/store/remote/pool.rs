//! The threads that wait for requests, one for each. They start when needed, and end when they are not.

use super::process::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

const LONGEST_IDLE: Duration = Duration::from_secs(10);

pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// A thread waits for it.
    Now,
    Ahead,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
    busy: usize,
}

pub struct Pool {
    most: usize,
    queue: Mutex<Queue>,
    has_job: Condvar,
}

impl Pool {
    pub fn new(most: usize) -> Arc<Pool> {
        Arc::new(Pool { most, queue: Mutex::default(), has_job: Condvar::new() })
    }

    pub fn submit(self: &Arc<Pool>, job: Job, urgency: Urgency) {
        let mut queue = lock(&self.queue);
        match urgency {
            Urgency::Now => queue.jobs.push_front(job),
            Urgency::Ahead => queue.jobs.push_back(job),
        }
        let has_idle = queue.threads - queue.busy >= queue.jobs.len();
        let starts_one = !has_idle && queue.threads < self.most;
        queue.threads += usize::from(starts_one);
        drop(queue);
        if has_idle {
            self.has_job.notify_one();
        }
        let pool = self.clone();
        let thread = || std::thread::Builder::new().name("augspec-request".into());
        if starts_one && thread().spawn(move || pool.work(LONGEST_IDLE)).is_err() {
            // The system has no thread to spare, so the caller is one.
            self.work(Duration::ZERO);
        }
    }

    fn work(&self, longest_idle: Duration) {
        let mut queue = lock(&self.queue);
        loop {
            let waited = self.has_job.wait_timeout_while(queue, longest_idle, |queue| queue.jobs.is_empty());
            queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            let Some(job) = queue.jobs.pop_front() else { return queue.threads -= 1 };
            queue.busy += 1;
            drop(queue);
            job();
            queue = lock(&self.queue);
            queue.busy -= 1;
        }
    }
}
