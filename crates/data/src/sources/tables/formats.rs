//! Which files of an input are tables, and opening each by its format.

use super::parquet::{self, Parquet};
use super::shard::{Handles, Shard, refuse_compressed};
use super::summary::Summaries;
use super::table::Table;
use super::tar::Tar;
use super::tar_set::{OnScan, Prior, TarSet, summaries_in, summary_key};
use super::{csv, jsonl, waiting};
use crate::array::Fault;
use crate::decode::format::{has_extension, one_of, starts_as_picture};
use crate::engine::DataError;
use crate::progress::progress_bar;
use crate::settings::Settings;
use crate::sources::listing::{Listing, two_splits};
use crate::store::Stores;
use crate::store::pattern::{is_pattern, matches, root_of};
use crate::store::url::is_url;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// One file of an input, and what all of them share.
struct Opening<'a> {
    shard: Arc<Shard>,
    /// From the input.
    name: &'a Path,
    tars: &'a Arc<TarSet>,
    /// The index's.
    summaries: &'a Summaries,
    on_scan: OnScan<'a>,
    wanted: &'a [String],
    pages: &'a Arc<parquet::PageCache>,
}

type OpenFormat = fn(Opening) -> Result<Box<dyn Table>, Fault>;

/// Each format's extensions, and how it is opened.
const FORMATS: &[(&[&str], OpenFormat)] = &[
    (&["tar", "tgz", "tbz2", "txz"], |file| {
        let listed = file.summaries.get(&summary_key(&file.shard, file.name));
        Ok(Box::new(Tar::open(file.shard, file.tars, listed, file.on_scan)?))
    }),
    (&["parquet", "pq"], |file| Ok(Box::new(Parquet::open(&file.shard, file.name, file.pages)?))),
    (&["csv"], |file| Ok(Box::new(csv::open(&file.shard, file.wanted)?))),
    (&["tsv"], |file| Ok(Box::new(csv::open(&file.shard, file.wanted)?))),
    (&["jsonl", "ndjson"], |file| Ok(Box::new(jsonl::open(&file.shard, file.wanted)?))),
];
/// A folder is searched for these two.
const TAR: usize = 0;
const PARQUET: usize = 1;
/// So many pictures beside shards may be a dataset card's.
pub const FEW_PICTURES: usize = 32;
/// So many files are opened at a time, at the least. That is mostly waiting.
const LOCAL_AT_ONCE: usize = 4;
pub const REMOTE_AT_ONCE: usize = 32;

/// Its place in `FORMATS`. A compressed file has one too, so that it is refused for what it is.
fn format_of(path: &Path) -> Option<usize> {
    let is_compressed = has_extension(path, &["gz", "bz2", "xz", "zst"]);
    let name = if is_compressed { Path::new(path.file_stem()?) } else { path };
    FORMATS.iter().position(|(extensions, _)| has_extension(name, extensions))
}

