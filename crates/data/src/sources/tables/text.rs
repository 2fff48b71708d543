//! What the tables that are text share: their encoding, and a compact store for the cells that are used.

use super::cell::TableCell;
use super::shard::Shard;
use super::table::{Table, find_among};
use crate::array::Fault;
use crate::config::text::decode;
use crate::store::file::ReadAt;
use encoding_rs::{Encoding, UTF_8};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Cursor};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128_with_seed;

pub const BUFFER: usize = 256 << 10;

/// The file as UTF-8, and the offset that this starts from, unless it had to be converted.
pub fn open_text(shard: &Arc<Shard>) -> Result<(Box<dyn BufRead>, Option<u64>), Fault> {
    let start = match Encoding::for_bom(&shard.read_up_to(0, 3)?) {
        Some((encoding, _)) if encoding != UTF_8 => {
            let text = decode(&shard.read(0, shard.len())?).map_err(|_| not_text())?;
            return Ok((Box::new(Cursor::new(text)), None));
        }
        mark => mark.map_or(0, |(_, len)| len as u64),
    };
    Ok((Box::new(BufReader::with_capacity(BUFFER, shard.stream(start))), Some(start)))
}

pub fn not_text() -> Fault {
    Fault::unsupported("it is not UTF-8; save the table as UTF-8")
}

/// Many short strings, at four bytes more for each.
#[derive(Default)]
pub struct Texts {
    pub all: String,
    pub ends: Vec<u32>,
}

impl Texts {
    pub fn push(&mut self, text: &str) -> Result<(), Fault> {
        self.all += text;
        let end = u32::try_from(self.all.len());
        self.ends
            .push(end.map_err(|_| Fault::limit("a column has over 4 GiB of text; divide it among several files"))?);
        Ok(())
    }

    pub fn get(&self, i: usize) -> &str {
        let start = i.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.all[start as usize..self.ends[i] as usize]
    }
}

/// The rows of a text table. Only the columns that were asked for keep their cells.
#[derive(Default)]
pub struct Kept {
    pub names: Vec<String>,
    pub columns: Vec<Option<Texts>>,
    pub lines: Vec<u32>,
    /// A malformed line is a bad sample.
    pub faults: BTreeMap<usize, Fault>,
}

impl Kept {
    /// Earlier rows have nothing in it.
    pub fn add_column(&mut self, name: &str, is_kept: bool) {
        self.names.push(name.to_string());
        self.columns.push(is_kept.then(|| Texts { all: String::new(), ends: vec![0; self.lines.len()] }));
    }

    /// Columns that were given no cell get an empty one.
    pub fn end_row(&mut self, line: u64, fault: Option<Fault>) -> Result<(), Fault> {
        self.faults.extend(fault.map(|fault| (self.lines.len(), fault)));
        self.lines.push(line as u32);
        self.columns
            .iter_mut()
            .flatten()
            .filter(|texts| texts.ends.len() < self.lines.len())
            .try_for_each(|texts| texts.push(""))
    }

    pub fn get(&self, row: usize, column: &str) -> Result<&str, Fault> {
        if let Some(fault) = self.faults.get(&row) {
            return Err(fault.clone());
        }
        let texts = self.names.iter().position(|name| name == column).and_then(|at| self.columns[at].as_ref());
        Ok(texts.map_or("", |texts| texts.get(row)))
    }

    pub fn first_bad_row(&self) -> Option<(usize, &Fault)> {
        self.faults.first_key_value().map(|(row, fault)| (*row, fault))
    }
}

/// How a format of text makes cells of what was kept.
pub trait Syntax: Send + Sync {
    /// Whether `outer.key` leads into the cells of the column `outer`.
    const NESTS: bool;
    fn cell<'k>(&self, kept: &'k Kept, row: usize, column: &str) -> Result<TableCell<'k>, Fault>;
    /// Of what was not kept.
    fn digest(&self) -> Result<u128, Fault> {
        Ok(0)
    }
}

pub struct TextTable<S>(pub Kept, pub S);

impl<S: Syntax> Table for TextTable<S> {
    fn len(&self) -> usize {
        self.0.lines.len()
    }

    fn columns(&self) -> &[String] {
        &self.0.names
    }

    fn find(&self, name: &str) -> Result<Option<String>, Fault> {
        match (find_among(self.columns(), name)?, name.split_once('.').filter(|_| S::NESTS)) {
            (None, Some((outer, keys))) => {
                Ok(find_among(self.columns(), outer)?.map(|outer| format!("{outer}.{keys}")))
            }
            (found, _) => Ok(found),
        }
    }

    fn cell(&self, row: usize, column: &str) -> Result<TableCell<'_>, Fault> {
        self.1.cell(&self.0, row, column)
    }

    fn place(&self, row: usize) -> String {
        format!("line {}", self.0.lines[row])
    }

    fn digest(&self) -> Result<u128, Fault> {
        let columns = self.0.columns.iter().flatten();
        Ok(columns.fold(0, |hash, texts| xxh3_128_with_seed(texts.all.as_bytes(), hash as u64)) ^ self.1.digest()?)
    }

    fn has_types(&self, _: &str) -> bool {
        S::NESTS
    }

    fn is_at_hand(&self) -> bool {
        true
    }

    fn first_bad_row(&self) -> Option<(usize, &Fault)> {
        self.0.first_bad_row()
    }
}
