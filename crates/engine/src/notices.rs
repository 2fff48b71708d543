//! Warnings about data, which wait for the caller to show them.

use crate::array::printable;
use crate::array::secrets::without_secrets;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
struct Board {
    causes: HashSet<String>,
    waiting: Vec<String>,
}

#[derive(Default)]
pub struct Notices {
    /// Spares most calls the lock.
    has_news: AtomicBool,
    board: Mutex<Board>,
}

impl Notices {
    /// Only the first message of each `cause` is kept, so a million such files give one warning.
    pub fn post(&self, cause: &str, message: impl FnOnce() -> String) {
        let mut board = self.board.lock().unwrap_or_else(PoisonError::into_inner);
        if board.causes.insert(cause.to_string()) {
            board.waiting.push(printable(&without_secrets(&message())));
            self.has_news.store(true, Ordering::Release);
        }
    }

    pub fn take(&self) -> Vec<String> {
        if !self.has_news.swap(false, Ordering::Acquire) {
            return Vec::new();
        }
        std::mem::take(&mut self.board.lock().unwrap_or_else(PoisonError::into_inner).waiting)
    }
}
