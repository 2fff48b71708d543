//! `.jsonl`: an object on each line.

use super::cell::{Cell, same_name};
use super::shard::Shard;
use super::table::{Table, find_among};
use super::text::{Kept, not_text, open_text};
use crate::array::Fault;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A longer value stays in the file, and `@OFFSET LENGTH` is kept in its place.
const LONGEST_KEPT: usize = 128;
/// Keys past this many are remembered only if they are wanted.
const MOST_NAMES: usize = 256;

pub struct Jsonl {
    shard: Arc<Shard>,
    kept: Kept,
}

fn malformed(error: serde_json::Error) -> Fault {
    let cause = error.to_string().replace(" at line 1 column ", " at column ");
    Fault::damaged(format!("it is no JSON object ({cause}); write one whole object on each line"))
}

/// `offset` is the line's in the file.
fn add_cells(kept: &mut Kept, line: &[u8], offset: Option<u64>, wanted: &[String]) -> Result<(), Fault> {
    let line = str::from_utf8(line).map_err(|_| not_text())?;
    for (key, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(line.trim_end()).map_err(malformed)? {
        let is_wanted = |name: &String| {
            same_name(name, &key) || name.split_once('.').is_some_and(|(outer, _)| same_name(outer, &key))
        };
        let at = kept.names.iter().position(|name| *name == key).unwrap_or(kept.names.len());
        if at == kept.names.len() && (at < MOST_NAMES || wanted.iter().any(is_wanted)) {
            kept.add_column(&key, wanted.is_empty() || wanted.iter().any(is_wanted));
        }
        let (Some(Some(texts)), value) = (kept.columns.get_mut(at), value.get()) else { continue };
        match offset.filter(|_| value.len() > LONGEST_KEPT) {
            Some(offset) => {
                let start = offset + (value.as_ptr().addr() - line.as_ptr().addr()) as u64;
                texts.push(&format!("@{start} {}", value.len()))?
            }
            None => texts.push(value)?,
        }
    }
    Ok(())
}

impl Jsonl {
    /// With no `wanted` names, every column is kept.
    pub fn open(shard: &Arc<Shard>, wanted: &[String]) -> Result<Jsonl, Fault> {
        let (mut text, mut offset) = open_text(shard)?;
        let mut kept = Kept::default();
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if text.read_until(b'\n', &mut line).map_err(Fault::unreadable)? == 0 {
                break;
            }
            if !line.trim_ascii().is_empty() {
                let fault = add_cells(&mut kept, &line, offset, wanted).err();
                kept.end_row(number, fault)?;
            }
            offset = offset.map(|offset| offset + line.len() as u64);
        }
        match kept.first_bad_row().filter(|_| kept.names.is_empty()) {
            Some((row, fault)) => Err(fault.clone().within(format_args!("line {}", kept.lines[row]))),
            None => Ok(Jsonl { shard: shard.clone(), kept }),
        }
    }
}

impl Table for Jsonl {
    fn len(&self) -> usize {
        self.kept.lines.len()
    }

    fn columns(&self) -> &[String] {
        &self.kept.names
    }

    fn find(&self, name: &str) -> Result<Option<String>, Fault> {
        match (find_among(self.columns(), name)?, name.split_once('.')) {
            (None, Some((outer, keys))) => {
                Ok(find_among(self.columns(), outer)?.map(|outer| format!("{outer}.{keys}")))
            }
            (found, _) => Ok(found),
        }
    }

    fn cell(&self, row: usize, column: &str) -> Result<Cell<'_>, Fault> {
        let (outer, keys) = match column.split_once('.').filter(|_| self.columns().iter().all(|name| name != column)) {
            Some((outer, keys)) => (outer, keys.split('.').collect()),
            None => (column, Vec::new()),
        };
        let text = self.kept.get(row, outer)?;
        let span =
            || text.strip_prefix('@')?.split_once(' ').and_then(|(at, len)| at.parse().ok().zip(len.parse().ok()));
        let value = match span() {
            _ if text.is_empty() => return Ok(Cell::Missing),
            Some((offset, len)) => serde_json::from_slice(&self.shard.read(offset, len)?),
            None => serde_json::from_str(text),
        };
        Cell::from_json(&value.map_err(malformed)?, &keys)
    }

    fn place(&self, row: usize) -> String {
        format!("line {}", self.kept.lines[row])
    }

    fn digest(&self) -> Result<u128, Fault> {
        Ok(self.kept.digest() ^ self.shard.digest()?)
    }

    fn is_at_hand(&self) -> bool {
        true
    }

    fn first_bad_row(&self) -> Option<(usize, &Fault)> {
        self.kept.first_bad_row()
    }
}
