//! Objects behind URLs, as files.
//!
//! A `Store` does single requests. Over it, `requests` retries and keeps the disk cache, and a `session` remembers
//! what is known and what is on its way. No thread that computes or takes Ctrl-C ever calls a store itself.

mod answer;
mod catalogue;
pub mod client;
mod disk_cache;
mod merge;
#[cfg_attr(not(feature = "remote"), path = "no_network.rs")]
mod network;
mod pieces;
mod pool;
pub(super) mod process;
mod requests;
mod retry;
pub mod service;
mod session;

use super::interface::{Extent, FileSystem, Handle, Part, Stamp, Stat};
use super::url::{Url, text_of};
use crate::array::Fault;
use client::Client;
use pool::Urgency;
use requests::Named;
use session::{Held, Session};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Remote(Arc<Session>);

/// Ranges that are fetched ahead. They stay in memory while it lives, and those still on their way end with it.
#[derive(Default)]
#[must_use]
pub struct Lease {
    session: Option<Arc<Session>>,
    held: Vec<Held>,
}

impl Lease {
    /// Returns once all have come. What is wrong with the data itself is told when it is read.
    pub fn wait(&self) -> Result<(), Fault> {
        self.session.iter().try_for_each(|session| self.held.iter().try_for_each(|held| session.wait_for(held)))
    }
}

impl Remote {
    pub fn new(client: Arc<Client>, input: String) -> Remote {
        Remote(Arc::new(Session::new(client, input)))
    }

    pub fn client(&self) -> &Arc<Client> {
        &self.0.requests.client
    }

    /// `None` for a local path.
    pub fn url(&self, path: &Path) -> Option<String> {
        let colon = path.as_os_str().as_encoded_bytes().iter().position(|&byte| byte == b':');
        let text = colon.map(|_| text_of(path))?;
        if let Some(url) = Url::parse(&text) {
            return Some(url.normalised());
        }
        // A caller's store may have no hosts, and the folder above `zip://a.png` is spelled `zip:`.
        let (scheme, rest) = text.split_once(':').filter(|(_, rest)| rest.is_empty() || rest.starts_with('/'))?;
        self.client().own_store(scheme)?;
        Url::parse(&format!("{scheme}://{}", rest.trim_start_matches('/'))).map(Url::normalised)
    }

    fn own_url(&self, path: &Path) -> String {
        self.url(path).unwrap_or_default()
    }

    pub fn guard<T, E: From<Fault>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.0.guard(work)
    }

    pub fn weigh(&self, extent: &Extent) -> u64 {
        self.url(&extent.file).map_or(0, |url| self.0.weigh(&url, &extent.part))
    }

    /// A lease for each group. Neighbours are merged across the groups, and the first group comes first.
    pub fn fetch(&self, groups: Vec<Vec<Extent>>, is_urgent: bool) -> Vec<Lease> {
        let mut leases: Vec<Lease> = groups.iter().map(|_| Lease::default()).collect();
        let extents =
            groups.into_iter().enumerate().flat_map(|(group, all)| all.into_iter().map(move |one| (group, one)));
        let (groups, wanted): (Vec<usize>, Vec<_>) =
            extents.filter_map(|(group, Extent { file, part })| Some((group, (self.url(&file)?, part)))).unzip();
        if !wanted.is_empty() {
            let held = self.0.fetch(&wanted, if is_urgent { Urgency::Now } else { Urgency::Ahead });
            groups.into_iter().zip(held).for_each(|(group, held)| leases[group].held.extend(held));
            leases.iter_mut().for_each(|lease| lease.session = Some(self.0.clone()));
        }
        leases
    }

    pub fn stat_ahead(&self, paths: impl Iterator<Item = PathBuf>) {
        self.0.stat_ahead(&paths.filter_map(|path| self.url(&path)).collect::<Vec<_>>());
    }

    pub fn list_ahead(&self, folder: &Path) {
        self.url(folder).iter().for_each(|url| self.0.list_ahead(url));
    }

    fn object(&self, path: &Path) -> io::Result<Object> {
        let url = self.own_url(path);
        match self.0.stat(&url)? {
            Stat::File(stamp) => Ok(Object { session: self.0.clone(), url: url.into(), stamp }),
            _ => Err(io::ErrorKind::IsADirectory.into()),
        }
    }
}

impl FileSystem for Remote {
    fn stat(&self, path: &Path) -> io::Result<Stat> {
        Ok(self.0.stat(&self.own_url(path))?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let url = self.own_url(folder);
        let entry = |(name, named): &(Box<str>, Named)| (OsString::from(&**name), matches!(named, Named::Folder));
        let names: Vec<_> = self.0.list(&url, |names| names.iter().map(entry).collect())?;
        // A bucket lists any prefix, and a mistaken one must not pass for an empty folder.
        if names.is_empty() && !matches!(self.0.stat(&url)?, Stat::Folder(_)) {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(names)
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        let Object { session, url, stamp } = self.object(file)?;
        let _whole = session.fetch(&[(url.to_string(), Part::Whole)], Urgency::Now);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(stamp.len as usize)?;
        session.read(&url, stamp, 0..stamp.len, |more| bytes.extend_from_slice(more))?;
        Ok(bytes)
    }

    fn open(&self, file: &Path) -> io::Result<Box<dyn Handle>> {
        Ok(Box::new(self.object(file)?))
    }
}

struct Object {
    session: Arc<Session>,
    url: Arc<str>,
    stamp: Stamp,
}

impl Handle for Object {
    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        let Object { session, url, stamp } = self;
        let range_of = |(offset, out): &(u64, &mut [u8])| *offset..offset.saturating_add(out.len() as u64);
        if ranges.iter().map(range_of).any(|range| !range.is_empty() && range.end > stamp.len) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let wanted = || ranges.iter().map(|range| (url.to_string(), Part::Range(range_of(range)))).collect::<Vec<_>>();
        let _together = (ranges.len() > 1).then(|| session.fetch(&wanted(), Urgency::Now));
        for range in ranges {
            let wanted = range_of(range);
            let mut rest = &mut *range.1;
            session.read(url, *stamp, wanted, |bytes| _ = io::Write::write(&mut rest, bytes))?;
        }
        Ok(())
    }

    /// Each read has checked it.
    fn stamp(&self) -> io::Result<Stamp> {
        Ok(self.stamp)
    }
}
