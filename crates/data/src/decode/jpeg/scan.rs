//! A scan's bits, without stuffed bytes and markers.

use super::segments::{END_OF_IMAGE, FIRST_RESTART, LAST_RESTART};
use crate::array::{Buffer, Pool};
use crate::kernels::jpeg::places::places_of;
use crate::kernels::jpeg::shifts::with_fast_shifts;
use crate::kernels::simd::Isa;

/// Zeros after the data, so that a word can be loaded at any place in it.
const PADDING: usize = 16;

/// Copies data without the zero that follows each 0xFF, up to shortly before a marker or the end.
/// Returns how many bytes it has read, and how many written.
#[inline(always)]
fn unstuff(data: &[u8], out: &mut [u8]) -> [usize; 2] {
    let mut read = 0;
    let mut written = 0;
    // 1 if the last run ended with 0xFF.
    let mut carried = 0;
    // A run is 64 bytes. Copies are all that long, and so reach beyond it.
    while let (Some(from), Some(to)) = (data[read..].first_chunk::<129>(), out[written..].first_chunk_mut::<129>()) {
        let run = &from.as_chunks().0[0];
        let full = places_of(0xFF, run);
        let mut stuffed = full << 1 | carried;
        if stuffed & !places_of(0, run) != 0 {
            break;
        }
        carried = full >> 63;
        read += 64;
        written += 64 - stuffed.count_ones() as usize;
        to[..64].copy_from_slice(run);
        // The first copy is made even where there is no zero, so that the branch is foreseen.
        for removed in 0.. {
            let at = stuffed.trailing_zeros() as usize;
            to[at - removed..][..64].copy_from_slice(&from[at + 1..][..64]);
            stuffed &= stuffed.wrapping_sub(1);
            if stuffed == 0 {
                break;
            }
        }
    }
    [read - carried as usize, written - carried as usize]
}

pub struct Scan {
    buffer: Buffer,
    /// Where each restart interval ends, in bytes. There is at least one.
    ends: Vec<usize>,
    /// The file has its end marker.
    pub is_closed: bool,
}

impl Scan {
    /// Reads up to the first marker that is no restart, or else to the file's end.
    pub fn read(isa: Isa, mut rest: &[u8], pool: &Pool) -> Scan {
        let mut buffer = pool.take(rest.len() + PADDING);
        let clean = buffer.bytes_mut();
        let mut len = 0;
        let mut ends = Vec::new();
        let is_closed = loop {
            let [read, written] = with_fast_shifts(
                isa,
                #[inline(always)]
                || unstuff(rest, &mut clean[len..]),
            );
            rest = &rest[read..];
            len += written;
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

    pub fn bits(&self) -> usize {
        8 * self.ends[self.ends.len() - 1]
    }

    pub fn intervals(&self) -> usize {
        self.ends.len()
    }

    /// The position of the bit after a restart interval.
    pub fn end_of(&self, interval: usize) -> Option<usize> {
        self.ends.get(interval).map(|end| 8 * end)
    }
}
