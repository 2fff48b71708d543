//! The ranges that are in memory or on their way there. One stays while a lease or a recent read holds it.

use super::requests::Piece;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A range is looked for among so many that begin before it.
const LOOKED_AT: usize = 16;
/// What was read without a lease stays within these, since headers are read again and again.
const RECENT_BYTES: u64 = 256 << 20;
const RECENT_TIME: Duration = Duration::from_secs(30);
/// An unforeseen read takes at least this much, and twice as much each time that it goes on from the last.
const FIRST_BLOCK: u64 = 16 << 10;
const LAST_BLOCK: u64 = 4 << 20;
/// Reading through this much takes less time than a request.
const LONGEST_SKIP: u64 = 256 << 10;

struct Recent {
    url: Arc<str>,
    range: Range<u64>,
    time: Instant,
    _piece: Arc<Piece>,
}

type Ranges = BTreeMap<(u64, u64), Weak<Piece>>;

#[derive(Default)]
pub struct Pieces {
    objects: HashMap<Arc<str>, Ranges>,
    /// The entries that may be added before those that nothing holds are removed.
    room: usize,
    /// The oldest first.
    recent: VecDeque<Recent>,
    recent_bytes: u64,
}

impl Pieces {
    /// For a forked process, where no answer will come any more.
    pub fn inherited(&self) -> Pieces {
        let mut objects = self.objects.clone();
        let has_come = |piece: &Weak<Piece>| piece.upgrade().is_some_and(|piece| piece.now().is_some());
        objects.values_mut().for_each(|ranges| ranges.retain(|_, piece| has_come(piece)));
        Pieces { objects, ..Pieces::default() }
    }

    /// One that holds all of `range` and has not failed, with its start.
    pub fn covering(&self, url: &str, range: &Range<u64>) -> Option<(u64, Arc<Piece>)> {
        let ranges = self.objects.get(url)?;
        let before = ranges.range(..=(range.start, u64::MAX)).rev().take(LOOKED_AT);
        let from_the_start = ranges.range(..=(0, u64::MAX)).next_back();
        let mut covering = before.chain(from_the_start).filter(|((_, end), _)| *end >= range.end);
        covering.find_map(|((start, _), piece)| Some((*start, piece.upgrade().filter(|one| one.failure().is_none())?)))
    }

    pub fn add(&mut self, url: &Arc<str>, range: &Range<u64>) -> Arc<Piece> {
        if self.room == 0 {
            self.objects.values_mut().for_each(|ranges| ranges.retain(|_, piece| piece.strong_count() > 0));
            self.objects.retain(|_, ranges| !ranges.is_empty());
            self.room = self.objects.values().map(BTreeMap::len).sum::<usize>().max(256);
        }
        self.room -= 1;
        let piece = Arc::default();
        self.objects.entry(url.clone()).or_default().insert((range.start, range.end), Arc::downgrade(&piece));
        piece
    }

    /// Adds a piece that begins with `wanted`, for an object of this length.
    pub fn add_block(&mut self, url: &Arc<str>, wanted: &Range<u64>, len: u64) -> (Range<u64>, Arc<Piece>) {
        let leads_here = |recent: &Recent| {
            recent.url == *url && wanted.start.checked_sub(recent.range.end).is_some_and(|gap| gap <= LONGEST_SKIP)
        };
        let before = self.recent.iter().rposition(leads_here);
        let before_len = before.map_or(0, |place| self.recent[place].range.end - self.recent[place].range.start);
        // A reader that has come this far does not turn back.
        before.filter(|_| before_len >= LONGEST_SKIP).into_iter().for_each(|place| self.release(place));
        let block = (2 * before_len).clamp(FIRST_BLOCK, LAST_BLOCK);
        let range = wanted.start..wanted.end.max(len.min(wanted.start + block));
        let piece = self.add(url, &range);
        self.recent_bytes += range.end - range.start;
        let time = Instant::now();
        self.recent.push_back(Recent { url: url.clone(), range: range.clone(), time, _piece: piece.clone() });
        self.release_old();
        (range, piece)
    }

    pub fn release_old(&mut self) {
        while self
            .recent
            .front()
            .is_some_and(|old| self.recent_bytes > RECENT_BYTES || old.time.elapsed() > RECENT_TIME)
        {
            self.release(0);
        }
    }

    fn release(&mut self, place: usize) {
        self.recent_bytes -= self.recent.remove(place).map_or(0, |gone| gone.range.end - gone.range.start);
    }
}
