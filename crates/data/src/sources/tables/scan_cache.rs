//! Keeps the scan of a tar in the user's cache folder, for later runs and for the other ranks.
//!
//! Each version of a tar has one file: its summary, then its members, each behind its length and a checksum. So a file
//! that is damaged or half written only counts as missing.

use super::members::Members;
use super::shard::Shard;
use super::summary::Summary;
use crate::array::Fault;
use crate::engine::interrupt;
use etcetera::BaseStrategy;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

/// Another format gets another name.
const FOLDER: &str = "shards-1";
const LOCK_RETRY: Duration = Duration::from_millis(10);

pub fn folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("AUGSPEC_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("augspec"));
    std::path::absolute(chosen.or_else(usual)?.join(FOLDER)).ok()
}

pub struct CachedScan {
    path: PathBuf,
    seed: u64,
}

/// The right to scan one tar. It ends when it is dropped, or with its process.
pub struct Turn<'c> {
    scan: &'c CachedScan,
    file: File,
}

impl CachedScan {
    pub fn of(folder: &Path, shard: &Shard) -> CachedScan {
        // Machines that share a home folder may each have a copy of their own at one place.
        let stamp = [shard.stamp.len.into(), shard.stamp.version].map(u128::to_le_bytes);
        let key = xxh3_128(&[stamp.as_flattened(), &shard.place()].concat());
        CachedScan { path: folder.join(format!("{key:032x}")), seed: key as u64 }
    }

    fn read_piece(&self, mut file: &File) -> Option<Vec<u8>> {
        let mut head = [[0; 8]; 2];
        file.read_exact(head.as_flattened_mut()).ok()?;
        let [len, checksum] = head.map(u64::from_le_bytes);
        let mut piece = Vec::with_capacity(len.min(file.metadata().ok()?.len()) as usize);
        file.take(len).read_to_end(&mut piece).ok()?;
        (xxh3_64_with_seed(&piece, self.seed) == checksum).then_some(piece)
    }

    fn read_summary(&self, file: &File) -> Option<Summary> {
        serde_json::from_slice(&self.read_piece(file)?).ok()
    }

    fn read_both(&self, file: &File) -> Option<(Summary, Members)> {
        Some((self.read_summary(file)?, Members::from_bytes(&self.read_piece(file)?)?))
    }

    pub fn summary(&self) -> Option<Summary> {
        self.read_summary(&File::open(&self.path).ok()?)
    }

    pub fn read(&self) -> Option<(Summary, Members)> {
        self.read_both(&File::open(&self.path).ok()?)
    }

    /// Waits while another process scans this tar. `None` if the cache cannot be written.
    pub fn take_turn(&self) -> Result<Option<Turn<'_>>, Fault> {
        let open = || {
            self.path.parent().map(fs::create_dir_all).transpose()?;
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)
        };
        let Ok(file) = open() else { return Ok(None) };
        // Where there are no locks, each process scans, and all write the same bytes.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            interrupt::poll()?;
            std::thread::sleep(LOCK_RETRY);
        }
        Ok(Some(Turn { scan: self, file }))
    }
}

impl Turn<'_> {
    /// What the process before it wrote.
    pub fn read(&self) -> Option<(Summary, Members)> {
        self.scan.read_both(&self.file)
    }

    pub fn write(mut self, summary: &Summary, members: &Members) -> io::Result<()> {
        let framed = |piece: Vec<u8>| {
            let head = [piece.len() as u64, xxh3_64_with_seed(&piece, self.scan.seed)].map(u64::to_le_bytes);
            [head.as_flattened(), &piece].concat()
        };
        let bytes = [serde_json::to_vec(summary)?, members.to_bytes()].map(framed).concat();
        self.file.rewind()?;
        self.file.write_all(&bytes)?;
        self.file.set_len(bytes.len() as u64)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // A child that was forked meanwhile would go on holding it.
        _ = self.file.unlock();
    }
}
