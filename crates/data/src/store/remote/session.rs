//! One input's view of the remote stores, from its opening on.

use super::answer::{Answer, Cause, Failure};
use super::catalogue::{Catalogue, find, split};
use super::client::Client;
use super::merge::merged;
use super::pieces::Pieces;
use super::pool::Urgency;
use super::process::{PerProcess, lock};
use super::requests::{Named, Names, Piece, Reading, Requests};
use crate::array::Fault;
use crate::store::interface::{Part, Stamp, Stat};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

/// So much is asked for of an object whose length is not known yet.
const LIKELY_LONGEST: u64 = 8 << 20;
/// An object of which parts may do is still fetched whole up to this length, and else only `HEAD` of it.
const SMALL_OBJECT: u64 = 2 << 20;
const HEAD: u64 = 64 << 10;
/// What one call fetches ahead at most. The rest is fetched when it is read.
const MOST_AHEAD: u64 = 1 << 30;
/// To learn of so many objects in one folder, the folder is listed.
const WORTH_LISTING: usize = 32;

#[derive(Default)]
struct State {
    catalogue: Catalogue,
    pieces: Pieces,
    /// The latest that is no fault of the data, with its object.
    failure: Option<Failure>,
}

pub struct Session {
    pub requests: Arc<Requests>,
    state: PerProcess<Mutex<State>>,
    failures: AtomicU64,
    /// The work in hand has failed, so that it need wait for nothing more.
    has_failed: AtomicBool,
    /// The objects whose length only their first read told, and the sum of those lengths.
    surprises: [AtomicU64; 2],
}

/// A range of an object, which is fetched ahead.
pub struct Held {
    pub url: Arc<str>,
    pub piece: Arc<Piece>,
}

impl Session {
    pub fn new(client: Arc<Client>, input: String) -> Session {
        Session {
            requests: Requests::new(client, input),
            state: PerProcess::new(),
            failures: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            surprises: Default::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let inherited = |parent: &Mutex<State>| {
            let State { catalogue, pieces, .. } = &*parent.try_lock().ok()?;
            Some(State { catalogue: catalogue.inherited(), pieces: pieces.inherited(), failure: None })
        };
        lock(self.state.get(|parent| parent.and_then(inherited).unwrap_or_default().into()))
    }

    /// The store's failure takes the place of whatever `work` made of it.
    pub fn guard<T, E: From<Fault>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let before = self.failures.load(Relaxed);
        if self.has_failed.load(Relaxed) {
            self.has_failed.store(false, Relaxed);
        }
        let outcome = work();
        let failure = (self.failures.load(Relaxed) != before).then(|| self.state().failure.clone());
        failure.flatten().map_or(outcome, |failure| Err(failure.fault.into()))
    }

    /// Keeps it for `guard`.
    fn noted(&self, url: &str, failure: Failure) -> Failure {
        if !matches!(failure.cause, Cause::Missing | Cause::Interrupted) {
            let mut state = self.state();
            if !self.has_failed.swap(true, Relaxed) {
                state.failure = Some(Failure { fault: failure.fault.clone().within(url), ..failure });
            }
            self.failures.fetch_add(1, Relaxed);
        }
        failure
    }

