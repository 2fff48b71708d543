//! Fetched ranges on a local disk, one file each, which any number of processes share.
//!
//! A full cache keeps what it has. Under shuffling no sample is needed sooner than another, and replacing the least
//! recently used would never hit. Only what has fallen out of use makes room.

use super::process::lock;
use crate::store::interface::Stamp;
use bytes::Bytes;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

/// Nothing outside this folder is ever removed.
const FOLDER: &str = "augspec-ranges-1";
/// Holds the bytes in use. Whoever writes an entry locks it.
const USAGE: &str = "usage";
/// Whoever makes room locks it.
const SWEEP: &str = "sweep";
/// One name, so that what a killed process left is used again.
const PARTIAL: &str = "partial";
/// A file takes whole blocks of the disk.
const BLOCK: u64 = 4096;
/// Another input's entries are out of use after this long, and it is as long between two looks for them.
const OTHERS_IDLE: Duration = Duration::from_secs(10 * 60);
/// The input's own are, once no epoch would be that long: they are of objects that have changed.
const OWN_IDLE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A lock that is held longer is a stopped process's, and the entry is not kept.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Tells a range of one version of one object from all others.
#[derive(Clone, Copy)]
pub struct Key(u128);

impl Key {
    pub fn of(url: &str, stamp: Stamp, range: &Range<u64>) -> Key {
        let numbers = [stamp.version, stamp.len.into(), range.start.into(), range.end.min(stamp.len).into()];
        Key(xxh3_128(&[url.as_bytes(), numbers.map(u128::to_le_bytes).as_flattened()].concat()))
    }

    /// It ends the entry, since a machine that loses power may keep a file's name and not its bytes.
    fn checksum(self, bytes: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(bytes, self.0 as u64).to_le_bytes()
    }
}

pub struct DiskCache {
    root: PathBuf,
    /// The folder of this input's entries.
    own: PathBuf,
    size: u64,
    /// When this process last looked for room. Its threads take turns here.
    swept: Mutex<Option<Instant>>,
}

struct Locked(File);

impl Locked {
    fn open(path: &Path, patience: Duration) -> io::Result<Locked> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let start = Instant::now();
        while let Err(error) = file.try_lock() {
            if start.elapsed() >= patience || matches!(error, fs::TryLockError::Error(_)) {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(Locked(file))
    }

    /// `None` for a new file.
    fn number(&mut self) -> Option<u64> {
        let mut bytes = [0; 8];
        self.0.rewind().and_then(|()| self.0.read_exact(&mut bytes)).ok().map(|()| u64::from_le_bytes(bytes))
    }

    fn set(&mut self, number: u64) -> io::Result<()> {
        self.0.rewind().and_then(|()| self.0.write_all(&number.to_le_bytes()))
    }
}

impl Drop for Locked {
    /// Closing would not do: a forked process may have the file open too.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

fn children(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

impl DiskCache {
    pub fn open(folder: &Path, size: u64, input: &str) -> io::Result<DiskCache> {
        let root = folder.join(FOLDER);
        fs::create_dir_all(folder)?;
        let mut builder = fs::DirBuilder::new();
        // The data may have taken credentials to read.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&root)?;
        File::options().append(true).create(true).open(root.join(USAGE))?;
        let own = root.join(format!("{:016x}", xxh3_64(input.as_bytes())));
        Ok(DiskCache { root, own, size, swept: Mutex::default() })
    }

    fn path(&self, Key(key): Key) -> PathBuf {
        self.own.join(format!("{:02x}/{key:032x}", key as u8))
    }

    pub fn get(&self, key: Key) -> Option<Bytes> {
        let mut file = File::options().read(true).write(true).open(self.path(key)).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (contents, checksum) = bytes.split_last_chunk()?;
        (*checksum == key.checksum(contents)).then_some(())?;
        bytes.truncate(contents.len());
        _ = file.set_modified(SystemTime::now());
        Some(bytes.into())
    }

    /// A disk that is full or gone costs only speed.
    pub fn put(&self, key: Key, bytes: &[u8]) {
        let mut swept = lock(&self.swept);
        let is_full = matches!(self.write(key, bytes), Ok(false));
        if is_full && swept.is_none_or(|time| time.elapsed() > OTHERS_IDLE) {
            *swept = Some(Instant::now());
            drop(swept);
            _ = self.sweep().and_then(|()| self.write(key, bytes));
        }
    }

    /// Returns whether there was room.
    fn write(&self, key: Key, bytes: &[u8]) -> io::Result<bool> {
        let path = self.path(key);
        let checksum = key.checksum(bytes);
        let mut usage = Locked::open(&self.root.join(USAGE), LONGEST_WAIT)?;
        let replaced = path.metadata().map_or(0, |about| about.len().next_multiple_of(BLOCK));
        let cost = ((bytes.len() + checksum.len()) as u64).next_multiple_of(BLOCK);
        // Without a count, entries may be there all the same.
        let used = usage.number().or_else(|| children(&self.root).all(|entry| entry.path().is_file()).then_some(0));
        let used = used.map(|used| used.saturating_sub(replaced).saturating_add(cost));
        let Some(used) = used.filter(|&used| used <= self.size) else { return Ok(false) };
        // First, so that a kill leaves the count too high and never too low.
        usage.set(used)?;
        let partial = self.root.join(PARTIAL);
        let mut file = File::create(&partial)?;
        file.write_all(bytes).and_then(|()| file.write_all(&checksum))?;
        drop(file);
        fs::create_dir_all(path.parent().unwrap_or(&self.own))?;
        fs::rename(partial, path).map(|()| true)
    }

    /// Removes what is out of use or past the size, and counts again. Others go on writing meanwhile.
    fn sweep(&self) -> io::Result<()> {
        let _alone = Locked::open(&self.root.join(SWEEP), Duration::ZERO)?;
        let usage = || Locked::open(&self.root.join(USAGE), LONGEST_WAIT);
        let before = usage()?.number().unwrap_or(0);
        let mut inputs: Vec<PathBuf> = children(&self.root).map(|input| input.path()).collect();
        inputs.sort_by_key(|input| *input != self.own);
        let mut kept = 0;
        for input in inputs {
            let longest_idle = if input == self.own { OWN_IDLE } else { OTHERS_IDLE };
            for entry in children(&input).flat_map(|folder| children(&folder.path())) {
                let about = entry.metadata()?;
                let cost = about.len().next_multiple_of(BLOCK);
                let is_idle = about.modified()?.elapsed().is_ok_and(|idle| idle > longest_idle);
                let is_gone = (is_idle || kept + cost > self.size) && fs::remove_file(entry.path()).is_ok();
                kept += if is_gone { 0 } else { cost };
            }
        }
        let mut usage = usage()?;
        let added = usage.number().unwrap_or(0).saturating_sub(before);
        usage.set(kept + added)
    }
}
