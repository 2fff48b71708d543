//! Where the tars of one input get their members from: the index, else the cache folder, else a scan.

use super::members::{LongTexts, Members};
use super::resident::{Residents, Slot};
use super::scan_cache::{self, CachedScan};
use super::shard::Shard;
use super::summary::{SUMMARIES, Summaries, Summary};
use crate::array::Fault;
use crate::config::{Data, Missing};
use crate::decode::index::{ContentHash, Index};
use crate::engine::DataError;
use crate::settings::Settings;
use crate::sources::listing::portable_name;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

/// The members of so many samples stay in memory under `shuffle buffer`, for the batches that are in flight.
const RESIDENT_SAMPLES: usize = 1 << 20;
/// And at least so many times the buffer's size. One sample in nine million stays in the buffer for longer.
const RESIDENT_BUFFERS: usize = 16;

/// Is called before a scan, or the wait for another process's.
pub type OnScan<'a> = &'a dyn Fn();

/// What is known beforehand of an input's tables.
#[derive(Clone, Copy)]
pub enum Prior<'a> {
    /// Nothing is trusted, and nothing is kept.
    Nothing,
    /// The cache folder, and the index if there is one.
    Kept(Option<&'a Arc<Index>>),
}

/// A shard's part of the index.
pub struct Listed {
    pub members: Members,
    /// Where the entry points of its pictures are.
    pub pictures: Option<Arc<Index>>,
}

pub struct TarSet {
    settings: Settings,
    index: Option<Arc<Index>>,
    cache_folder: Option<PathBuf>,
    /// `None` if all members are read at the start, and stay.
    residents: Option<Residents<Listed>>,
}

/// Hashing all of it would cost more than an index saves, so its version counts too.
pub fn members_key(shard: &Shard, digest: u128) -> ContentHash {
    xxh3_128([digest, shard.stamp.version].map(u128::to_le_bytes).as_flattened()).to_le_bytes()
}

/// It takes no read. `name` is from the input.
pub fn summary_key(shard: &Shard, name: &Path) -> u128 {
    let stamp = [shard.stamp.len.into(), shard.stamp.version].map(u128::to_le_bytes);
    xxh3_128(&[stamp.as_flattened(), &portable_name(name)].concat())
}

