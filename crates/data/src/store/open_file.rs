//! A file that is read at offsets, by any thread or forked process, and must not change meanwhile.

use crate::array::Fault;
use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// File systems stamp writes with a clock that ticks at least this often.
const CLOCK_TICK: Duration = Duration::from_millis(16);

#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub len: u64,
    pub modified: Option<SystemTime>,
}

impl From<Metadata> for Stamp {
    fn from(about: Metadata) -> Stamp {
        Stamp { len: about.len(), modified: about.modified().ok() }
    }
}

pub struct OpenFile {
    file: File,
    /// What it must stay equal to.
    pub stamp: Stamp,
}

fn unreadable(error: io::Error) -> Fault {
    Fault::unreadable(format!("it cannot be read: {error}; restore it, or correct the path"))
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

impl OpenFile {
    pub fn open(path: &Path) -> Result<OpenFile, Fault> {
        let file = File::open(path).map_err(unreadable)?;
        let stamp = Stamp::from(file.metadata().map_err(unreadable)?);
        // A second write within the same tick would leave the stamp as it is.
        if let Some(age) = stamp.modified.and_then(|modified| modified.elapsed().ok()) {
            std::thread::sleep(CLOCK_TICK.saturating_sub(age));
        }
        Ok(OpenFile { file, stamp })
    }

    /// When it was opened.
    pub fn len(&self) -> u64 {
        self.stamp.len
    }

    /// For reading in order, before the file is shared.
    pub fn stream(&mut self) -> &mut File {
        &mut self.file
    }

    /// What it gives can be trusted only once `check_unchanged` has passed after it.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        read_exact_at(&self.file, out, offset).map_err(unreadable)
    }

    pub fn check_unchanged(&self) -> Result<(), Fault> {
        let now = Stamp::from(self.file.metadata().map_err(unreadable)?);
        if now == self.stamp {
            return Ok(());
        }
        let how = if now.len < self.stamp.len { " and cut short" } else { "" };
        Err(Fault::changed(format!(
            "the file was changed{how} while it was being read; open it again, and save new data under another name"
        )))
    }
}
