//! Which rows of one table make each sample.

use super::cell::TableCell;
use super::field::{FieldColumns, TableField};
use super::formats::TableFiles;
use super::table::Table;
use crate::array::{Fault, Tensor};
use crate::config::{Missing, SamplePer};
use crate::engine::DataError;
use crate::graph::limits;
use crate::plan::field::ragged;
use crate::settings::Settings;
use crate::sources::classes::Classes;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

pub struct OpenTable {
    /// Relative to the root.
    pub name: PathBuf,
    pub path: PathBuf,
    pub table: Box<dyn Table>,
    /// For each field.
    columns: Vec<Vec<String>>,
    /// Each sample's first row, if those are not all.
    rows: Option<Vec<u32>>,
    /// By a first row, those with the other objects of its picture.
    further_rows: FxHashMap<u32, Vec<u32>>,
    /// The number of its first sample.
    pub first: usize,
    /// How many rows the tables before it have.
    pub rows_before: usize,
}

fn find_columns(table: &dyn Table, field: &TableField) -> Result<Vec<String>, Fault> {
    let lacks = |name: &String| table.lacks(name, &format!("data.source.{}", field.name));
    field.columns.iter().map(|name| table.find(name)?.ok_or_else(|| lacks(name))).collect()
}

/// Finds each field's columns. Only `missing` lets a table lack one that another has. `classes` are the config's.
pub fn bind(
    settings: &Settings,
    files: &TableFiles,
    tables: Vec<Box<dyn Table>>,
    fields: &[TableField],
    classes: Option<&Classes>,
) -> Result<Vec<OpenTable>, DataError> {
    let is_somewhere = |field: &TableField| tables.iter().any(|table| find_columns(table.as_ref(), field).is_ok());
    let may_lack: Vec<bool> =
        fields.iter().map(|field| field.missing != Missing::Error && is_somewhere(field)).collect();
    let mut parts = Vec::new();
    let mut first = 0;
    let mut rows_before = 0;
    for (name, table) in files.names.iter().zip(tables) {
        let path = files.root.join(name);
        let find = |(field, &may_lack): (&TableField, &bool)| match find_columns(table.as_ref(), field) {
            Err(_) if may_lack || table.len() == 0 => Ok(field.columns.clone()),
            found => found.map_err(|fault| DataError::at(&path, fault)),
        };
        let columns = fields.iter().zip(&may_lack).map(find).collect::<Result<Vec<_>, _>>()?;
        // A tar's samples were counted, where another table's may be a claim.
        if !table.has_keys() {
            limits::admit_samples(rows_before + table.len()).map_err(|fault| DataError::at(&path, fault))?;
        }
        let further_rows = FxHashMap::default();
        let mut part =
            OpenTable { name: name.clone(), path, table, columns, rows: None, further_rows, first, rows_before };
        part.skip_incomplete_rows(fields, classes);
        if settings.data.sample_per == SamplePer::Picture {
            part.gather_objects(fields);
        }
        first += part.len();
        rows_before += part.table.len();
        parts.push(part);
    }
    Ok(parts)
}

