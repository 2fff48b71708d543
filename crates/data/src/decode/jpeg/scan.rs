//! A scan's bits, without stuffed bytes and markers.

use super::segments::{END_OF_IMAGE, FIRST_RESTART, LAST_RESTART};
use crate::array::{Buffer, Pool};

/// Zeros after the data, so that a word can be loaded at any place in it.
const PADDING: usize = 16;

pub struct Scan {
    buffer: Buffer,
    /// Where each restart interval ends, in bytes. There is at least one.
    ends: Vec<usize>,
    /// The file has its end marker.
    pub is_closed: bool,
}

impl Scan {
    /// Reads up to the first marker that is no restart, or else to the file's end.
    pub fn read(mut rest: &[u8], pool: &Pool) -> Scan {
        let mut buffer = pool.take(rest.len() + PADDING);
        let clean = buffer.bytes_mut();
        let mut len = 0;
        let mut ends = Vec::new();
        let is_closed = loop {
            let at = memchr::memchr(0xFF, rest).unwrap_or(rest.len());
            clean[len..len + at].copy_from_slice(&rest[..at]);
            len += at;
            let Some(next) = rest[at..].iter().position(|&byte| byte != 0xFF).map(|run| at + run) else { break false };
            match rest[next] {
                0 => {
                    clean[len] = 0xFF;
                    len += 1;
                }
                FIRST_RESTART..=LAST_RESTART => ends.push(len),
                // Another marker is metadata or damage.
                _ => break memchr::memmem::find(&rest[next - 1..], &[0xFF, END_OF_IMAGE]).is_some(),
            }
            rest = &rest[next + 1..];
        };
        ends.push(len);
        clean[len..len + PADDING].fill(0);
        Scan { buffer, ends, is_closed }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer.bytes()[..self.ends[self.ends.len() - 1] + PADDING]
    }

    /// The position of the bit after a restart interval.
    pub fn end_of(&self, interval: usize) -> Option<usize> {
        self.ends.get(interval).map(|end| 8 * end)
    }
}
