//! A `.tar` in WebDataset's layout, read in place. Its columns are its members' extensions.

use super::cell::TableCell;
use super::members::{BLOCK, ELSEWHERE, Kept, Members, checksum};
use super::resident::Slot;
use super::shard::Shard;
use super::summary::{ColumnSummary, Summary};
use super::table::{IndexEntry, Table};
use super::tar_set::{Listed, OnScan, TarSet, members_key, summary_key};
use crate::array::Fault;
use crate::decode::format::has_picture_name;
use crate::decode::index::Index;
use crate::graph::listed;
use crate::sources::json;
use crate::store::file::ReadAt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub struct Tar {
    shard: Arc<Shard>,
    set: Arc<TarSet>,
    summary: Summary,
    /// Under `shuffle buffer`, it is filled only around the time when this shard is read.
    slot: Arc<Slot<Listed>>,
}

/// The extensions that a column may be in, each with the keys that lead into it if it is JSON. `jpg;png` is whichever
/// of them the sample has, and `json.label` a key in its `.json`.
fn readings(column: &str) -> impl Iterator<Item = (&str, Option<Vec<&str>>)> {
    column.split(';').map(str::trim).flat_map(|name| {
        let nested = name.split_once("json.");
        let nested = nested.map(|(start, keys)| (&name[..start.len() + "json".len()], Some(keys.split('.').collect())));
        [(name, name.ends_with("json").then(Vec::new))].into_iter().chain(nested)
    })
}

fn member<'m, 'c>(members: &'m Members, row: usize, column: &'c str) -> Option<(Kept<'m>, Option<Vec<&'c str>>)> {
    readings(column).find_map(|(extension, keys)| Some((members.get(row, extension)?, keys)))
}

/// A member, of which a part is to be read.
struct MemberFile<'t> {
    shard: &'t Shard,
    offset: u64,
    len: u64,
}

impl ReadAt for MemberFile<'_> {
    fn len(&self) -> u64 {
        self.len
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), Fault> {
        if offset.saturating_add(out.len() as u64) > self.len {
            return Err(Fault::damaged("it is cut short; write it again"));
        }
        self.shard.read_at(self.offset + offset, out)
    }
}

impl Tar {
    /// `listed` is the index's summary of it.
    pub fn open(shard: Arc<Shard>, set: &Arc<TarSet>, listed: Option<&Summary>, on_scan: OnScan) -> Result<Tar, Fault> {
        let slot = Arc::default();
        let summary = set.open(&shard, listed, &slot, on_scan)?;
        Ok(Tar { shard, set: set.clone(), summary, slot })
    }

    fn reach(&self) -> Result<Arc<Listed>, Fault> {
        self.set.reach(&self.shard, &self.summary, &self.slot)
    }

    fn key(&self, row: usize) -> Option<String> {
        Some(self.reach().ok()?.members.keys.get(row).to_string())
    }
}

impl Table for Tar {
    fn len(&self) -> usize {
        self.summary.samples
    }

    fn columns(&self) -> &[String] {
        &self.summary.extensions
    }

    fn find(&self, name: &str) -> Result<Option<String>, Fault> {
        // An extension is the same in any letter case, but the keys in a JSON member are not.
        let spelled = |one: &str| match one.to_ascii_lowercase().find("json.") {
            Some(keys) => one[..keys + "json.".len()].to_lowercase() + &one[keys + "json.".len()..],
            None => one.to_lowercase(),
        };
        let name = name.trim_start_matches('.').split(';').map(spelled).collect::<Vec<_>>().join(";");
        let is_there = readings(&name).any(|(extension, _)| self.columns().iter().any(|own| own == extension));
        Ok(is_there.then_some(name))
    }

    fn lacks(&self, name: &str, key: &str) -> Fault {
        let pictures = self.picture_columns();
        let has = listed(self.columns().iter().take(40));
        let guess = self.columns().iter().find(|column| pictures.contains(column) == key.ends_with("image"));
        let guess = guess.map_or("EXTENSION", String::as_str);
        Fault::mismatch(format!(
            "no member has the extension `{name}`, only {has}; name the right one, as in `{key}: {guess}`"
        ))
    }