/// A damaged entry counts as missing.
pub fn summaries_in(index: &Index) -> Summaries {
    index.table(SUMMARIES).ok().flatten().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

/// For a fuzzer, which would get no table of members past an index's checksum. Gives the count of samples.
pub fn summarise_members(table: &[u8]) -> Option<usize> {
    Members::from_bytes(table).map(|members| Summary::of(&members, &LongTexts::default(), 0).samples)
}

/// Then all members are needed at the start, and are best read many shards at a time.
fn looks_at_every_sample(data: &Data) -> bool {
    let skips = data.source.values().any(|source| source.options().missing == Missing::Skip);
    let chooses = data.only.is_some() || data.split.is_some() || data.conditions().next().is_some();
    skips || chooses || data.weights.is_some() || data.groups.is_some() || data.windows.is_some()
}

fn changed() -> Fault {
    Fault::changed("it has changed, though its size and its time have not; `touch` it, and open it again")
}

/// A shard that was sound and now is not ends the run, as it would have at the start, whatever `on error` says.
fn of_no_sample(fault: Fault) -> Fault {
    if DataError::from(fault.clone()).is_of_a_sample() { Fault::changed(fault) } else { fault }
}

impl TarSet {
    pub fn new(settings: &Settings, prior: Prior) -> TarSet {
        let data = &settings.data;
        let buffer = data.shuffle_buffer.filter(|_| !looks_at_every_sample(data));
        let residents = |buffer: usize| {
            let samples = buffer.saturating_mul(RESIDENT_BUFFERS).max(RESIDENT_SAMPLES);
            // Each thread may be going through a shard of its own.
            Residents::new(samples, 2 * settings.threads.count() + 2)
        };
        let (index, cache_folder) = match prior {
            Prior::Nothing => (None, None),
            Prior::Kept(index) => (index.cloned(), scan_cache::folder()),
        };
        TarSet { settings: settings.clone(), index, cache_folder, residents: buffer.map(residents) }
    }

    fn cached_scan(&self, shard: &Shard) -> Option<CachedScan> {
        Some(CachedScan::of(self.cache_folder.as_ref()?, shard))
    }

    /// The shard's summary. `listed` is the one that the index has. Its members go into `slot`, if they are read.
    pub fn open(
        &self,
        shard: &Shard,
        listed: Option<&Summary>,
        slot: &Arc<Slot<Listed>>,
        on_scan: OnScan,
    ) -> Result<Summary, Fault> {
        if self.residents.is_some() {
            // An index that has no summary of it may still have its members, and otherwise warns.
            let cached = || self.cached_scan(shard).filter(|_| self.index.is_none())?.summary();
            if let Some(summary) = listed.cloned().or_else(cached) {
                return Ok(summary);
            }
        }
        let (summary, members, is_kept) = self.find(shard, listed, on_scan)?;
        slot.set(Some(Arc::new(self.listed(shard, &summary, members))));
        if is_kept {
            self.residents.iter().for_each(|residents| residents.admit(slot, summary.samples));
        }
        Ok(summary)
    }

    /// The members of a shard that is reached. They must be those that its summary promised.
    pub fn reach(&self, shard: &Shard, promised: &Summary, slot: &Arc<Slot<Listed>>) -> Result<Arc<Listed>, Fault> {
        slot.get_or_load(|| {
            let (summary, members, is_kept) = self.find(shard, Some(promised), &|| {}).map_err(of_no_sample)?;
            if summary.digest != promised.digest || !promised.fits(&members) {
                return Err(changed());
            }
            if is_kept {
                self.residents.iter().for_each(|residents| residents.admit(slot, summary.samples));
            }
            Ok(self.listed(shard, &summary, members))
        })
    }

    fn listed(&self, shard: &Shard, summary: &Summary, members: Members) -> Listed {
        let pictures = self.index.as_ref().and_then(|index| index.for_shard(members_key(shard, summary.digest)));
        Listed { members, pictures }
    }

    /// Also tells whether they can be found again without a scan.
    fn find(&self, shard: &Shard, known: Option<&Summary>, on_scan: OnScan) -> Result<(Summary, Members, bool), Fault> {
        // A file's time can be set to anything. An object's version cannot, and its digest takes several requests.
        let trusted = known.filter(|_| shard.is_remote()).map(|summary| summary.digest);
        let probed = std::cell::OnceCell::new();
        let digest = || probed.get_or_init(|| trusted.map_or_else(|| shard.digest(), Ok)).clone();

        if let Some(index) = &self.index {
            let digest = digest()?;
            let bytes = index.look_up(&self.settings, members_key(shard, digest));
            if let Some(members) = bytes.and_then(|bytes| Members::from_bytes(&bytes)) {
                let known = known.filter(|summary| summary.digest == digest && summary.fits(&members)).cloned();
                let summary = known.unwrap_or_else(|| Summary::of(&members, &LongTexts::default(), digest));
                return Ok((summary, members, true));
            }
        }

        let is_current = |(summary, _): &(Summary, Members)| shard.is_remote() || digest() == Ok(summary.digest);
        let cached = self.cached_scan(shard);
        if let Some((summary, members)) = cached.as_ref().and_then(CachedScan::read).filter(is_current) {
            return Ok((summary, members, true));
        }
        on_scan();
        let turn = cached.as_ref().map(CachedScan::take_turn).transpose()?.flatten();
        if let Some((summary, members)) = turn.as_ref().and_then(|turn| turn.read()).filter(is_current) {
            return Ok((summary, members, true));
        }

        let (members, texts) = Members::scan(shard)?;
        let summary = Summary::of(&members, &texts, digest()?);
        let is_kept = turn.is_some_and(|turn| turn.write(&summary, &members).is_ok());
        Ok((summary, members, is_kept))
    }
}
