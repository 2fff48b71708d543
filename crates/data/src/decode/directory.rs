//! The directories of tagged values that TIFF files and EXIF blocks are made of.

use super::reader::Reader;
use crate::array::Fault;
use crate::graph::limits;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug)]
pub struct Tag(pub u16, pub &'static str);

/// How a file writes its numbers and offsets.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub is_big_endian: bool,
    /// 4 bytes, or 8 in a BigTIFF.
    offset_len: usize,
}

impl Dialect {
    /// Also gives the offset of the first directory.
    pub fn of(reader: &Reader) -> Result<(Dialect, u64), Fault> {
        let (is_big_endian, offset_len) = match *reader.read(0, 4)? {
            [b'I', b'I', 43, 0] => (false, 8),
            [b'M', b'M', 0, 43] => (true, 8),
            [b'I', b'I', 42, 0] | [b'I', b'I', 0, 42] => (false, 4),
            [b'M', b'M', 0, 42] | [b'M', b'M', 42, 0] => (true, 4),
            _ => return Err(Fault::damaged("it has no TIFF header; replace or remove it")),
        };
        let dialect = Dialect { is_big_endian, offset_len };
        Ok((dialect, dialect.number(&reader.read(offset_len as u64, offset_len as u64)?)))
    }

    pub fn number(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Bytes,
    Unsigned,
    Signed,
    Ratio,
    Float,
}

struct TagValues<'d> {
    notation: Notation,
    size: usize,
    count: u64,
    /// The values if they fit, otherwise their offset.
    slot: &'d [u8],
}

pub struct Directory<'r> {
    reader: &'r Reader<'r>,
    pub dialect: Dialect,
    entries: Cow<'r, [u8]>,
    /// The file ends among its entries.
    pub is_cut_short: bool,
    /// The offset of the following directory, or 0.
    pub next: u64,
}

impl<'r> Directory<'r> {
    pub fn read(reader: &'r Reader<'r>, dialect: Dialect, offset: u64) -> Result<Directory<'r>, Fault> {
        let offset_len = dialect.offset_len as u64;
        let count_len = if dialect.offset_len == 8 { 8 } else { 2 };
        let count = dialect.number(&reader.read(offset, count_len)?);
        // Tags are 16-bit numbers, so there cannot be more of them.
        let start = offset + count_len;
        let len = count.min(1 << 16) * (4 + 2 * offset_len);
        let entries = reader.read(start, len.min(reader.len() - start))?;
        let next = reader.read(start + len, offset_len).map_or(0, |bytes| dialect.number(&bytes));
        Ok(Directory { reader, dialect, is_cut_short: (entries.len() as u64) < len, entries, next })
    }

    fn entry(&self, tag: Tag) -> Option<TagValues<'_>> {
        let Dialect { offset_len, .. } = self.dialect;
        let mut entries = self.entries.chunks_exact(4 + 2 * offset_len);
        let entry = entries.rfind(|entry| self.dialect.number(&entry[..2]) == u64::from(tag.0))?;
        let (notation, size) = match self.dialect.number(&entry[2..4]) {
            1 | 2 | 7 => (Notation::Bytes, 1),
            3 => (Notation::Unsigned, 2),
            4 | 13 => (Notation::Unsigned, 4),
            16 | 18 => (Notation::Unsigned, 8),
            6 => (Notation::Signed, 1),
            8 => (Notation::Signed, 2),
            9 => (Notation::Signed, 4),
            17 => (Notation::Signed, 8),
            5 | 10 => (Notation::Ratio, 8),
            11 => (Notation::Float, 4),
            12 => (Notation::Float, 8),
            _ => return None,
        };
        let (count, slot) = entry[4..].split_at(offset_len);
        Some(TagValues { notation, size, count: self.dialect.number(count), slot }).filter(|entry| entry.count > 0)
    }

    fn values<'d>(&'d self, entry: &TagValues<'d>, most: usize) -> Result<Cow<'d, [u8]>, Fault> {
        let len = entry.count.min(most as u64).saturating_mul(entry.size as u64);
        if entry.count <= (entry.slot.len() / entry.size) as u64 {
            return Ok(entry.slot[..len as usize].into());
        }
        self.reader.read(self.dialect.number(entry.slot), len)
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.entry(tag).is_some()
    }

    pub fn holds_bytes(&self, tag: Tag) -> bool {
        self.entry(tag).is_some_and(|entry| entry.notation == Notation::Bytes)
    }

    /// Empty if the tag is absent.
    pub fn bytes(&self, tag: Tag) -> Result<Cow<'_, [u8]>, Fault> {
        self.entry(tag).map_or(Ok(Cow::default()), |entry| self.values(&entry, usize::MAX))
    }

    /// Up to `most` of the tag's values. Empty if it is absent.
    pub fn numbers(&self, tag: Tag, most: usize) -> Result<Vec<u64>, Fault> {
        let Some(entry) = self.entry(tag) else { return Ok(Vec::new()) };
        if matches!(entry.notation, Notation::Ratio | Notation::Float) {
            return Err(Fault::damaged(format!("it is damaged: its {} is no whole number; replace it", tag.1)));
        }
        let bytes = self.values(&entry, most)?;
        limits::IMAGE.admit(&[bytes.len() / entry.size, size_of::<u64>()])?;
        Ok(bytes.chunks_exact(entry.size).map(|bytes| self.dialect.number(bytes)).collect())
    }

    pub fn number(&self, tag: Tag) -> Result<Option<u64>, Fault> {
        Ok(self.numbers(tag, 1)?.first().copied())
    }

    /// The first values of a tag that should not be negative, in whatever type they are written.
    pub fn reals<const N: usize>(&self, tag: Tag) -> Result<Option<[f64; N]>, Fault> {
        let Some(entry) = self.entry(tag) else { return Ok(None) };
        let number = |bytes: &[u8]| self.dialect.number(bytes);
        let real = |bytes: &[u8]| match (entry.notation, entry.size) {
            (Notation::Ratio, _) => number(&bytes[..4]) as f64 / number(&bytes[4..]) as f64,
            (Notation::Float, 4) => f32::from_bits(number(bytes) as u32).into(),
            (Notation::Float, _) => f64::from_bits(number(bytes)),
            _ => number(bytes) as f64,
        };
        Ok(self.values(&entry, N)?.chunks_exact(entry.size).map(real).collect::<Vec<_>>().try_into().ok())
    }
}
