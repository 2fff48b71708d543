//! The sizes of stored pictures, from their headers or from an index.
//!
//! An index knows a picture by its file's name and length, since reading it is what is to be spared. Its table is
//! sorted records of a key, whose lowest bit says that the picture is transposed, a height and a width.

use super::tables::cell::TableCell;
use super::tables::table::Table;
use crate::decode::format::stored_size;
use crate::decode::index::{ContentHash, Index};
use crate::decode::reader::Reader;
use crate::decode::size::StoredSize;
use crate::store::Stores;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// What an index keeps that table under.
pub const SIZES: ContentHash = *b"picture sizes v1";

type Record = [u8; 12];

/// Where one encoded picture lies.
pub enum StoredPicture<'a> {
    File(PathBuf),
    Bytes(Cow<'a, [u8]>),
    Cell { file: &'a Path, table: &'a dyn Table, row: usize, column: &'a str },
}

fn key_of(record: &Record) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|at| record[at])) & !1
}

impl StoredPicture<'_> {
    fn key(&self, store: &Stores) -> Option<u64> {
        let of_file = |path: &Path| Some(xxh3_64_with_seed(path.file_name()?.as_encoded_bytes(), store.len(path)));
        let key = match self {
            StoredPicture::File(path) => of_file(path)?,
            StoredPicture::Bytes(_) => return None,
            StoredPicture::Cell { file, row, column, .. } => xxh3_64(bytemuck::cast_slice(
                &[of_file(file)?, *row as u64, xxh3_64(column.as_bytes())].map(u64::to_le),
            )),
        };
        Some(key & !1)
    }

    /// `None` if its header does not tell.
    pub fn size(&self, store: &Stores, known: &KnownSizes) -> Option<StoredSize> {
        if let Some(size) = (!known.0.is_empty()).then(|| known.get(self.key(store)?)).flatten() {
            return Some(size);
        }
        match self {
            StoredPicture::File(path) => stored_size(&store.open(path).ok()?),
            StoredPicture::Bytes(bytes) => stored_size(&Reader::Memory(bytes)),
            StoredPicture::Cell { table, row, column, .. } => match table.open_cell(*row, column) {
                Some(cell) => stored_size(cell.as_ref()),
                None => match table.cell(*row, column).ok()? {
                    TableCell::Bytes(bytes) => stored_size(&Reader::Memory(&bytes)),
                    _ => None,
                },
            },
        }
    }

    /// What an index is to keep of it, given its bytes.
    pub fn record(&self, store: &Stores, file: &[u8]) -> Option<Record> {
        let StoredSize { size, is_transposed } = stored_size(&Reader::Memory(file))?;
        let key = self.key(store)? | u64::from(is_transposed);
        let [height, width] = [u16::try_from(size[0]).ok()?, u16::try_from(size[1]).ok()?].map(u16::to_le_bytes);
        [&key.to_le_bytes()[..], &height, &width].concat().try_into().ok()
    }
}

#[derive(Default)]
pub struct KnownSizes(Vec<u8>);

impl KnownSizes {
    /// An index of an earlier release has none.
    pub fn of(index: Option<&Index>) -> KnownSizes {
        KnownSizes(index.and_then(|index| index.table(SIZES).ok()?).unwrap_or_default())
    }

    fn records(&self) -> &[Record] {
        self.0.as_chunks().0
    }

    fn get(&self, key: u64) -> Option<StoredSize> {
        let [first, .., a, b, c, d] = self.records()[self.records().binary_search_by_key(&key, key_of).ok()?];
        let size = [[a, b], [c, d]].map(|side| u16::from_le_bytes(side).into());
        Some(StoredSize { size, is_transposed: first & 1 == 1 })
    }

    /// The table of an index with these records, and with its own for other pictures.
    pub fn renewed(&self, mut records: Vec<Record>) -> Vec<u8> {
        records.sort_unstable_by_key(key_of);
        let is_gone = |old: &&Record| records.binary_search_by_key(&key_of(old), key_of).is_err();
        let mut kept: Vec<Record> = self.records().iter().filter(is_gone).copied().collect();
        // Pictures that differ under one key must be asked themselves.
        let alike = records.chunk_by(|one, other| key_of(one) == key_of(other));
        kept.extend(alike.filter(|all| all.iter().all(|record| *record == all[0])).map(|all| all[0]));
        kept.sort_unstable_by_key(key_of);
        kept.into_flattened()
    }
}
