//! The requests for one input: each goes to a thread of the pool, and comes back as an `Answer`.

use super::answer::{Answer, Failure};
use super::client::Client;
use super::disk_cache::{DiskCache, Key};
use super::merge::merged;
use super::pool::Urgency;
use super::process::PerProcess;
use super::retry::with_retries;
use super::service::{Listed, ObjectInfo, Store};
use crate::store::interface::Stamp;
use crate::store::url::{Url, bare};
use bytes::Bytes;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Weak};
use xxhash_rust::xxh3::xxh3_128;

/// The version of an object whose store tells none.
const NO_VERSION: u128 = 0;

#[derive(Clone, Copy)]
pub enum Named {
    Folder,
    Object(Option<Stamp>),
}

/// Sorted by name.
pub type Names = Vec<(Box<str>, Named)>;

/// The bytes of a range, and the version that they are of.
pub type Piece = Answer<(Bytes, Stamp)>;

/// Ranges of one object that lie close together.
pub struct Reading {
    pub url: Arc<str>,
    /// If it is known.
    pub stamp: Option<Stamp>,
    /// Sorted.
    pub pieces: Vec<(Range<u64>, Weak<Piece>)>,
    /// Whether the same ranges are likely to be asked for in each epoch.
    pub is_worth_keeping: bool,
}

fn stamp_of(ObjectInfo { len, version }: &ObjectInfo) -> Stamp {
    Stamp { len: *len, version: if version.is_empty() { NO_VERSION } else { xxh3_128(version.as_bytes()) } }
}

pub struct Requests {
    pub client: Arc<Client>,
    /// As it was given. Its password and query serve all objects of its host that have none of their own.
    input: String,
    cache: PerProcess<Option<Result<DiskCache, Failure>>>,
}

impl Requests {
    pub fn new(client: Arc<Client>, input: String) -> Arc<Requests> {
        Arc::new(Requests { client, input, cache: PerProcess::new() })
    }

    fn send<T>(
        &self,
        url: &str,
        is_wanted: impl Fn() -> bool,
        request: impl Fn(&dyn Store, &str) -> io::Result<T>,
    ) -> Result<T, Failure> {
        let store = self.client.store_of(url)?;
        let signed = Url::parse(url).zip(Url::parse(&self.input)).filter(|(url, input)| url.has_origin_of(input));
        let signed = signed.map(|(url, input)| {
            Url { user: url.user.or(input.user), query: url.query.or(input.query), ..url }.to_string()
        });
        with_retries(is_wanted, || request(store, signed.as_deref().unwrap_or(url)))
    }

    fn ask<T: Send + Sync + 'static>(
        self: &Arc<Self>,
        url: &str,
        urgency: Urgency,
        request: fn(&dyn Store, &str) -> io::Result<T>,
    ) -> Arc<Answer<T>> {
        let answer = Arc::new(Answer::default());
        let wanted = Arc::downgrade(&answer);
        let requests = self.clone();
        let url = url.to_string();
        let job = move || {
            let value = requests.send(&url, || wanted.strong_count() > 0, request);
            wanted.upgrade().into_iter().zip([value]).for_each(|(answer, value)| answer.give(value));
        };
        self.client.submit(Box::new(job), urgency);
        answer
    }

    pub fn stamp(self: &Arc<Self>, url: &str, urgency: Urgency) -> Arc<Answer<Stamp>> {
        self.ask(url, urgency, |store, url| store.info(url).map(|info| stamp_of(&info)))
    }

    pub fn list(self: &Arc<Self>, url: &str, urgency: Urgency) -> Arc<Answer<Names>> {
        self.ask(url, urgency, |store, url| {
            let named = |listed| match listed {
                Listed::Folder => Named::Folder,
                Listed::Object(info) => Named::Object(info.as_ref().map(stamp_of)),
            };
            let mut names: Names =
                store.list(url)?.into_iter().map(|(name, listed)| (name.into(), named(listed))).collect();
            // Of an object and a folder with one name, the object only marks the folder.
            names.retain(|(name, _)| !matches!(&**name, "" | "." | "..") && !name.contains('/'));
            names.sort_unstable_by(|one, other| {
                one.0.cmp(&other.0).then(matches!(other.1, Named::Folder).cmp(&matches!(one.1, Named::Folder)))
            });
            names.dedup_by(|one, other| one.0 == other.0);
            Ok(names)
        })
    }

    pub fn read(self: &Arc<Self>, reading: Reading, urgency: Urgency) {
        let requests = self.clone();
        let job = move || {
            if let Err(failure) = requests.fill(&reading) {
                let pieces = reading.pieces.iter().filter_map(|(_, piece)| piece.upgrade());
                pieces.for_each(|piece| piece.give(Err(failure.clone())));
            }
        };
        self.client.submit(Box::new(job), urgency);
    }

    fn cache(&self) -> Result<Option<&DiskCache>, Failure> {
        let open = |_: Option<&_>| {
            let (folder, size) = self.client.options.disk_cache.as_ref()?;
            Some(DiskCache::open(folder, *size, &bare(&self.input)).map_err(|error| {
                let folder = folder.display();
                Failure::refused(format!("the disk cache {folder} cannot be used: {error}; correct `data.disk cache`"))
            }))
        };
        self.cache.get(open).as_ref().map(|cache| cache.as_ref().map_err(Failure::clone)).transpose()
    }

    fn fill(&self, Reading { url, stamp, pieces, is_worth_keeping }: &Reading) -> Result<(), Failure> {
        let is_wanted = || pieces.iter().any(|(_, piece)| piece.strong_count() > 0);
        let give = |piece: &Weak<Piece>, bytes, stamp| piece.upgrade().map(|piece| piece.give(Ok((bytes, stamp))));
        let cache = self.cache()?.filter(|_| *is_worth_keeping);
        let mut lacking: Vec<_> = pieces.iter().filter(|(_, piece)| piece.strong_count() > 0).collect();
        if let Some(cache) = cache {
            let ask = || self.send(url, is_wanted, |store, url| store.info(url).map(|info| stamp_of(&info)));
            let stamp = stamp.map_or_else(ask, Ok)?;
            let kept = |range| cache.get(Key::of(url, stamp, range));
            lacking.retain(|(range, piece)| kept(range).map(|bytes| give(piece, bytes, stamp)).is_none());
        }
        for places in merged(&lacking.iter().map(|(range, _)| range.clone()).collect::<Vec<_>>()) {
            let pieces = &lacking[places];
            let start = pieces[0].0.start;
            let end = pieces.iter().fold(start, |end, (range, _)| end.max(range.end));
            let (bytes, stamp) = self.send(url, is_wanted, |store, url| read_whole_range(store, url, start..end))?;
            let place = |offset: u64| bytes.len().min((offset - start) as usize);
            let part = |range: &Range<u64>| bytes.slice(place(range.start)..place(range.end));
            pieces.iter().for_each(|(range, piece)| _ = give(piece, part(range), stamp));
            if let Some(cache) = cache.filter(|_| stamp.version != NO_VERSION) {
                pieces.iter().for_each(|(range, _)| cache.put(Key::of(url, stamp, range), &part(range)));
            }
        }
        Ok(())
    }
}

fn read_whole_range(store: &dyn Store, url: &str, range: Range<u64>) -> io::Result<(Bytes, Stamp)> {
    let (bytes, info) = store.read(url, range.clone())?;
    let expected = range.end.min(info.len).saturating_sub(range.start);
    if bytes.len() as u64 != expected {
        return Err(io::Error::other(format!("it gave {} bytes of {expected}", bytes.len())));
    }
    Ok((bytes.into(), stamp_of(&info)))
}
