//! `.csv` and `.tsv`, as spreadsheets save them.

use super::cell::{TableCell, same_name};
use super::shard::Shard;
use super::text::{BUFFER, Kept, Syntax, TextTable, not_text, open_text};
use crate::array::Fault;
use crate::decode::format::has_picture_name;
use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};
use std::io::Read;
use std::sync::Arc;

const DELIMITERS: [u8; 4] = *b",\t;|";
/// The header is among this many rows at the top.
const TITLE_ROWS: usize = 32;
/// A last row of our own. It is lost only if a quote is left open.
const LAST_ROW: &[u8] = b"\0";

pub struct Csv;

fn reader<R: Read>(text: R, delimiter: u8, line_end: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).terminator(Terminator::Any(line_end));
    builder.from_reader(text)
}

fn names(record: &ByteRecord) -> impl Iterator<Item = String> {
    record.iter().map(|name| String::from_utf8_lossy(name).trim().to_string())
}

/// The delimiter and the header's row. Each of the top rows is tried with each delimiter.
fn find_header(start: &[u8], line_end: u8, wanted: &[String]) -> (u8, usize) {
    let mut readings = Vec::new();
    for delimiter in DELIMITERS {
        let rows = reader(start, delimiter, line_end).into_byte_records().take(TITLE_ROWS).flatten();
        readings.extend(rows.enumerate().map(|(row, record)| (delimiter, row, record)));
    }
    let found =
        |record: &ByteRecord| wanted.iter().filter(|name| names(record).any(|other| same_name(name, &other))).count();
    let filled = |record: &ByteRecord| names(record).filter(|name| !name.is_empty()).count();
    let mut keep_highest = |measure: &dyn Fn(usize, &ByteRecord) -> usize| {
        let highest = readings.iter().map(|(_, row, record)| measure(*row, record)).max();
        readings.retain(|(_, row, record)| Some(measure(*row, record)) == highest);
    };
    // The header has the wanted names.
    keep_highest(&|_, record| found(record));
    // A title above it has only one cell.
    keep_highest(&|_, record| filled(record).min(2));
    // It comes before the samples.
    keep_highest(&|row, _| TITLE_ROWS - row);
    // Its delimiter gives it the most cells.
    keep_highest(&|_, record| filled(record));
    readings.first().map_or((b',', 0), |&(delimiter, row, _)| (delimiter, row))
}

/// With no `wanted` names, every column is kept.
pub fn open(shard: &Arc<Shard>, wanted: &[String]) -> Result<TextTable<Csv>, Fault> {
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
            return Err(Fault::damaged(format!("line {line} opens a quote that is never closed; close or remove it")));
        }
        if record.len() == 1 && &record[0] == LAST_ROW {
            break;
        }
        line = match rows.position().line() - first_line {
            0 => line + 1,
            1 => first_line,
            lines => {
                // The blank lines before it were read with it.
                let inner_breaks = memchr::memchr_iter(b'\n', record.as_slice()).count() as u64;
                first_line + (lines - 1).saturating_sub(inner_breaks)
            }
        };
        if row == header {
            for name in names(&record) {
                kept.add_column(&name, wanted.is_empty() || wanted.iter().any(|other| same_name(&name, other)));
            }
        } else if row > header && !record.as_slice().trim_ascii().is_empty() {
            if record.iter().any(|cell| holds_rows(cell, delimiter, line_end)) {
                return Err(Fault::damaged(format!(
                    "line {line} opens a quote that takes in the rows after it; put that cell in quotes, and double its own"
                )));
            }
            let fault = add_cells(&mut kept, &record, delimiter).err();
            kept.end_row(line, fault)?;
        }
    }
    Ok(TextTable(kept, Csv))
}

/// A cell may have several lines. But with tabs or a picture's name between delimiters, those are rows.
fn holds_rows(cell: &[u8], delimiter: u8, line_end: u8) -> bool {
    let is_picture = |part: &[u8]| str::from_utf8(part.trim_ascii()).is_ok_and(|part| has_picture_name(part.as_ref()));
    let mut parts = cell.split(|&byte| byte == delimiter || byte == line_end);
    cell.contains(&line_end) && cell.contains(&delimiter) && (delimiter == b'\t' || parts.any(is_picture))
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

impl Syntax for Csv {
    const NESTS: bool = false;

    fn cell<'k>(&self, kept: &'k Kept, row: usize, column: &str) -> Result<TableCell<'k>, Fault> {
        kept.get(row, column)
            .map(|text| if text.is_empty() { TableCell::Missing } else { TableCell::Text(text.into()) })
    }
}