/// Spark and its kin keep work in progress in folders such as `_temporary`.
fn is_unfinished(name: &Path) -> bool {
    name.parent().into_iter().flatten().any(|folder| folder.as_encoded_bytes().starts_with(b"_"))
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
            _ if is_pattern(store, input) => {
                let mut names = matches(store, input).map_err(|fault| DataError::at(input, fault))?;
                let pattern = input.strip_prefix(root_of(store, input)).unwrap_or(input);
                names.retain(|name| !is_unfinished(name) || is_unfinished(pattern));
                names
            }
            Some(name) if is_table() => vec![name.into()],
            _ => return Ok(None),
        };
        Ok(Some(TableFiles { root: root_of(store, input).to_path_buf(), names }))
    }

    /// The tars and Parquet files under a folder, whatever they hold.
    pub fn all_shards(store: &Stores, folder: &Path) -> TableFiles {
        let is_shard = |_: &Path, name: &Path| matches!(format_of(name), Some(TAR | PARQUET));
        let mut names = Listing::of(store, folder, &is_shard).unwrap_or_default().files;
        names.retain(|name| !is_unfinished(name));
        // img2dataset describes each tar in a Parquet file of the same name.
        let tars: HashSet<PathBuf> =
            names.iter().filter(|name| format_of(name) == Some(TAR)).map(|name| name.with_extension("")).collect();
        names.retain(|name| format_of(name) == Some(TAR) || !tars.contains(&name.with_extension("")));
        TableFiles { root: folder.to_path_buf(), names }
    }

    /// `None` unless `folder` has shards, and at most a few pictures. They must make one dataset.
    pub fn in_folder(settings: &Settings, folder: &Path) -> Option<Result<TableFiles, DataError>> {
        let shards = TableFiles::all_shards(&settings.store, folder);
        let first = shards.names.first()?;
        if Listing::pictures(&settings.store, folder).ok()?.files.len() > FEW_PICTURES {
            return None;
        }
        let refuse = |message: String| Some(Err(DataError::at(folder, Fault::mismatch(message))));
        if let Some(other) = shards.names.iter().find(|name| format_of(name) != format_of(first)) {
            let both = format!("`{}` and `{}`", first.display(), other.display());
            return refuse(format!("it has shards of two formats, {both}; choose one with a pattern, such as `*.tar`"));
        }
        // A partition that `where` chooses from is a column.
        let is_chosen =
            |part: &&str| settings.data.conditions().any(|(column, _)| part.starts_with(&format!("{column}=")));
        let parts = shards.names.iter().flat_map(|name| name.iter().filter_map(|part| part.to_str()));
        let words =
            parts.filter(|part| !is_chosen(part)).flat_map(|part| part.split(|letter: char| !letter.is_alphabetic()));
        if let Some([one, other]) = two_splits(words) {
            let fix = format!(
                "choose with a pattern, such as `**/*{one}*` or `{one}/*`, or `**/*.{}` for all",
                FORMATS[format_of(first)?].0[0]
            );
            return refuse(format!("it has shards for both `{one}` and `{other}`; {fix}"));
        }
        Some(Ok(shards))
    }

    /// A text table keeps only the `wanted` columns, or all if there are none.
    pub fn open(&self, settings: &Settings, prior: Prior, wanted: &[String]) -> Result<Vec<Box<dyn Table>>, DataError> {
        let handles = Arc::new(Handles::new(&settings.store));
        let pages = Arc::new(parquet::PageCache::new(settings));
        let tars = Arc::new(TarSet::new(settings, prior));
        let summaries = if let Prior::Kept(Some(index)) = prior { summaries_in(index) } else { Summaries::new() };
        // There is none unless a shard has to be scanned.
        let bar = OnceLock::new();
        let new_bar = || progress_bar(self.names.len() as u64, "shards scanned");
        let opened = AtomicU64::new(0);
        let open = |name: &Path, path: &Path| -> Result<Box<dyn Table>, Fault> {
            let format = format_of(path).ok_or_else(|| {
                let formats = one_of(FORMATS.iter().map(|(extensions, _)| format!(".{}", extensions[0])));
                Fault::mismatch(format!("it is no {formats}; narrow the pattern, or give a folder"))
            })?;
            let shard = Shard::open(path, &handles)?;
            // A tar is not read at all if its members are known.
            if format != TAR {
                refuse_compressed(shard.as_ref())?;
            }
            let on_scan = &|| bar.get_or_init(new_bar).tick();
            let opening = Opening { shard, name, tars: &tars, summaries: &summaries, on_scan, wanted, pages: &pages };
            let table = FORMATS[format].1(opening);
            let opened = opened.fetch_add(1, Ordering::Relaxed) + 1;
            bar.get().inspect(|bar| bar.set_position(opened));
            table
        };
        let at_once = if is_url(&self.root) { REMOTE_AT_ONCE } else { LOCAL_AT_ONCE };
        waiting::try_map(at_once.max(settings.threads.count()), &self.names, |name| {
            let path = self.root.join(name);
            open(name, &path).map_err(|fault| DataError::at(&path, fault))
        })
    }
}
