//! Matches the files of several sources by relative path.

use super::annotated::{CLASS_NAMES, Contents, extension};
use super::band_names::{SEPARATORS, before_band, without_resolution_folder};
use super::clips::{drop_companions, is_whole_clip};
use crate::array::Fault;
use crate::config::{LabelFormat, Missing, SourceOptions};
use crate::decode::foreign::{HOW_TO_GIVE, has_video_name};
use crate::decode::format::{format_names, has_extension, has_picture_name, is_picture, without_extension};
use crate::engine::DataError;
use crate::graph::Kind;
use crate::readers::Readers;
use crate::settings::Settings;
use crate::sources::classes::Naming;
use crate::sources::listing::{Listing, portable_name};
use crate::store::url::Resolve;
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// How nnU-Net's datasets name a scan's first two channels.
const CONTRASTS: [&str; 2] = ["_0000", "_0001"];

/// One field's files.
pub struct FieldFiles {
    pub field: String,
    pub options: SourceOptions,
    /// For COCO, the names of the images that it describes.
    pub listing: Listing,
    pub contents: Contents,
    /// For each sample, its place in `listing.files`.
    pub places: Vec<Option<u32>>,
    /// For one of a field's `bands`. It stands in these files' names before the suffix.
    pub band: Option<String>,
    /// Pairing leaves out what sets a name off from its band or suffix.
    trims_keys: bool,
    readers: Readers,
}

/// GDAL leaves `a.tif.aux.xml` beside a picture.
fn is_sidecar(name: &Path) -> bool {
    name.as_os_str().as_encoded_bytes().ends_with(b".aux.xml")
}

fn has_suffix(readers: &Readers, name: &Path, suffix: &str) -> bool {
    suffix.is_empty() || without_extension(readers, name).as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}

/// The place of the longest of a source's bands that the name has.
fn band_of(readers: &Readers, name: &Path, options: &SourceOptions) -> Option<usize> {
    let bands = options.bands.as_ref()?;
    let stem = without_extension(readers, name);
    let stem = stem.file_name().unwrap_or_default().as_encoded_bytes();
    let stem = stem.strip_suffix(options.suffix.as_deref().unwrap_or_default().as_bytes())?;
    let bands = bands.iter().enumerate().filter(|(_, band)| before_band(stem, band).is_some());
    bands.max_by_key(|(_, band)| band.len()).map(|(place, _)| place)
}

impl FieldFiles {
    pub fn new(field: &str, options: SourceOptions, listing: Listing) -> FieldFiles {
        let places = (0..listing.files.len() as u32).map(Some).collect();
        let contents = Contents::Pictures;
        FieldFiles {
            field: field.to_string(),
            options,
            listing,
            contents,
            places,
            band: None,
            trims_keys: false,
            readers: Readers::default(),
        }
    }

