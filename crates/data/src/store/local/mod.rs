//! The machine's own file system.

mod read_ahead;

use super::interface::{FileSystem, Handle, Stamp, Stat};
use read_ahead::ReadAhead;
use std::ffi::OsString;
use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

/// File systems stamp writes with a clock that ticks at least this often.
const CLOCK_TICK: Duration = Duration::from_millis(16);

#[derive(Clone, Default)]
pub struct Local(Arc<ReadAhead>);

/// The version is the time of the last change, in nanoseconds. An index depends on that.
fn stamp_of(about: &Metadata) -> Stamp {
    let changed = about.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Stamp { len: about.len(), version: changed.unwrap_or_default().as_nanos() }
}

impl FileSystem for Local {
    fn stat(&self, path: &Path) -> io::Result<Stat> {
        Ok(match path.metadata()? {
            about if about.is_file() => Stat::File(stamp_of(&about)),
            about if about.is_dir() => Stat::Folder(about.len()),
            _ => Stat::Other,
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let describe = |entry: DirEntry| {
            let kind = entry.file_type()?;
            Ok((entry.file_name(), kind.is_dir() || (kind.is_symlink() && entry.path().is_dir())))
        };
        fs::read_dir(folder)?.map(|entry| describe(entry?)).collect()
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        fs::read(file)
    }

    fn open(&self, file: &Path) -> io::Result<Box<dyn Handle>> {
        Ok(Box::new(File::open(file)?))
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn settle(&self, stamp: Stamp) {
        if let Ok(age) = (UNIX_EPOCH + Duration::from_nanos(stamp.version as u64)).elapsed() {
            std::thread::sleep(CLOCK_TICK.saturating_sub(age));
        }
    }

    fn prefetch(&self, files: &mut dyn Iterator<Item = PathBuf>) {
        self.0.begin(files);
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < out.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut out[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => done += more,
        }
    }
    Ok(())
}

impl Handle for File {
    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        ranges.iter_mut().try_for_each(|(offset, out)| read_exact_at(self, out, *offset))
    }

    fn stamp(&self) -> io::Result<Stamp> {
        Ok(stamp_of(&self.metadata()?))
    }
}
