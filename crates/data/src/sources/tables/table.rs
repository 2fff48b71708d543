//! What each format of table or shard gives.

use super::cell::{TableCell, portable_path, same_name};
use super::summary::{ColumnSummary, Summary};
use crate::array::Fault;
use crate::decode::format::{has_picture_name, recognised};
use crate::decode::index::{ContentHash, Index};
use crate::graph::listed;
use crate::graph::problem::nearest;
use crate::store::file::ReadAt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// What an index keeps of a table, so that it opens faster.
pub struct IndexEntry {
    pub hash: ContentHash,
    pub members: Vec<u8>,
    pub summary_key: u128,
    pub summary: Summary,
}

/// Columns are given by the names that `find` returns.
pub trait Table: Send + Sync {
    fn len(&self) -> usize;
    fn columns(&self) -> &[String];
    fn cell(&self, row: usize, column: &str) -> Result<TableCell<'_>, Fault>;
    /// For messages: "line 7".
    fn place(&self, row: usize) -> String;
    /// A hash that tells it from another table of its size.
    fn digest(&self) -> Result<u128, Fault>;

    /// The table's own spelling of a column.
    fn find(&self, name: &str) -> Result<Option<String>, Fault> {
        find_among(self.columns(), name)
    }
    /// The error for a column that is not there.
    fn lacks(&self, name: &str, key: &str) -> Fault {
        let guess = nearest(name, self.columns().iter().map(String::as_str)).unwrap_or("COLUMN");
        let has = listed(self.columns().iter().take(40));
        Fault::mismatch(format!("it has no column `{name}`, only {has}; name the right one, as in `{key}: {guess}`"))
    }
    fn is_missing(&self, row: usize, column: &str) -> bool {
        self.cell(row, column) == Ok(TableCell::Missing)
    }
    /// The path in a cell, if it holds one. No picture is read for it.
    fn path(&self, row: usize, column: &str) -> Option<String> {
        match self.cell(row, column) {
            Ok(TableCell::Text(text)) => Some(portable_path(&text)),
            _ => None,
        }
    }
    /// The bytes of the file that reading a cell is likely to take.
    fn ranges(&self, _row: usize, _column: &str) -> Vec<Range<u64>> {
        Vec::new()
    }
    /// The file in a cell, where a part of it can be read without the rest.
    fn open_cell(&self, _row: usize, _column: &str) -> Option<Box<dyn ReadAt + '_>> {
        None
    }
    /// What the picture in a cell is called.
    fn name(&self, row: usize, column: &str) -> Option<String> {
        self.path(row, column)
    }
    /// The name of the file in a cell, with its extension.
    fn file_name(&self, row: usize, column: &str) -> Option<String> {
        self.name(row, column)
    }
    /// The names that the file gives to a column's numbers.
    fn class_names(&self, _column: &str) -> Option<&[String]> {
        None
    }
    /// Whether its cells are in memory, so that all can be checked before a run.
    fn is_at_hand(&self) -> bool {
        false
    }
    /// Whether a column's cells can all be read without a read for each.
    fn has_at_hand(&self, _column: &str) -> bool {
        self.is_at_hand()
    }
    /// Whether a column tells the text `"2"` from the number.
    fn has_types(&self, _column: &str) -> bool {
        false
    }
    /// Whether all cells of a column have one type, so that the first speaks for all.
    fn has_schema(&self) -> bool {
        false
    }
    /// Whether its names are keys, which are no paths.
    fn has_keys(&self) -> bool {
        false
    }
    /// The first row that is known to be malformed.
    fn first_bad_row(&self) -> Option<(usize, &Fault)> {
        None
    }
    /// Judged by its first rows.
    fn has_pictures(&self, column: &str) -> bool {
        (0..self.len().min(64)).any(|row| match self.cell(row, column) {
            Ok(TableCell::Bytes(bytes)) => recognised(&bytes).is_some(),
            Ok(TableCell::Text(text)) => has_picture_name(Path::new(&*text)),
            _ => false,
        })
    }
    /// For an index, which has no config to name them.
    fn picture_columns(&self) -> Vec<String> {
        self.columns().iter().filter(|column| self.has_pictures(column)).cloned().collect()
    }
    /// `name` is from the input.
    fn index_entry(&self, _name: &Path) -> Option<IndexEntry> {
        None
    }
    /// Where its pictures' entry points are, given the input's index.
    fn picture_index(&self, whole: Option<&Arc<Index>>) -> Option<Arc<Index>> {
        whole.cloned()
    }
    fn summary(&self, _column: &str) -> Option<&ColumnSummary> {
        None
    }
    fn is_loaded(&self) -> bool {
        true
    }
    /// Reads what it has put off. Call it before going through its rows with a method that cannot fail.
    fn load(&self) -> Result<(), Fault> {
        Ok(())
    }
}

/// The very name, or else the one that differs only in letter case.
pub fn find_among(columns: &[String], name: &str) -> Result<Option<String>, Fault> {
    let is_exact = columns.iter().any(|column| column == name);
    let mut found = columns.iter().filter(|column| if is_exact { *column == name } else { same_name(column, name) });
    match (found.next(), found.next()) {
        (Some(_), Some(_)) => Err(Fault::mismatch(format!("two columns are called `{name}`; rename one"))),
        (column, _) => Ok(column.cloned()),
    }
}