    /// `all` are the config's sources: one that shares this folder keeps the files with its suffix.
    pub fn list(
        settings: &Settings,
        root: &Path,
        field: &str,
        options: &SourceOptions,
        all: &[SourceOptions],
        naming: &Naming,
    ) -> Result<FieldFiles, DataError> {
        let path = if options.path.is_empty() { root.to_path_buf() } else { root.resolve(&options.path) };
        if let Some(key) =
            options.pattern.as_ref().map(|_| "pattern").or(options.separator.as_ref().map(|_| "separator"))
        {
            let message = format!("`{key}` in `data.source.{field}` is for tables; give the table, or remove it");
            return Err(DataError::at(root, Fault::mismatch(message)));
        }
        if options.format.is_some_and(LabelFormat::is_one_file) {
            let (contents, listing) =
                Contents::coco(settings, &path, options, naming).map_err(|problem| DataError::at(&path, problem))?;
            return Ok(FieldFiles { contents, ..FieldFiles::new(field, options.clone(), listing) });
        }
        let suffix = options.suffix.as_deref().unwrap_or_default();
        let neighbours = all.iter().filter(|other| other.path == options.path && other.format == options.format);
        let readers = &settings.readers;
        let taken: Vec<&str> = neighbours
            .clone()
            .filter_map(|other| other.suffix.as_deref())
            .filter(|other| other.len() > suffix.len())
            .collect();
        let is_a_band = |name: &Path| neighbours.clone().any(|other| band_of(readers, name, other).is_some());
        let is_own = |name: &Path| match options.bands {
            Some(_) => band_of(readers, name, options).is_some(),
            None => {
                has_suffix(readers, name, suffix)
                    && !taken.iter().any(|other| has_suffix(readers, name, other))
                    && !is_a_band(name)
            }
        };
        let is_clip = settings.inputs[field].is_stack();
        let is_text = settings.inputs[field].kind == Kind::Text;
        let is_of_its_kind = |folder: &Path, name: &Path| match options.format {
            None if is_text => has_extension(name, &["txt"]),
            Some(format) => {
                has_extension(name, &[extension(format)]) && name != Path::new(CLASS_NAMES) && !is_sidecar(name)
            }
            None if readers.for_name(name).is_some() || (is_clip && has_video_name(name)) => true,
            None => is_picture(&settings.store, folder, name),
        };
        let wanted = |folder: &Path, name: &Path| (is_clip || is_own(name)) && is_of_its_kind(folder, name);
        let mut listing = Listing::of(&settings.store, &path, &wanted)?;
        if is_clip {
            let pages = settings.declared.get(field).and_then(|input| input.pages);
            let is_volume = settings.inputs[field].volume.is_some();
            drop_companions(&mut listing);
            listing.gather_frames(|name| is_whole_clip(readers, name, pages, is_volume));
            let may_have_others = is_volume && suffix == CONTRASTS[0];
            let scans = || listing.files.iter().filter(|_| may_have_others);
            let stems: HashSet<PathBuf> = scans().map(|name| without_extension(readers, name)).collect();
            let is_unread = |name: &&PathBuf| {
                let is_its =
                    |other: &SourceOptions| other.suffix.as_ref().is_some_and(|end| has_suffix(readers, name, end));
                let stem = without_extension(readers, name).to_string_lossy().into_owned();
                // A label of the case `a_0001` is no channel, and has a scan of its own.
                let scan = |case: &str| PathBuf::from(format!("{case}{suffix}"));
                let has_scan = |case: &str| stems.contains(&scan(case));
                stem.strip_suffix(CONTRASTS[1]).is_some_and(has_scan)
                    && !has_scan(&stem)
                    && !is_a_band(name)
                    && !neighbours.clone().any(is_its)
            };
            if let Some(other) = scans().find(is_unread) {
                let message = format!(
                    "`{}` is a second channel, which nothing reads; in `data.source.{field}`, replace `suffix` with \
                     `bands: [\"0000\", \"0001\"]`, or with `bands: [\"0000\"]` for the first alone",
                    other.display()
                );
                return Err(DataError::at(&path, Fault::mismatch(message)));
            }
            listing.files.retain(|name| suffix.len() + taken.len() == 0 || is_own(name));
        }
        let mut bands = options.bands.iter().flatten().enumerate();
        let lacking =
            bands.find(|(place, _)| !listing.files.iter().any(|name| band_of(readers, name, options) == Some(*place)));
        if lacking.is_some() || (listing.files.is_empty() && options.missing != Missing::Empty) {
            let end = [lacking.map_or("", |(_, band)| band), suffix].concat();
            let ending = if end.is_empty() { String::new() } else { format!(" whose name ends in `{end}`") };
            let others = (!end.is_empty()).then(|| Listing::of(&settings.store, &path, &is_of_its_kind)).transpose()?;
            if let Some(other) = others.as_ref().and_then(|others| others.files.first()) {
                let fix = match (lacking, suffix) {
                    (Some(_), "") => "correct `bands`",
                    (Some(_), _) => "correct `bands`, or remove `suffix`,",
                    _ => "correct or remove `suffix`",
                };
                let message = format!(
                    "there is no file{ending} for `{field}` here, only others such as `{}`; add it, or {fix} \
                     in `data.source.{field}`",
                    other.display()
                );
                return Err(DataError::at(&path, Fault::mismatch(message)));
            }
            let named = options.format.map(extension).or(is_text.then_some("txt"));
            let formats = named.map_or_else(format_names, |extension| format!(".{extension}"));
            let has_videos = || {
                Listing::of(&settings.store, &path, &|_, name| has_video_name(name))
                    .is_ok_and(|videos| !videos.files.is_empty())
            };
            let fix = match named {
                None if !is_clip && has_videos() => {
                    format!("to read its videos, add `frames: any` to `inputs.{field}`")
                }
                None => format!("check the path, or give a reader for its files {HOW_TO_GIVE}"),
                Some(_) => "check the path".to_string(),
            };
            let message = format!("there is no {formats} file{ending} for `{field}` here; {fix}");
            return Err(DataError::at(&path, Fault::mismatch(message)));
        }
        let contents = if is_clip {
            Contents::Clips
        } else {
            Contents::of_folder(settings, root, field, options, &listing, naming)?
        };
        Ok(FieldFiles { contents, readers: readers.clone(), ..FieldFiles::new(field, options.clone(), listing) })
    }

    /// One for each of its `bands`, or else itself. `is_beside_bands` if any source of the config has those.
    pub fn by_band(mut self, is_beside_bands: bool) -> Vec<FieldFiles> {
        let Some(bands) = &self.options.bands else { return vec![FieldFiles { trims_keys: is_beside_bands, ..self }] };
        let mut listings: Vec<Listing> = bands.iter().map(|_| Listing::default()).collect();
        let files = std::mem::take(&mut self.listing.files);
        // The first stands for the field, and knows its class folders.
        listings[0] = self.listing;
        for name in files {
            band_of(&self.readers, &name, &self.options)
                .into_iter()
                .for_each(|place| listings[place].files.push(name.clone()));
        }
        let column = |(band, listing): (&String, Listing)| FieldFiles {
            band: Some(band.clone()),
            trims_keys: true,
            readers: self.readers.clone(),
            ..FieldFiles::new(&self.field, self.options.clone(), listing)
        };
        bands.iter().zip(listings).map(column).map(FieldFiles::finest).collect()
    }

