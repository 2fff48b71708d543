//! The pictures in tables, for an index.

use super::cell::Cell;
use super::field::file_in;
use super::formats::TableFiles;
use super::table::Table;
use crate::array::Fault;
use crate::decode::index::ContentHash;
use crate::engine::DataError;
use crate::settings::Settings;
use std::path::{Path, PathBuf};

struct PictureTable {
    path: PathBuf,
    table: Box<dyn Table>,
    columns: Vec<String>,
    /// The number of its first cell.
    first: usize,
}

pub struct TablePictures {
    parts: Vec<PictureTable>,
    len: usize,
}

impl TablePictures {
    pub fn open(settings: &Settings, files: &TableFiles) -> Result<TablePictures, DataError> {
        let mut parts = Vec::new();
        let mut len = 0;
        for (name, table) in files.names.iter().zip(files.open(settings, None, &[])?) {
            let columns = table.picture_columns();
            let first = len;
            len += columns.len() * table.len();
            parts.push(PictureTable { path: files.root.join(name), table, columns, first });
        }
        Ok(TablePictures { parts, len })
    }

    /// The cells that may hold a picture.
    pub fn len(&self) -> usize {
        self.len
    }

    fn locate(&self, number: usize) -> (&PictureTable, usize, &str) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= number) - 1];
        let cell = number - part.first;
        let width = part.columns.len();
        (part, cell / width, &part.columns[cell % width])
    }

    /// `None` for an empty cell.
    pub fn read(&self, number: usize) -> Option<Result<Vec<u8>, Fault>> {
        let (PictureTable { path, table, .. }, row, column) = self.locate(number);
        let cell = Some(table.cell(row, column)).filter(|cell| *cell != Ok(Cell::Missing))?;
        Some(cell.and_then(|cell| Ok(file_in(cell, path.parent().unwrap_or(Path::new("")))?.whole()?.into_owned())))
    }

    pub fn place(&self, number: usize) -> String {
        let (PictureTable { path, table, .. }, row, column) = self.locate(number);
        format!("{}, {}: `{}`", path.display(), table.place(row), table.path(row, column).as_deref().unwrap_or(column))
    }

    /// What makes the tables themselves open faster.
    pub fn entries(&self) -> impl Iterator<Item = (ContentHash, Vec<u8>)> {
        self.parts.iter().filter_map(|part| part.table.index_entry())
    }
}