    fn cell(&self, row: usize, column: &str) -> Result<TableCell<'_>, Fault> {
        let listed = self.reach()?;
        let Some(((member, contents), keys)) = member(&listed.members, row, column) else {
            return Ok(TableCell::Missing);
        };
        if member.len == ELSEWHERE {
            return Err(Fault::unsupported(
                "it is a link, sparse or over 4 GiB; pack the files themselves, with `tar -h --hard-dereference`",
            ));
        }
        let bytes = match contents {
            Some(contents) => contents.to_vec(),
            None => {
                let mut header = [0; BLOCK as usize];
                let bytes = self.shard.read_after(&mut header, member.offset, member.len.into())?;
                if checksum(&header) != member.checksum {
                    let fix = "`touch` it, and make its index again if it has one";
                    return Err(Fault::damaged(format!("it is not where it was when the shard was scanned; {fix}")));
                }
                bytes
            }
        };
        let Some(keys) = keys else { return Ok(TableCell::Bytes(bytes)) };
        let malformed = |error| Fault::damaged(format!("it is no JSON ({error}); write it again"));
        json::admit(&bytes)?;
        TableCell::from_json(&json::parse(&bytes).map_err(malformed)?, &keys)
    }

    fn open_cell(&self, row: usize, column: &str) -> Option<Box<dyn ReadAt + '_>> {
        let listed = self.reach().ok()?;
        let ((member, _), keys) = member(&listed.members, row, column)?;
        let file = MemberFile { shard: &self.shard, offset: member.offset, len: member.len.into() };
        (keys.is_none() && member.len != ELSEWHERE).then(|| Box::new(file) as Box<dyn ReadAt>)
    }

    fn is_missing(&self, row: usize, column: &str) -> bool {
        // Reading the cell then tells what went wrong.
        let Ok(listed) = self.reach() else { return false };
        member(&listed.members, row, column)
            .is_none_or(|(_, keys)| keys.is_some() && self.cell(row, column) == Ok(TableCell::Missing))
    }

    fn has_at_hand(&self, column: &str) -> bool {
        let Ok(listed) = self.reach() else { return false };
        (0..self.len())
            .filter_map(|row| member(&listed.members, row, column))
            .all(|((_, contents), _)| contents.is_some())
    }

    fn ranges(&self, row: usize, column: &str) -> Vec<Range<u64>> {
        let Ok(listed) = self.reach() else { return Vec::new() };
        let stored = member(&listed.members, row, column)
            .filter(|((member, contents), _)| contents.is_none() && member.len != ELSEWHERE);
        Vec::from_iter(stored.map(|((member, _), _)| member.offset - BLOCK..member.offset + u64::from(member.len)))
    }

    fn has_types(&self, column: &str) -> bool {
        column.contains("json")
    }

    fn has_keys(&self) -> bool {
        true
    }

    fn path(&self, _: usize, _: &str) -> Option<String> {
        None
    }

    fn name(&self, row: usize, _: &str) -> Option<String> {
        self.key(row)
    }

    fn file_name(&self, row: usize, column: &str) -> Option<String> {
        let listed = self.reach().ok()?;
        let (extension, _) = readings(column).find(|(extension, _)| listed.members.get(row, extension).is_some())?;
        Some(format!("{}.{extension}", listed.members.keys.get(row)))
    }

    fn place(&self, row: usize) -> String {
        self.key(row).map_or_else(|| format!("sample {row}"), |key| format!("key {key}"))
    }

    fn digest(&self) -> Result<u128, Fault> {
        Ok(self.summary.digest)
    }

    fn picture_columns(&self) -> Vec<String> {
        self.columns().iter().filter(|extension| has_picture_name(format!("a.{extension}").as_ref())).cloned().collect()
    }

    fn index_entry(&self, name: &Path) -> Option<IndexEntry> {
        Some(IndexEntry {
            hash: members_key(&self.shard, self.summary.digest),
            members: self.reach().ok()?.members.to_bytes(),
            summary_key: summary_key(&self.shard, name),
            summary: self.summary.clone(),
        })
    }

    fn picture_index(&self, _: Option<&Arc<Index>>) -> Option<Arc<Index>> {
        self.reach().ok()?.pictures.clone()
    }

    fn summary(&self, column: &str) -> Option<&ColumnSummary> {
        self.summary.column(column).filter(|_| !self.has_types(column) && !column.contains(';'))
    }

    fn is_loaded(&self) -> bool {
        self.slot.get().is_some()
    }

    fn load(&self) -> Result<(), Fault> {
        self.reach().map(drop)
    }
}