    /// Of a band that a scene has in several resolutions, only the finest file stays.
    fn finest(mut self) -> FieldFiles {
        let mut files = std::mem::take(&mut self.listing.files);
        let mut least = HashMap::new();
        for name in &files {
            if let (key, Some(metres)) = self.key_and_metres(name) {
                least.entry(key).and_modify(|least: &mut u32| *least = metres.min(*least)).or_insert(metres);
            }
        }
        files.retain(|name| {
            let (key, metres) = self.key_and_metres(name);
            metres.is_none_or(|metres| metres == least[&key])
        });
        self.places = (0..files.len() as u32).map(Some).collect();
        self.listing.files = files;
        self
    }

    /// Relative to the source's folder.
    pub fn name(&self, sample: usize) -> Option<&Path> {
        self.places[sample].map(|place| self.listing.files[place as usize].as_path())
    }

    /// Relative to the input folder.
    pub fn file(&self, sample: usize) -> Option<PathBuf> {
        let source = Path::new(&self.options.path);
        self.name(sample).map(|name| match self.contents {
            Contents::Coco(_) => source.to_path_buf(),
            Contents::Pictures | Contents::Clips | Contents::Yolo(_) | Contents::Named(_) | Contents::Labelme(_) => {
                source.join(name)
            }
        })
    }

    /// The PNG of a panoptic file's segments, relative to the input folder.
    pub fn segment_file(&self, sample: usize) -> Option<PathBuf> {
        let Contents::Coco(coco) = &self.contents else { return None };
        coco.segment_file(self.places[sample]? as usize, Path::new(&self.options.path))
    }

    pub fn key(&self, name: &Path) -> Vec<u8> {
        self.key_and_metres(name).0
    }

    /// Also the resolution that a band's name or folder tells.
    fn key_and_metres(&self, name: &Path) -> (Vec<u8>, Option<u32>) {
        // A dot in a folder's name starts no extension.
        let is_folder = matches!(self.contents, Contents::Clips)
            && !has_picture_name(name)
            && !is_whole_clip(&self.readers, name, None, false);
        let mut key = portable_name(&if is_folder { name.into() } else { without_extension(&self.readers, name) });
        key.truncate(key.len().saturating_sub(self.options.suffix.as_ref().map_or(0, String::len)));
        let mut metres = None;
        if let Some((before, told)) = self.band.as_ref().and_then(|band| before_band(&key, band)) {
            metres = told;
            key.truncate(before.len());
        }
        if let Some((shorter, told)) = self.trims_keys.then(|| without_resolution_folder(&key)).flatten() {
            metres = metres.or(Some(told));
            key = shorter;
        }
        while self.trims_keys && key.pop_if(|last| SEPARATORS.contains(last)).is_some() {}
        (key, metres)
    }
}

/// Lines the columns up, in the first one's order. Files that it has no partner for come last.
pub fn pair(root: &Path, columns: &mut [FieldFiles]) -> Result<(), DataError> {
    let mut rows: IndexMap<Vec<u8>, Vec<Option<u32>>> = IndexMap::new();
    for (i, column) in columns.iter().enumerate() {
        for (place, name) in column.listing.files.iter().enumerate() {
            let row = rows.entry(column.key(name)).or_insert_with(|| vec![None; columns.len()]);
            if let Some(other) = row[i].replace(place as u32) {
                let both = format!("`{}` and `{}`", column.listing.files[other as usize].display(), name.display());
                let message = format!("{both} would be paired with the same sample; remove or rename one");
                return Err(DataError::at(&root.resolve(&column.options.path), Fault::mismatch(message)));
            }
        }
    }
    let lacks = |row: &[Option<u32>], counts: fn(Missing) -> bool| {
        row.iter().zip(&*columns).any(|(place, column)| place.is_none() && counts(column.options.missing))
    };
    rows.retain(|_, row| !lacks(row, |missing| missing == Missing::Skip));
    if rows.values().all(|row| lacks(row, |missing| missing != Missing::Empty)) {
        let example = |column: &FieldFiles| {
            let role = column.band.as_ref().unwrap_or(&column.field);
            Some(format!("`{}` for `{role}`", column.listing.files.first()?.display()))
        };
        let examples = columns.iter().filter_map(example).collect::<Vec<_>>().join(", ");
        let fix = match columns.iter().any(|column| column.band.is_some()) {
            true => "their folders and names must agree up to the band: rename them, or list their paths in a table",
            false => "rename them, or set `suffix` in `data.source`",
        };
        let message = format!("no file has a partner of the same name: there is {examples}; {fix}");
        return Err(DataError::at(root, Fault::mismatch(message)));
    }
    for (i, column) in columns.iter_mut().enumerate() {
        column.places = rows.values().map(|row| row[i]).collect();
    }
    Ok(())
}
