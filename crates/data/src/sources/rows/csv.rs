//! `.csv` and `.tsv`, as spreadsheets save them.

use super::cell::{Cell, same_name};
use super::shard::Shard;
use super::table::Table;
use super::text::{BUFFER, Kept, not_text, open_text};
use crate::array::Fault;
use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};
use std::cmp::Reverse;
use std::io::Read;
use std::sync::Arc;

const DELIMITERS: [u8; 4] = *b",\t;|";
/// The header is among this many rows at the top.
const TITLE_ROWS: usize = 32;
/// A last row of our own. It is lost only if a quote is left open.
const LAST_ROW: &[u8] = b"\0";

pub struct Csv(Kept);

fn reader<R: Read>(text: R, delimiter: u8, line_end: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .terminator(Terminator::Any(line_end))
        .from_reader(text)
}

fn names(record: &ByteRecord) -> impl Iterator<Item = String> {
    record.iter().map(|name| String::from_utf8_lossy(name).trim().to_string())
}

/// The delimiter and the row that give most of the `wanted` names, or else most names.
fn find_header(start: &[u8], line_end: u8, wanted: &[String]) -> (u8, usize) {
    let candidates = DELIMITERS.into_iter().enumerate().flat_map(|(rank, delimiter)| {
        let rows = reader(start, delimiter, line_end).into_byte_records().take(TITLE_ROWS).flatten().enumerate();
        rows.map(move |(row, record)| {
            let found = wanted.iter().filter(|name| names(&record).any(|other| same_name(name, &other))).count();
            let filled = names(&record).filter(|name| !name.is_empty()).count();
            ((found, filled.min(2), Reverse(row), filled, Reverse(rank)), (delimiter, row))
        })
    });
    candidates.max().map_or((b',', 0), |(_, header)| header)
}

impl Csv {
    /// With no `wanted` names, every column is kept.
    pub fn open(shard: &Arc<Shard>, wanted: &[String]) -> Result<Csv, Fault> {
        let (mut text, _) = open_text(shard)?;
        let start = text.fill_buf().map_err(Fault::unreadable)?;
        let start = &start[..start.len().min(BUFFER)];
        let line_end = if start.contains(&b'\n') || !start.contains(&b'\r') { b'\n' } else { b'\r' };
        let (delimiter, header) = find_header(start, line_end, wanted);
        let end = [&[line_end], LAST_ROW, &[line_end]].concat();
        let mut rows = reader(text.chain(&end[..]), delimiter, line_end);
        let mut kept = Kept::default();
        let mut record = ByteRecord::new();
        let mut line = 0;
        for row in 0.. {
            let first_line = rows.position().line();
            if !rows.read_byte_record(&mut record).map_err(Fault::unreadable)? {
                return Err(Fault::damaged(format!(
                    "line {line} opens a quote that is never closed; close or remove it"
                )));
            }
            if record.len() == 1 && &record[0] == LAST_ROW {
                break;
            }
            line = match rows.position().line() - first_line {
                0 => line + 1,
                1 => first_line,
                lines => {
                    first_line + lines
                        - 1
                        - memchr::memchr_iter(b'\n', record.as_slice()).count().min(lines as usize - 1) as u64
                }
            };
            if row == header {
                for name in names(&record) {
                    kept.add_column(&name, wanted.is_empty() || wanted.iter().any(|other| same_name(&name, other)));
                }
            } else if row > header && !record.as_slice().trim_ascii().is_empty() {
                let fault = add_cells(&mut kept, &record, delimiter).err();
                kept.end_row(line, fault)?;
            }
        }
        Ok(Csv(kept))
    }
}

fn add_cells(kept: &mut Kept, record: &ByteRecord, delimiter: u8) -> Result<(), Fault> {
    if record.iter().skip(kept.names.len()).any(|cell| !cell.trim_ascii().is_empty()) {
        return Err(Fault::damaged(format!(
            "it has {} cells, and the header {}; put quotes around a cell that holds {:?}",
            record.len(),
            kept.names.len(),
            char::from(delimiter)
        )));
    }
    let mut cells = kept.columns.iter_mut().zip(record).filter_map(|(texts, cell)| Some((texts.as_mut()?, cell)));
    cells.try_for_each(|(texts, cell)| texts.push(str::from_utf8(cell).map_err(|_| not_text())?.trim()))
}

impl Table for Csv {
    fn len(&self) -> usize {
        self.0.lines.len()
    }

    fn columns(&self) -> &[String] {
        &self.0.names
    }

    fn cell(&self, row: usize, column: &str) -> Result<Cell<'_>, Fault> {
        self.0.get(row, column).map(|text| if text.is_empty() { Cell::Missing } else { Cell::Text(text.into()) })
    }

    fn place(&self, row: usize) -> String {
        format!("line {}", self.0.lines[row])
    }

    fn digest(&self) -> Result<u128, Fault> {
        Ok(self.0.digest())
    }

    fn is_at_hand(&self) -> bool {
        true
    }

    fn first_bad_row(&self) -> Option<(usize, &Fault)> {
        self.0.first_bad_row()
    }
}