impl OpenTable {
    /// Where the paths in its cells start.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn skip_incomplete_rows(&mut self, fields: &[TableField], classes: Option<&Classes>) {
        let needed: Vec<_> = fields.iter().enumerate().filter(|(_, field)| field.missing == Missing::Skip).collect();
        let is_whole =
            |row: &u32| needed.iter().all(|(i, field)| !field.is_missing(self.columns(*i), *row as usize, classes));
        self.rows = (!needed.is_empty()).then(|| (0..self.table.len() as u32).filter(is_whole).collect());
    }

    /// If it has a row for each object, the rows that name one picture become one sample.
    fn gather_objects(&mut self, fields: &[TableField]) {
        let is_one_object =
            |row| fields.iter().enumerate().find_map(|(i, field)| field.is_one_object(self.columns(i), row));
        let has_objects = !self.table.has_keys() && fields.iter().any(TableField::is_of_objects);
        if !has_objects || self.rows().find_map(is_one_object) != Some(true) {
            return;
        }
        let mut firsts = FxHashMap::default();
        let mut further_rows = FxHashMap::<u32, Vec<u32>>::default();
        let pictures = self.columns(0);
        // A name that is stored beside a picture's bytes may be any word, so those tell.
        let picture = |row| match fields[0].path(pictures, row) {
            Some(path) => Some((path, 0)),
            None => match (fields[0].picture_name(pictures, row)?, pictures.table.cell(row, &pictures.names[0])) {
                (name, Ok(TableCell::Bytes(bytes))) => Some((name, xxhash_rust::xxh3::xxh3_64(&bytes))),
                _ => None,
            },
        };
        let is_first = |&row: &u32| {
            let first = picture(row as usize).map_or(row, |picture| *firsts.entry(picture).or_insert(row));
            if first != row {
                further_rows.entry(first).or_default().push(row);
            }
            first == row
        };
        self.rows = Some(self.rows().map(|row| row as u32).filter(is_first).collect());
        self.further_rows = further_rows;
    }

    pub fn has_gathered(&self) -> bool {
        !self.further_rows.is_empty()
    }

    /// Its samples.
    pub fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.table.len(), Vec::len)
    }

    /// Each sample's first.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(|i| self.row(i))
    }

    pub fn row(&self, i: usize) -> usize {
        self.rows.as_ref().map_or(i, |rows| rows[i] as usize)
    }

    pub fn columns(&self, field: usize) -> FieldColumns<'_> {
        FieldColumns { table: self.table.as_ref(), names: &self.columns[field] }
    }

    pub fn place(&self, row: usize) -> String {
        format!("{}, {}", self.path.display(), self.table.place(row))
    }

    /// Adds the file that the cell names, or else its column.
    pub fn blame(&self, (i, field): (usize, &TableField), row: usize, fault: Fault) -> Fault {
        if field.has_bands() {
            return fault.in_field(&field.name);
        }
        let path = field.path(self.columns(i), row);
        fault.in_field(&path.unwrap_or_else(|| self.columns[i].join(", ")))
    }

    /// A field's array over all rows of the sample that begins at `row`, unless that is in a file.
    pub fn values(&self, (i, field): (usize, &TableField), row: usize) -> Result<Option<Tensor>, Fault> {
        let Some(mut all) = field.values(self.columns(i), row)? else { return Ok(None) };
        for other in self.further_rows(row) {
            let place = self.table.place(other);
            let more = field.values(self.columns(i), other).map_err(|fault| fault.within(&place))?;
            all = match more {
                Some(more) if !field.is_of_objects() && more == all => all,
                Some(more) if field.is_of_objects() && more.bytes().is_empty() => all,
                Some(more) if field.is_of_objects() && all.bytes().is_empty() => more,
                Some(more) if field.is_ragged() => {
                    ragged::rows_of(&[&all, &more]).map_err(|fault| fault.within(&place))?
                }
                Some(more) if field.is_of_objects() && more.shape[1..] == all.shape[1..] => {
                    let shape = [&[all.shape[0] + more.shape[0]], &all.shape[1..]].concat();
                    Tensor::from_bytes(all.dtype, shape, &[all.bytes(), more.bytes()].concat())
                }
                _ => {
                    return Err(Fault::mismatch(format!(
                        "{place} has another object of this picture, and differs here; give the input `of` if it belongs \
                         to the objects, or set `sample per: row` in `data`"
                    )));
                }
            };
        }
        Ok(Some(all))
    }

    /// A digest of these fields' values, one field after another.
    pub fn digest_of(&self, fields: &[(usize, &TableField)]) -> [u8; 32] {
        if let [(i, field)] = fields
            && self.len() == self.table.len()
            && let Some(digest) = field.summarised_digest(self.columns(*i))
        {
            return digest;
        }
        let mut hash = Sha256::new();
        for (&field, row) in fields.iter().flat_map(|field| self.rows().map(move |row| (field, row))) {
            self.values(field, row).into_iter().flatten().for_each(|values| hash.update(values.bytes()));
        }
        hash.finalize().into()
    }

    /// The other rows of the sample that begins at `row`.
    pub fn further_rows(&self, row: usize) -> impl Iterator<Item = usize> {
        self.further_rows.get(&(row as u32)).into_iter().flatten().map(|&other| other as usize)
    }

    /// Whether a sample has several rows.
    pub fn has_further_rows(&self, row: usize) -> bool {
        self.further_rows.contains_key(&(row as u32))
    }
}
