//! Which files of an input are tables, and opening each by its format.

use super::csv::Csv;
use super::jsonl::Jsonl;
use super::parquet::{
    Parquet, {self},
};
use super::pattern::{is_pattern, matches, start_of};
use super::shard::{Handles, Shard};
use super::table::Table;
use super::tar::{Tar, unpacker};
use crate::array::Fault;
use crate::decode::format::is_known;
use crate::decode::index::Index;
use crate::engine::DataError;
use crate::settings::Settings;
use crate::sources::listing::{Listing, has_extension, is_picture, starts_as};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Csv,
    Jsonl,
    Parquet,
    Tar,
}

const EXTENSIONS: [(Format, &[&str]); 4] = [
    (Format::Csv, &["csv", "tsv"]),
    (Format::Jsonl, &["jsonl", "ndjson"]),
    (Format::Parquet, &["parquet", "pq"]),
    (Format::Tar, &["tar", "tgz", "tbz2", "txz"]),
];

impl Format {
    /// A compressed file has one too, so that it is refused for what it is.
    fn of(path: &Path) -> Option<Format> {
        let is_compressed = has_extension(path, &["gz", "bz2", "xz", "zst"]);
        let name = if is_compressed { Path::new(path.file_stem()?) } else { path };
        EXTENSIONS.iter().find(|(_, extensions)| has_extension(name, extensions)).map(|(format, _)| *format)
    }
}

/// The tables of one input, in order.
pub struct TableFiles {
    pub root: PathBuf,
    /// Relative to `root`.
    pub names: Vec<PathBuf>,
}

impl TableFiles {
    /// `None` unless `input` is a table or a pattern.
    pub fn named(input: &Path) -> Result<Option<TableFiles>, DataError> {
        let names = match input.file_name() {
            _ if is_pattern(input) => matches(input).map_err(|fault| DataError::at(input, fault))?,
            Some(name) if Format::of(input).is_some() && input.is_file() && !starts_as(input, 16, is_known) => {
                vec![name.into()]
            }
            _ => return Ok(None),
        };
        Ok(Some(TableFiles { root: start_of(input).to_path_buf(), names }))
    }

    /// `None` unless `folder` has shards and no pictures. Beside tars, Parquet files only describe them.
    pub fn in_folder(folder: &Path) -> Option<TableFiles> {
        let files =
            Listing::of(folder, &|folder, name| Format::of(name).is_some() || is_picture(folder, name)).ok()?.files;
        let formats: Vec<Format> = files.iter().map(|name| Format::of(name)).collect::<Option<_>>()?;
        let format = [Format::Tar, Format::Parquet].into_iter().find(|format| formats.contains(format))?;
        let names = files.into_iter().filter(|name| Format::of(name) == Some(format)).collect();
        Some(TableFiles { root: folder.to_path_buf(), names })
    }

    /// A text table keeps only the `wanted` columns, or all if there are none.
    pub(super) fn open(
        &self,
        settings: &Settings,
        index: Option<&Index>,
        wanted: &[String],
    ) -> Result<Vec<Box<dyn Table>>, DataError> {
        let handles = Arc::new(Handles::default());
        let pages = Arc::new(parquet::Pages::new(settings));
        let open = |path: &Path| -> Result<Box<dyn Table>, Fault> {
            let format = Format::of(path).ok_or_else(|| {
                Fault::mismatch("it is no .tar, .parquet, .csv, .tsv or .jsonl; narrow the pattern, or give a folder")
            })?;
            let shard = Shard::open(path, &handles)?;
            if let Some(command) = unpacker(&shard.start(8)?) {
                let fix = format!("unpack it with `{command}`, which leaves it one file");
                return Err(Fault::unsupported(format!("it is compressed, so it cannot be read in place; {fix}")));
            }
            Ok(match format {
                Format::Csv => Box::new(Csv::open(&shard, wanted)?),
                Format::Jsonl => Box::new(Jsonl::open(&shard, wanted)?),
                Format::Parquet => Box::new(Parquet::open(&shard, &pages)?),
                Format::Tar => Box::new(Tar::open(&shard, settings, index)?),
            })
        };
        let paths = self.names.iter().map(|name| self.root.join(name));
        settings
            .threads
            .map(paths, |path| open(&path).map_err(|fault| DataError::at(&path, fault)))
            .into_iter()
            .collect()
    }
}
