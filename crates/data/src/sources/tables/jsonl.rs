//! `.jsonl`: an object on each line.

use super::cell::{TableCell, same_name};
use super::shard::Shard;
use super::text::{Kept, Syntax, TextTable, not_text, open_text};
use crate::array::{DataErrorKind, Fault};
use crate::sources::json;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A longer value stays in the file, and `@OFFSET LENGTH` is kept in its place.
const LONGEST_KEPT: usize = 128;
/// Keys past this many are remembered only if they are wanted.
const MOST_NAMES: usize = 256;

pub struct Jsonl(Arc<Shard>);

fn malformed(error: serde_json::Error) -> Fault {
    let cause = if error.is_eof() { "it ends early".into() } else { format!("see column {}", error.column()) };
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
        let Some(Some(texts)) = kept.columns.get_mut(at) else { continue };
        let value = value.get();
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

/// With no `wanted` names, every column is kept.
pub fn open(shard: &Arc<Shard>, wanted: &[String]) -> Result<TextTable<Jsonl>, Fault> {
    let (mut text, mut offset) = open_text(shard)?;
    let mut kept = Kept::default();
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if text.read_until(b'\n', &mut line).map_err(Fault::unreadable)? == 0 {
            break;
        }
        if !line.trim_ascii().is_empty() {
            let add_strict = |kept: &mut Kept, fault| add_cells(kept, &json::strict(&line).ok_or(fault)?, None, wanted);
            let fault = match add_cells(&mut kept, &line, offset, wanted) {
                Err(fault) if fault.kind == DataErrorKind::Damaged => add_strict(&mut kept, fault).err(),
                added => added.err(),
            };
            kept.end_row(number, fault)?;
        }
        offset = offset.map(|offset| offset + line.len() as u64);
    }
    match kept.first_bad_row().filter(|_| kept.names.is_empty()) {
        Some((row, fault)) => Err(fault.clone().within(format_args!("line {}", kept.lines[row]))),
        None => Ok(TextTable(kept, Jsonl(shard.clone()))),
    }
}

impl Syntax for Jsonl {
    const NESTS: bool = true;

    fn cell<'k>(&self, kept: &'k Kept, row: usize, column: &str) -> Result<TableCell<'k>, Fault> {
        let (outer, keys) = match column.split_once('.').filter(|_| kept.names.iter().all(|name| name != column)) {
            Some((outer, keys)) => (outer, keys.split('.').collect()),
            None => (column, Vec::new()),
        };
        let text = kept.get(row, outer)?;
        let span =
            || text.strip_prefix('@')?.split_once(' ').and_then(|(at, len)| at.parse().ok().zip(len.parse().ok()));
        let value = match span() {
            _ if text.is_empty() => return Ok(TableCell::Missing),
            Some((offset, len)) => Cow::Owned(self.0.read(offset, len)?),
            None => Cow::Borrowed(text.as_bytes()),
        };
        json::admit(&value)?;
        TableCell::from_json(&json::parse(&value).map_err(malformed)?, &keys)
    }

    fn digest(&self) -> Result<u128, Fault> {
        self.0.digest()
    }
}
