//! A Parquet file as a table, with what Hugging Face's `datasets` adds to it.

use super::chunk::{ShardReader, damaged, fault_of};
use super::column::{ColumnChunk, PageCache};
use super::values::Leaf;
use crate::array::Fault;
use crate::decode::picture::without_panic;
use crate::sources::tables::cell::{TableCell, portable_path};
use crate::sources::tables::shard::Shard;
use crate::sources::tables::table::Table;
use crate::store::file::ReadAt;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

const MAGIC: &[u8] = b"PAR1";

struct ParquetColumn {
    /// Its place among the leaves.
    leaf: usize,
    /// For a picture that is `{bytes, path}`, the leaf of its path.
    path: Option<usize>,
    class_names: Option<Vec<String>>,
}

pub struct Parquet {
    shard: Arc<Shard>,
    pages: Arc<PageCache>,
    /// Each with its chunk in every row group.
    leaves: Vec<(Leaf, Vec<ColumnChunk>)>,
    /// The row after each row group.
    ends: Vec<usize>,
    names: Vec<String>,
    columns: Vec<ParquetColumn>,
    /// The values of the columns after those, which only its folders' names have.
    partition: Vec<TableCell<'static>>,
}

fn read_footer(shard: &Arc<Shard>) -> Result<ParquetMetaData, Fault> {
    if shard.read_up_to(0, 4)? != MAGIC {
        return Err(Fault::damaged("it is no Parquet file, or is encrypted; fetch or write it again, unencrypted"));
    }
    if shard.read(shard.len() - 4, 4)? != MAGIC {
        let len = shard.len();
        return Err(Fault::damaged(format!("it is cut short at byte {len}; copy or write it again, or leave it out")));
    }
    without_panic(|| ParquetMetaDataReader::new().parse_and_finish(&ShardReader::new(shard)).map_err(fault_of))
}

/// The names of a `ClassLabel`, which may be inside lists.
fn class_names(feature: &Value, path: &[&str]) -> Option<Vec<String>> {
    match (feature.get("feature").filter(|_| feature.get("_type").is_some()).or(feature.get(0)), path) {
        (Some(item), _) => class_names(item, path),
        (None, [key, rest @ ..]) => class_names(feature.get(key)?, rest),
        (None, []) => serde_json::from_value(feature.get("names")?.clone()).ok(),
    }
}

/// Hive's columns, from folders such as `label=0`.
fn partition_of(name: &Path) -> impl Iterator<Item = (String, TableCell<'static>)> {
    let folders = name.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    folders.map(|(key, value)| {
        let text = percent_decode_str(value).decode_utf8_lossy().into_owned();
        (
            key.to_string(),
            if text == "__HIVE_DEFAULT_PARTITION__" { TableCell::Missing } else { TableCell::Text(text.into()) },
        )
    })
}