    fn wait<'a, T>(&self, answer: &'a Answer<T>) -> Result<&'a T, Failure> {
        if answer.now().is_none() && self.has_failed.load(Relaxed) {
            let failure = self.state().failure.clone();
            self.failures.fetch_add(1, Relaxed);
            failure.map_or(Ok(()), Err)?;
        }
        answer.wait(self.requests.client.options.poll)
    }

    /// Asking what is there may be denied or refused, and the data be readable all the same.
    fn wait_to_know<'a, T>(&self, url: &str, answer: &'a Answer<T>) -> Result<&'a T, Failure> {
        self.wait(answer)
            .map_err(|failure| if failure.cause == Cause::Outage { self.noted(url, failure) } else { failure })
    }

    fn listing(&self, folder: &str, urgency: Urgency) -> Arc<Answer<Names>> {
        let known = self.state().catalogue.listing(folder);
        known.unwrap_or_else(|| {
            let names = self.requests.list(folder, urgency);
            self.state().catalogue.listings.insert(folder.into(), names.clone());
            names
        })
    }

    fn object(&self, url: &str, urgency: Urgency) -> Arc<Answer<Stamp>> {
        let known = self.state().catalogue.object(url);
        known.unwrap_or_else(|| {
            let stamp = self.requests.stamp(url, urgency);
            let catalogue = &mut self.state().catalogue;
            // Another thread's answer may have been used meanwhile.
            catalogue.object(url).unwrap_or_else(|| {
                catalogue.objects.insert(url.into(), stamp.clone());
                stamp
            })
        })
    }

    pub fn list<T>(&self, folder: &str, look: impl FnOnce(&Names) -> T) -> Result<T, Failure> {
        self.wait_to_know(folder, &self.listing(folder, Urgency::Now)).map(look)
    }

    pub fn list_ahead(&self, folder: &str) {
        self.listing(folder, Urgency::Ahead);
    }

    /// `None` unless its folder's listing is there or on its way, and tells all.
    fn as_listed(&self, url: &str) -> Option<Result<Stat, Failure>> {
        let (folder, name) = split(url)?;
        let listing = self.state().catalogue.listing(folder)?;
        match find(self.wait_to_know(folder, &listing).ok()?, name) {
            Some(Named::Folder) => Some(Ok(Stat::Folder(0))),
            Some(Named::Object(stamp)) => stamp.map(|stamp| Ok(Stat::File(stamp))),
            None => Some(Err(Failure::missing())),
        }
    }

    /// `None` unless its start is there or on its way, which spares a request.
    fn as_fetched(&self, url: &str) -> Option<Stamp> {
        let (_, piece) = self.state().pieces.covering(url, &(0..1))?;
        let (_, stamp) = self.wait_to_know(url, &piece).ok()?;
        self.surprises.iter().zip([1, stamp.len]).for_each(|(sum, more)| _ = sum.fetch_add(more, Relaxed));
        Some(self.state().catalogue.pin(url, *stamp))
    }

    pub fn stat(&self, url: &str) -> Result<Stat, Failure> {
        let known = self.state().catalogue.stamp(url);
        if let Some(stat) = known.map(|stamp| Ok(Stat::File(stamp))).or_else(|| self.as_listed(url)) {
            return stat;
        }
        let ask = || self.wait_to_know(url, &self.object(url, Urgency::Now)).copied();
        match self.as_fetched(url).map_or_else(ask, Ok) {
            Ok(stamp) => Ok(Stat::File(stamp)),
            Err(failure) if matches!(failure.cause, Cause::Missing | Cause::Denied) => {
                match self.list(url, |names| !names.is_empty()) {
                    Ok(true) => Ok(Stat::Folder(0)),
                    Ok(false) => Err(Failure::missing()),
                    Err(other) if matches!(other.cause, Cause::Missing | Cause::Refused) => Err(failure),
                    Err(other) => Err(other),
                }
            }
            Err(failure) => Err(failure),
        }
    }

    /// `stat` is about to be asked of each.
    pub fn stat_ahead(&self, urls: &[String]) {
        let mut folders = HashMap::<&str, usize>::new();
        urls.iter().filter_map(|url| split(url)).for_each(|(folder, _)| *folders.entry(folder).or_default() += 1);
        folders.iter().filter(|(_, count)| **count >= WORTH_LISTING).for_each(|(folder, _)| self.list_ahead(folder));
        for url in urls.iter().filter(|url| self.as_listed(url).is_none()) {
            self.object(url, Urgency::Ahead);
        }
    }

    fn range_of(part: &Part, stamp: Option<Stamp>) -> Range<u64> {
        let len = stamp.map(|stamp| stamp.len);
        match part {
            Part::Whole => 0..len.unwrap_or(LIKELY_LONGEST),
            Part::Start => 0..len.filter(|&len| len <= SMALL_OBJECT).unwrap_or(HEAD),
            Part::Range(range) => range.start..range.end.min(len.unwrap_or(u64::MAX)),
        }
    }

    /// About how many bytes fetching it takes.
    pub fn weigh(&self, url: &str, part: &Part) -> u64 {
        let stamp = self.state().catalogue.stamp(url);
        self.weight_of(&Session::range_of(part, stamp), part, stamp)
    }

    fn weight_of(&self, range: &Range<u64>, part: &Part, stamp: Option<Stamp>) -> u64 {
        let [count, sum] = self.surprises.each_ref().map(|sum| sum.load(Relaxed));
        match (part, stamp) {
            (Part::Whole, None) => sum.checked_div(count).unwrap_or(HEAD).min(LIKELY_LONGEST),
            _ => range.end.saturating_sub(range.start),
        }
    }

    /// Begins to fetch them, the first ones first. Each gets a piece, unless it is empty or there are too many.
    pub fn fetch(&self, wanted: &[(String, Part)], urgency: Urgency) -> Vec<Option<Held>> {
        let mut state = self.state();
        state.pieces.release_old();
        let mut room = MOST_AHEAD;
        let mut lacking = HashMap::<Arc<str>, Vec<_>>::new();
        let hold = |(turn, (url, part)): (usize, &(String, Part))| {
            let url: Arc<str> = url.as_str().into();
            let stamp = state.catalogue.stamp(&url);
            let range = Some(Session::range_of(part, stamp)).filter(|range| !range.is_empty())?;
            if let Some((_, piece)) = state.pieces.covering(&url, &range) {
                return Some(Held { url, piece });
            }
            room = room.checked_sub(self.weight_of(&range, part, stamp))?;
            let piece = state.pieces.add(&url, &range);
            lacking.entry(url.clone()).or_default().push((range, Arc::downgrade(&piece), turn));
            Some(Held { url, piece })
        };
        let held = wanted.iter().enumerate().map(hold).collect();
        let mut readings = Vec::new();
        for (url, mut all) in lacking {
            all.sort_by_key(|(range, ..)| (range.start, range.end));
            let stamp = state.catalogue.stamp(&url);
            for places in merged(&all.iter().map(|(range, ..)| range.clone()).collect::<Vec<_>>()) {
                let turn = all[places.clone()].iter().map(|(.., turn)| *turn).min();
                let pieces = all[places].iter().map(|(range, piece, _)| (range.clone(), piece.clone())).collect();
                readings.push((turn, Reading { url: url.clone(), stamp, pieces, is_worth_keeping: true }));
            }
        }
        drop(state);
        readings.sort_by_key(|(turn, _)| *turn);
        readings.into_iter().for_each(|(_, reading)| self.requests.read(reading, urgency));
        held
    }

    /// A missing object is left for its reader to find.
    pub fn wait_for(&self, Held { url, piece }: &Held) -> Result<(), Fault> {
        match self.wait(piece) {
            Err(failure) if failure.cause == Cause::Interrupted => Err(failure.fault),
            Err(failure) if failure.cause != Cause::Missing => Err(self.noted(url, failure).fault.within(url)),
            _ => Ok(()),
        }
    }

    /// Gives `take` the bytes of `range`, in order. The object is known to have had this stamp.
    pub fn read(
        &self,
        url: &Arc<str>,
        stamp: Stamp,
        mut range: Range<u64>,
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), Failure> {
        while !range.is_empty() {
            let mut state = self.state();
            let found = [range.clone(), range.start..range.start + 1].map(|range| state.pieces.covering(url, &range));
            let (start, piece) = match found.into_iter().flatten().next() {
                Some(found) => (drop(state), found).1,
                None => {
                    let (block, piece) = state.pieces.add_block(url, &range, stamp.len);
                    drop(state);
                    let pieces = vec![(block, Arc::downgrade(&piece))];
                    let reading = Reading { url: url.clone(), stamp: Some(stamp), pieces, is_worth_keeping: false };
                    self.requests.read(reading, Urgency::Now);
                    (range.start, piece)
                }
            };
            let bytes = match self.wait(&piece) {
                Ok((bytes, seen)) if *seen == stamp => &bytes[(range.start - start) as usize..],
                Ok(_) => return Err(self.noted(url, Failure::changed("changed"))),
                Err(failure) if failure.cause == Cause::Missing => {
                    return Err(self.noted(url, Failure::changed("removed")));
                }
                Err(failure) => return Err(self.noted(url, failure)),
            };
            let len = bytes.len().min((range.end - range.start) as usize);
            take(&bytes[..len]);
            range.start += len as u64;
        }
        Ok(())
    }
}
