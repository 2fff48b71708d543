//! Which files of an input are tables, and opening each by its format.

use super::parquet::{self, Parquet};
use super::shard::{Handles, Shard};
use super::table::Table;
use super::tar::{Tar, unpacker};
use super::{csv, jsonl};
use crate::array::Fault;
use crate::decode::format::{has_extension, is_picture, one_of, starts_as_picture};
use crate::decode::index::Index;
use crate::engine::DataError;
use crate::settings::Settings;
use crate::sources::listing::Listing;
use crate::store::Stores;
use crate::store::file::ReadAt;
use crate::store::pattern::{is_pattern, matches, root_of};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One file of an input, and what all of them share.
struct Opening<'a> {
    shard: Arc<Shard>,
    settings: &'a Settings,
    index: Option<&'a Index>,
    wanted: &'a [String],
    pages: &'a Arc<parquet::PageCache>,
}

type OpenFormat = fn(Opening) -> Result<Box<dyn Table>, Fault>;

/// Each format's extensions, and how it is opened.
const FORMATS: &[(&[&str], OpenFormat)] = &[
    (&["tar", "tgz", "tbz2", "txz"], |file| Ok(Box::new(Tar::open(&file.shard, file.settings, file.index)?))),
    (&["parquet", "pq"], |file| Ok(Box::new(Parquet::open(&file.shard, file.pages)?))),
    (&["csv"], |file| Ok(Box::new(csv::open(&file.shard, file.wanted)?))),
    (&["tsv"], |file| Ok(Box::new(csv::open(&file.shard, file.wanted)?))),
    (&["jsonl", "ndjson"], |file| Ok(Box::new(jsonl::open(&file.shard, file.wanted)?))),
];
/// A folder is searched for this many of the first formats. Beside tars, Parquet files only describe them.
const SHARD_FORMATS: usize = 2;

/// Its place in `FORMATS`. A compressed file has one too, so that it is refused for what it is.
fn format_of(path: &Path) -> Option<usize> {
    let is_compressed = has_extension(path, &["gz", "bz2", "xz", "zst"]);
    let name = if is_compressed { Path::new(path.file_stem()?) } else { path };
    FORMATS.iter().position(|(extensions, _)| has_extension(name, extensions))
}

/// The tables of one input, in order.
pub struct TableFiles {
    pub root: PathBuf,
    /// Relative to `root`.
    pub names: Vec<PathBuf>,
}

impl TableFiles {
    /// `None` unless `input` is a table or a pattern.
    pub fn named(store: &Stores, input: &Path) -> Result<Option<TableFiles>, DataError> {
        let is_table = || format_of(input).is_some() && store.is_file(input) && !starts_as_picture(store, input);
        let names = match input.file_name() {
            _ if is_pattern(store, input) => matches(store, input).map_err(|fault| DataError::at(input, fault))?,
            Some(name) if is_table() => vec![name.into()],
            _ => return Ok(None),
        };
        Ok(Some(TableFiles { root: root_of(store, input).to_path_buf(), names }))
    }

    /// `None` unless `folder` has shards and no pictures.
    pub fn in_folder(store: &Stores, folder: &Path) -> Option<TableFiles> {
        let wanted = |folder: &Path, name: &Path| format_of(name).is_some() || is_picture(store, folder, name);
        let files = Listing::of(store, folder, &wanted).ok()?.files;
        let formats: Vec<usize> = files.iter().map(|name| format_of(name)).collect::<Option<_>>()?;
        let format = formats.into_iter().min().filter(|&format| format < SHARD_FORMATS)?;
        let names = files.into_iter().filter(|name| format_of(name) == Some(format)).collect();
        Some(TableFiles { root: folder.to_path_buf(), names })
    }

    /// A text table keeps only the `wanted` columns, or all if there are none.
    pub fn open(
        &self,
        settings: &Settings,
        index: Option<&Index>,
        wanted: &[String],
    ) -> Result<Vec<Box<dyn Table>>, DataError> {
        let handles = Arc::new(Handles::new(&settings.store));
        let pages = Arc::new(parquet::PageCache::new(settings));
        let open = |path: &Path| -> Result<Box<dyn Table>, Fault> {
            let format = format_of(path).ok_or_else(|| {
                let formats = one_of(FORMATS.iter().map(|(extensions, _)| format!(".{}", extensions[0])));
                Fault::mismatch(format!("it is no {formats}; narrow the pattern, or give a folder"))
            })?;
            let shard = Shard::open(path, &handles)?;
            if let Some(command) = unpacker(&shard.read_up_to(0, 8)?) {
                let fix = format!("unpack it with `{command}`, which leaves it one file");
                return Err(Fault::unsupported(format!("it is compressed, so it cannot be read in place; {fix}")));
            }
            FORMATS[format].1(Opening { shard, settings, index, wanted, pages: &pages })
        };
        let paths = self.names.iter().map(|name| self.root.join(name));
        let tables = settings.threads.map(paths, |path| open(&path).map_err(|fault| DataError::at(&path, fault)));
        tables.into_iter().collect()
    }
}
