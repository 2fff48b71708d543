//! A file's uncompressed bytes, read from front to back.

use crate::array::Fault;
use crate::decode::reader::Reader;
use crate::store::Lease;
use crate::store::file::unreadable;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, Read};
use std::ops::Range;

pub const GZIP: &[u8] = b"\x1F\x8B";
/// Bytes that are passed over are inflated in pieces of this size.
const PIECE: usize = 64 << 10;

pub enum Content<'a> {
    Plain(&'a Reader<'a>),
    Gzip(Box<Inflating<'a>>),
}

pub struct Inflating<'a> {
    file: &'a Reader<'a>,
    /// A file may be several members, one after another. This is the one that is being read.
    member: Option<GzDecoder<Box<dyn BufRead + 'a>>>,
    position: u64,
    passed: Vec<u8>,
}

fn truncated() -> Fault {
    Fault::damaged("it is truncated: it ends before its last voxel; save or copy it again")
}

fn fault_of(error: io::Error) -> Fault {
    match error.kind() {
        _ if error.get_ref().is_some_and(|cause| cause.is::<Fault>()) => unreadable(error),
        io::ErrorKind::UnexpectedEof => truncated(),
        _ => Fault::damaged(format!("its compressed data is damaged: {error}; save or copy it again")),
    }
}

impl Inflating<'_> {
    fn fill(&mut self, mut out: &mut [u8]) -> Result<(), Fault> {
        while !out.is_empty() {
            let len = self.member.as_mut().ok_or_else(truncated)?.read(out).map_err(fault_of)?;
            if len == 0 {
                self.member = self.member.take().map(|ended| GzDecoder::new(ended.into_inner()));
            }
            self.position += len as u64;
            out = &mut out[len..];
        }
        Ok(())
    }

    fn skip_to(&mut self, offset: u64) -> Result<(), Fault> {
        let mut passed = std::mem::take(&mut self.passed);
        while self.position < offset {
            passed.resize((offset - self.position).min(PIECE as u64) as usize, 0);
            self.fill(&mut passed)?;
        }
        self.passed = passed;
        Ok(())
    }
}

impl<'a> Content<'a> {
    pub fn of(file: &'a Reader<'a>, is_compressed: bool) -> Result<Content<'a>, Fault> {
        if !is_compressed {
            return Ok(Content::Plain(file));
        }
        let member = Some(GzDecoder::new(file.stream(0, file.len())?));
        Ok(Content::Gzip(Box::new(Inflating { file, member, position: 0, passed: Vec::new() })))
    }

    /// Of a remote file, fetches what these ranges need.
    pub fn fetch(&self, ranges: impl Iterator<Item = Range<u64>>) -> Result<Lease, Fault> {
        match self {
            Content::Plain(file) => file.fetch(ranges),
            Content::Gzip(inflating) => inflating.file.fetch(std::iter::once(0..inflating.file.len())),
        }
    }

    /// `offset` must not lie before the end of the last read.
    pub fn read(&mut self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        match self {
            Content::Plain(file) => file.read_into(offset, out),
            Content::Gzip(inflating) => {
                inflating.skip_to(offset)?;
                inflating.fill(out)
            }
        }
    }

    /// Refuses a file that ends sooner, so that no error depends on which part is drawn.
    pub fn check_len(&mut self, len: u64) -> Result<(), Fault> {
        match self {
            Content::Plain(file) if file.len() < len => Err(truncated()),
            Content::Plain(_) => Ok(()),
            Content::Gzip(inflating) => {
                // A whole file of one member ends with its length. Any other has to be inflated to tell.
                let file = inflating.file;
                if *file.read(file.len().saturating_sub(4), 4)? == (len as u32).to_le_bytes() {
                    return Ok(());
                }
                let _fetched = file.fetch(std::iter::once(0..file.len()))?;
                inflating.skip_to(len)?;
                self.check_sum()
            }
        }
    }

    /// After the last voxel: reads on to the checksum that follows it.
    pub fn check_sum(&mut self) -> Result<(), Fault> {
        if let Content::Gzip(inflating) = self
            && let Some(member) = &mut inflating.member
        {
            io::copy(&mut member.take(PIECE as u64), &mut io::sink()).map_err(fault_of)?;
        }
        Ok(())
    }
}
