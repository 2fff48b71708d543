//! What a request gives, and waiting for it.

use super::process::lock;
use crate::array::Fault;
use std::io;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

/// How long a wait may last before Ctrl-C is looked for.
const PATIENCE: Duration = Duration::from_millis(50);

/// Fails once the caller's work is to stop.
pub type Poll = fn() -> Result<(), Fault>;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Missing,
    Denied,
    /// The store cannot do what was asked, and never will.
    Refused,
    /// The retries are used up.
    Outage,
    Changed,
    Interrupted,
}

#[derive(Clone)]
pub struct Failure {
    pub cause: Cause,
    pub fault: Fault,
}

impl Failure {
    pub fn missing() -> Failure {
        Failure { cause: Cause::Missing, fault: Fault::unreadable("there is no such object") }
    }

    pub fn refused(message: impl std::fmt::Display) -> Failure {
        Failure { cause: Cause::Refused, fault: Fault::system(message) }
    }

    /// `how` is `changed` or `removed`.
    pub fn changed(how: &str) -> Failure {
        let fix = "open the dataset again, and save new data under another name";
        Failure { cause: Cause::Changed, fault: Fault::changed(format!("the object was {how} during the run; {fix}")) }
    }
}

impl From<Failure> for io::Error {
    fn from(Failure { cause, fault }: Failure) -> io::Error {
        io::Error::new(if cause == Cause::Missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, fault)
    }
}

/// A request is given up once nobody holds its answer.
pub struct Answer<T> {
    value: OnceLock<Result<T, Failure>>,
    waiting: Mutex<()>,
    has_come: Condvar,
}

impl<T> Default for Answer<T> {
    fn default() -> Answer<T> {
        Answer { value: OnceLock::new(), waiting: Mutex::new(()), has_come: Condvar::new() }
    }
}

impl<T> Answer<T> {
    pub fn give(&self, value: Result<T, Failure>) {
        _ = self.value.set(value);
        drop(lock(&self.waiting));
        self.has_come.notify_all();
    }

    /// It takes no lock, so a forked process may ask it.
    pub fn now(&self) -> Option<&Result<T, Failure>> {
        self.value.get()
    }

    pub fn failure(&self) -> Option<Cause> {
        Some(self.now()?.as_ref().err()?.cause)
    }

    pub fn wait(&self, poll: Poll) -> Result<&T, Failure> {
        loop {
            if let Some(value) = self.now() {
                return value.as_ref().map_err(Failure::clone);
            }
            poll().map_err(|fault| Failure { cause: Cause::Interrupted, fault })?;
            drop(self.has_come.wait_timeout_while(lock(&self.waiting), PATIENCE, |()| self.now().is_none()));
        }
    }
}