impl Parquet {
    /// `name` is its path from the input.
    pub fn open(shard: &Arc<Shard>, name: &Path, pages: &Arc<PageCache>) -> Result<Parquet, Fault> {
        let footer = read_footer(shard)?;
        let schema = footer.file_metadata().schema_descr();
        let mut ends = Vec::new();
        let leaves = schema.columns().iter().map(|about| (Leaf::new(about.clone(), schema.root_schema()), Vec::new()));
        let mut leaves: Vec<(Leaf, Vec<ColumnChunk>)> = leaves.collect();
        for group in footer.row_groups() {
            let rows = u32::try_from(group.num_rows()).ok().filter(|_| group.num_columns() == leaves.len());
            let rows = rows.ok_or_else(|| damaged("a row group does not fit the schema"))? as usize;
            ends.push(ends.last().unwrap_or(&0) + rows);
            for ((_, chunks), chunk) in leaves.iter_mut().zip(group.columns()) {
                if chunk.num_values() < rows as i64 {
                    return Err(damaged(format_args!(
                        "its footer claims {rows} rows, in a column of {}",
                        chunk.num_values()
                    )));
                }
                // Writers put 0 for a page that is not there.
                let offsets = chunk.dictionary_page_offset().into_iter().chain([chunk.data_page_offset()]);
                let start = offsets.filter(|&at| at > 0).min().unwrap_or(0) as u64;
                let end = start.checked_add(chunk.compressed_size() as u64).filter(|&end| end <= shard.len());
                let end = end.ok_or_else(|| damaged("a column lies outside the file"))?;
                let nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt());
                chunks.push(ColumnChunk::new(start..end, chunk.compression_codec(), rows, nulls != Some(0)));
            }
        }
        let notes = footer.file_metadata().key_value_metadata().into_iter().flatten();
        let note = notes.filter(|note| note.key == "huggingface").find_map(|note| note.value.as_deref());
        let note: Value = note.and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default();
        let mut names = Vec::new();
        let mut columns = Vec::new();
        for (leaf, (Leaf { name, .. }, _)) in leaves.iter().enumerate() {
            let picture = name.strip_suffix(".bytes");
            let path = picture.and_then(|picture| {
                leaves.iter().position(|(other, _)| other.name.strip_suffix(".path") == Some(picture))
            });
            let class_names = class_names(&note["info"]["features"], &name.split('.').collect::<Vec<_>>());
            names.push(picture.unwrap_or(name).to_string());
            columns.push(ParquetColumn { leaf, path, class_names });
        }
        let (keys, partition): (Vec<_>, _) = partition_of(name).filter(|(key, _)| !names.contains(key)).unzip();
        names.extend(keys);
        Ok(Parquet { shard: shard.clone(), pages: pages.clone(), leaves, ends, names, columns, partition })
    }

    fn column(&self, name: &str) -> Option<&ParquetColumn> {
        self.columns.get(self.names.iter().position(|other| other == name)?)
    }

    fn in_partition(&self, name: &str) -> TableCell<'static> {
        let place = self.names[self.columns.len()..].iter().position(|other| other == name);
        place.map_or(TableCell::Missing, |place| self.partition[place].clone())
    }

    /// And the row's place in it.
    fn chunk(&self, leaf: usize, row: usize) -> (&ColumnChunk, usize) {
        let group = self.ends.partition_point(|&end| end <= row);
        let chunk = &self.leaves[leaf].1[group];
        (chunk, row + chunk.rows - self.ends[group])
    }

    fn read(&self, leaf: usize, row: usize) -> Result<TableCell<'static>, Fault> {
        let (chunk, row) = self.chunk(leaf, row);
        chunk.cell(&self.shard, &self.leaves[leaf].0, &self.pages, row)
    }

    fn may_be_null(&self, leaf: usize, row: usize) -> bool {
        self.chunk(leaf, row).0.may_have_nulls
    }
}

fn as_path(cell: Result<TableCell, Fault>) -> Option<String> {
    if let Ok(TableCell::Text(text)) = cell { Some(portable_path(&text)) } else { None }
}

impl Table for Parquet {
    fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn columns(&self) -> &[String] {
        &self.names
    }

    fn cell(&self, row: usize, column: &str) -> Result<TableCell<'_>, Fault> {
        let Some(column) = self.column(column) else { return Ok(self.in_partition(column)) };
        match (self.read(column.leaf, row)?, column.path) {
            (TableCell::Missing, Some(path)) => self.read(path, row),
            (cell, _) => Ok(cell),
        }
    }

    fn is_missing(&self, row: usize, name: &str) -> bool {
        self.column(name).is_none_or(|column| self.may_be_null(column.leaf, row))
            && self.cell(row, name) == Ok(TableCell::Missing)
    }

    fn has_at_hand(&self, name: &str) -> bool {
        self.column(name).is_none()
    }

    fn has_types(&self, name: &str) -> bool {
        self.column(name).is_some()
    }

    fn ranges(&self, row: usize, name: &str) -> Vec<Range<u64>> {
        let Some(&ParquetColumn { leaf, .. }) = self.column(name) else { return Vec::new() };
        let (chunk, row) = self.chunk(leaf, row);
        chunk.ranges(&self.shard, &self.leaves[leaf].0, &self.pages, row)
    }

    fn has_schema(&self) -> bool {
        true
    }

    fn path(&self, row: usize, name: &str) -> Option<String> {
        let &ParquetColumn { leaf, path, .. } = self.column(name)?;
        let may_be_path = !self.leaves[leaf].0.is_binary() || (path.is_some() && self.may_be_null(leaf, row));
        may_be_path.then(|| as_path(self.cell(row, name)))?
    }

    fn name(&self, row: usize, name: &str) -> Option<String> {
        self.column(name)?.path.map_or_else(|| self.path(row, name), |path| as_path(self.read(path, row)))
    }

    fn class_names(&self, column: &str) -> Option<&[String]> {
        self.column(column)?.class_names.as_deref()
    }

    fn place(&self, row: usize) -> String {
        format!("row {row}")
    }

    fn digest(&self) -> Result<u128, Fault> {
        self.shard.digest()
    }

    fn picture_columns(&self) -> Vec<String> {
        let is_picture = |name: &&String| {
            let is_part = name.strip_suffix(".path").is_some_and(|picture| self.column(picture).is_some());
            !is_part && self.has_pictures(name)
        };
        self.names.iter().filter(is_picture).cloned().collect()
    }
}
