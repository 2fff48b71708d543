//! The pictures that an index covers: files, or else the cells of tables.

use super::listing::Listing;
use super::sizes::StoredPicture;
use super::tables::cell::TableCell;
use super::tables::field::file_in;
use super::tables::formats::{FEW_PICTURES, TableFiles};
use super::tables::summary::SUMMARIES;
use super::tables::table::Table;
use super::tables::tar_set::{Prior, summaries_in};
use crate::array::Fault;
use crate::decode::encoded::{Encoded, read_file};
use crate::decode::foreign::{Foreign, has_zarr_name, lies_in_zarr};
use crate::decode::format::{has_extension, is_picture};
use crate::decode::index::{ContentHash, Index, section_hash};
use crate::engine::DataError;
use crate::settings::Settings;
use crate::store::interface::Extent;
use crate::store::{Lease, Stores};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

struct PictureTable {
    /// From the input.
    name: PathBuf,
    path: PathBuf,
    table: Box<dyn Table>,
    columns: Vec<String>,
    /// The number of its first cell.
    first: usize,
}

pub struct Pictures {
    store: Stores,
    files: Vec<PathBuf>,
    parts: Vec<PictureTable>,
    /// The files, or the cells that may hold a picture.
    pub len: usize,
}

/// Whether it is or holds what a loader reads and an index does not cover: videos, stored arrays, or a reader's files.
pub fn has_other_samples(settings: &Settings, input: &Path) -> Result<bool, DataError> {
    let Settings { store, readers, .. } = settings;
    let is_such = |name: &Path| {
        lies_in_zarr(name)
            || Foreign::named(name).is_some()
            || has_extension(name, &["npz"])
            || readers.for_name(name).is_some()
    };
    Ok(is_such(input)
        || (store.is_folder(input) && !Listing::of(store, input, &|_, name| is_such(name))?.files.is_empty()))
}

impl Pictures {
    pub fn of(settings: &Settings, input: &Path) -> Result<Pictures, DataError> {
        let store = &settings.store;
        let named = TableFiles::named(store, input)?;
        let files = match named {
            Some(_) => Vec::new(),
            None if store.is_file(input) => {
                Vec::from_iter(is_picture(store, Path::new(""), input).then(|| input.into()))
            }
            None => {
                let pictures = Listing::pictures(store, input)?.files;
                pictures.iter().filter(|file| !has_zarr_name(file)).map(|file| input.join(file)).collect()
            }
        };
        let mut len = files.len();
        let mut parts = Vec::new();
        if let Some(tables) = named.or_else(|| {
            Some(TableFiles::all_shards(store, input))
                .filter(|shards| !shards.names.is_empty() && files.len() <= FEW_PICTURES)
        }) {
            for (name, table) in tables.names.iter().zip(tables.open(settings, Prior::Nothing, &[])?) {
                let columns = table.picture_columns();
                let first = len;
                len += columns.len() * table.len();
                parts.push(PictureTable { name: name.clone(), path: tables.root.join(name), table, columns, first });
            }
        }
        Ok(Pictures { store: store.clone(), files, parts, len })
    }

    fn locate(&self, number: usize) -> (&PictureTable, usize, &str) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= number) - 1];
        let cell = number - part.first;
        let width = part.columns.len();
        (part, cell / width, &part.columns[cell % width])
    }

    /// If they are remote, fetches them for the reads that follow.
    pub fn fetch(&self, numbers: Range<usize>) -> Result<Lease, Fault> {
        let extents = |number: usize| {
            if let Some(file) = self.files.get(number) {
                return vec![Extent::whole(file.clone())];
            }
            let (PictureTable { path, table, .. }, row, column) = self.locate(number);
            if !self.store.is_remote(path) {
                return Vec::new();
            }
            let named = table.path(row, column).and_then(|name| self.store.named_in_cell(path.parent()?, &name).ok());
            let stored = table.ranges(row, column).into_iter().map(|range| Extent::range(path, range));
            stored.chain(named.map(Extent::whole)).collect()
        };
        self.store.fetch(numbers.flat_map(extents))
    }

    /// `None` for an empty cell.
    pub fn read(&self, number: usize) -> Result<Option<Vec<u8>>, Fault> {
        if let Some(file) = self.files.get(number) {
            return read_file(&self.store, file).map(Some);
        }
        let (PictureTable { path, table, .. }, row, column) = self.locate(number);
        let file = match table.cell(row, column)? {
            TableCell::Missing => return Ok(None),
            cell => file_in(&self.store, cell, path.parent().unwrap_or(Path::new("")))?,
        };
        match file {
            Encoded::Bytes(bytes) => Ok(Some(bytes.into_owned())),
            Encoded::Path(file) => read_file(&self.store, &file).map(Some),
        }
    }

    pub fn stored(&self, number: usize) -> StoredPicture<'_> {
        if let Some(file) = self.files.get(number) {
            return StoredPicture::File(file.clone());
        }
        let (PictureTable { path, table, .. }, row, column) = self.locate(number);
        let in_file = table.path(row, column).map(|name| StoredPicture::File(path.with_file_name(name)));
        in_file.unwrap_or(StoredPicture::Cell { file: path, table: table.as_ref(), row, column })
    }

    pub fn place(&self, number: usize) -> String {
        if let Some(file) = self.files.get(number) {
            return file.display().to_string();
        }
        let (PictureTable { path, table, .. }, row, column) = self.locate(number);
        format!("{}, {}: `{}`", path.display(), table.place(row), table.path(row, column).as_deref().unwrap_or(column))
    }

    /// The pictures, in runs. Those of a tar come with the hash of their section of the index.
    pub fn sections(&self) -> impl Iterator<Item = (Range<usize>, Option<ContentHash>)> {
        let of_part = |part: &PictureTable| {
            let numbers = part.first..part.first + part.columns.len() * part.table.len();
            (numbers, part.table.index_entry(&part.name).map(|entry| section_hash(entry.hash)))
        };
        [(0..self.files.len(), None)].into_iter().chain(self.parts.iter().map(of_part))
    }

    /// Gives `add` what makes the tables themselves open faster. The summaries in `old` stay.
    pub fn add_entries(
        &self,
        old: Option<&Index>,
        mut add: impl FnMut(ContentHash, Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut summaries = old.map(summaries_in).unwrap_or_default();
        for entry in self.parts.iter().filter_map(|part| part.table.index_entry(&part.name)) {
            summaries.insert(entry.summary_key, entry.summary);
            add(entry.hash, entry.members)?;
        }
        if summaries.is_empty() { Ok(()) } else { add(SUMMARIES, serde_json::to_vec(&summaries)?) }
    }
}
