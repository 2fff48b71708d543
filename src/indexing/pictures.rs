//! The pictures that an index covers.

use crate::array::Fault;
use crate::decode::encoded::read_file;
use crate::decode::index::ContentHash;
use crate::engine::DataError;
use crate::pipeline::Pipeline;
use crate::sources::listing::{Listing, is_picture};
use crate::sources::rows::formats::TableFiles;
use crate::sources::rows::pictures::TablePictures;
use std::path::{Path, PathBuf};

pub enum Pictures {
    Files(Vec<PathBuf>),
    InTables(TablePictures),
}

impl Pictures {
    pub fn of(pipeline: &Pipeline, input: &Path) -> Result<Pictures, DataError> {
        let in_tables = |tables: TableFiles| TablePictures::open(pipeline.settings(), &tables).map(Pictures::InTables);
        if let Some(tables) = TableFiles::named(input)? {
            return in_tables(tables);
        }
        let files: Vec<PathBuf> = match input.is_file() {
            true => Vec::from_iter(is_picture(Path::new(""), input).then(|| input.to_path_buf())),
            false => Listing::of(input, &is_picture)?.files.iter().map(|file| input.join(file)).collect(),
        };
        let shards = files.is_empty().then(|| TableFiles::in_folder(input)).flatten();
        shards.map_or(Ok(Pictures::Files(files)), in_tables)
    }

    pub fn len(&self) -> usize {
        match self {
            Pictures::Files(files) => files.len(),
            Pictures::InTables(cells) => cells.len(),
        }
    }

    /// `None` for an empty cell.
    pub(super) fn read(&self, number: usize) -> Option<Result<Vec<u8>, Fault>> {
        match self {
            Pictures::Files(files) => Some(read_file(&files[number])),
            Pictures::InTables(cells) => cells.read(number),
        }
    }

    pub(super) fn place(&self, number: usize) -> String {
        match self {
            Pictures::Files(files) => files[number].display().to_string(),
            Pictures::InTables(cells) => cells.place(number),
        }
    }

    /// Those of the tars that hold them.
    pub(super) fn entries(&self) -> impl Iterator<Item = (ContentHash, Vec<u8>)> {
        let tables = if let Pictures::InTables(cells) = self { Some(cells) } else { None };
        tables.into_iter().flat_map(TablePictures::entries)
    }
}
