//! Samples that are files in folders.

mod annotated;
mod band_names;
mod class_folders;
mod clips;
mod labelled;
mod pairing;

use super::listing::{Listing, portable_name};
use super::{SampleSource, names, warn_of_idle_keys};
use crate::array::{Fault, Tensor};
use crate::config::{Missing, OnError, SourceOptions};
use crate::decode::bands::BandReader;
use crate::decode::clip::frames_in;
use crate::decode::encoded::Encoded;
use crate::decode::field::{decode_lazily, text_array};
use crate::decode::foreign::{has_video_name, has_zarr_name};
use crate::decode::format::first_read;
use crate::decode::index::Index;
use crate::engine::{DataError, Sample};
use crate::graph::{Kind, LABEL, listed};
use crate::settings::Settings;
use crate::sources::annotations::objects::add_objects;
use crate::sources::classes::{Classes, Naming, class_in};
use crate::sources::sizes::StoredPicture;
use crate::store::interface::Extent;
use crate::store::url::Resolve;
use annotated::Contents;
use class_folders::ClassFolders;
use labelled::{check_paired, keys, locate_pictures};
use pairing::{FieldFiles, pair};
use std::path::{Path, PathBuf};

pub struct Files {
    settings: Settings,
    root: PathBuf,
    /// Pictures come first: annotations need their size.
    columns: Vec<FieldFiles>,
    /// For each field that has a column for each of its bands.
    bands: Vec<(String, BandReader)>,
    folders: Option<ClassFolders>,
    naming: Naming,
    index: Option<Index>,
}

/// Each field that has files of its own, with its source.
fn sources(settings: &Settings, path: &Path) -> Result<Vec<(String, SourceOptions)>, DataError> {
    let data = &settings.data;
    let inputs = &settings.inputs;
    let is_annotated = |owner: &String| data.source.get(owner).is_some_and(|source| source.options().format.is_some());
    let comes_along =
        |name: &String| (name == LABEL && data.labels.is_some()) || inputs[name].of.as_ref().is_some_and(is_annotated);
    let fields: Vec<&String> =
        inputs.keys().filter(|name| data.source.contains_key(*name) || !comes_along(name)).collect();
    // A text without a source lies beside its picture.
    let (texts, fields): (Vec<&String>, Vec<&String>) =
        fields.into_iter().partition(|name| inputs[*name].kind == Kind::Text && !data.source.contains_key(*name));
    let lacking: Vec<&String> = fields.iter().copied().filter(|name| !data.source.contains_key(*name)).collect();
    let files = fields.iter().filter(|name| inputs[**name].kind != Kind::Text);
    if files.count() > 1 && !lacking.is_empty() {
        let example = fields.iter().map(|name| format!("{name}: FOLDER")).collect::<Vec<_>>().join(", ");
        let fix = format!(
            "name a folder for each input, as in `data: {{source: {{{example}}}}}`, or give an .npz. The input folder \
itself is `.`"
        );
        let message = format!("the config does not say where the files of {} are; {fix}", listed(lacking));
        return Err(DataError::at(path, Fault::mismatch(message)));
    }
    let source =
        |name: &String| (name.clone(), data.source.get(name).map(|source| source.options()).unwrap_or_default());
    let mut sources: Vec<_> = fields.into_iter().map(source).collect();
    sources.sort_by_key(|(name, options)| (options.format.is_some(), inputs[name].kind != Kind::Image));
    let path = sources.first().map(|(_, options)| options.path.clone()).unwrap_or_default();
    let mut beside = SourceOptions::default();
    beside.path = path;
    sources.extend(texts.into_iter().map(|name| (name.clone(), beside.clone())));
    Ok(sources)
}

impl Files {
    pub fn in_folder(settings: &Settings, root: &Path) -> Result<Files, DataError> {
        let sources = sources(settings, root)?;
        let data = &settings.data;
        let all: Vec<SourceOptions> = sources.iter().map(|(_, options)| options.clone()).collect();
        let naming = Naming::of(settings, root)?;
        let bands: Vec<_> =
            sources.iter().filter_map(|(field, _)| Some((field.clone(), BandReader::of(settings, field)?))).collect();
        let mut columns = Vec::new();
        for (field, options) in &sources {
            columns.extend(FieldFiles::list(settings, root, field, options, &all, &naming)?.by_band(!bands.is_empty()));
        }
        if let [pictures, others @ ..] = &mut columns[..]
            && !others.is_empty()
        {
            for column in others.iter_mut().filter(|column| column.options.format.is_some()) {
                locate_pictures(&settings.store, root, pictures, column);
                check_paired(settings, root, pictures, column)?;
            }
            // A note among the captions is no sample without a picture.
            for texts in others.iter_mut().filter(|column| settings.inputs[&column.field].kind == Kind::Text) {
                let keys = keys(pictures);
                let files = std::mem::take(&mut texts.listing.files);
                texts.listing.files = files.into_iter().filter(|name| keys.contains(&texts.key(name))).collect();
            }
            pair(root, &mut columns)?;
        }
        let first = columns.first().ok_or_else(|| {
            DataError::at(root, Fault::mismatch("no input is read from files; declare an image in `inputs`"))
        })?;
        let folder = root.resolve(&first.options.path);
        let folders = data.labels.map(|_| ClassFolders::of(settings, &folder, &first.listing, &naming)).transpose()?;
        let index = Index::find(settings, root);
        let files = Files { settings: settings.clone(), root: root.into(), columns, bands, folders, naming, index };
        if data.on_error == OnError::Fail {
            // What the names alone show is told now, and not hours into the run.
            (0..files.len()).try_for_each(|number| {
                files.check_names(number).map(drop).map_err(|problem| DataError::at(&files.path(number), problem))
            })?;
            files.columns.iter().try_for_each(|column| files.check_lists(column))?;
        }
        Ok(files)
    }

    pub fn single(settings: &Settings, path: &Path) -> Result<Files, DataError> {
        let [(field, _)] = &sources(settings, path)?[..] else {
            let message = "one file cannot fill several inputs; give the folder that holds their sources, or an .npz";
            return Err(DataError::at(path, Fault::mismatch(message)));
        };
        let data = &settings.data;
        let keys = [
            ("source", !data.source.is_empty(), "it is a single file"),
            ("labels", data.labels.is_some(), "a single file has no class folders"),
            ("classes", data.classes.is_some(), "a single file has no labels"),
        ];
        warn_of_idle_keys(settings, path, &keys);
        let listing = Listing { files: vec![path.file_name().unwrap_or_default().into()], ..Listing::default() };
        let columns = vec![FieldFiles::new(field, SourceOptions::default(), listing)];
        let root = path.parent().unwrap_or(path).into();
        let index = Index::find(settings, path);
        Ok(Files {
            settings: settings.clone(),
            root,
            columns,
            bands: Vec::new(),
            folders: None,
            naming: Naming::Unsaid,
            index,
        })
    }

    fn name_in_source(&self, number: usize) -> &Path {
        self.columns.iter().find_map(|column| column.name(number)).unwrap_or(Path::new(""))
    }

    /// The file that stands for the sample in messages.
    fn path(&self, number: usize) -> PathBuf {
        self.root.resolve(self.columns.iter().find_map(|column| column.file(number)).unwrap_or_default())
    }

    /// Returns the sample's class, if folders give one.
    fn check_names(&self, number: usize) -> Result<Option<i64>, Fault> {
        let name = self.name_in_source(number);
        let is_lacking =
            |column: &&FieldFiles| column.places[number].is_none() && column.options.missing != Missing::Empty;
        if let Some(column) = self.columns.iter().find(is_lacking) {
            let source = self.root.resolve(&column.options.path);
            let field = &column.field;
            let of_band = column.band.as_ref().map_or(String::new(), |band| format!(" for the band `{band}`"));
            let choices = if column.options.format.is_some() || self.settings.inputs[field].kind == Kind::Text {
                "`missing: empty` or `missing: skip`"
            } else {
                "`missing: skip`"
            };
            return Err(Fault::mismatch(format!(
                "`{}` has no partner{of_band} in {}; add one, or set {choices} in `data.source.{field}`",
                name.display(),
                source.display()
            )));
        }
        self.folders.as_ref().map(|folders| folders.class(name)).transpose()
    }

    fn check_lists(&self, column: &FieldFiles) -> Result<(), DataError> {
        let Contents::Coco(coco) = &column.contents else { return Ok(()) };
        let path = self.root.resolve(&column.options.path);
        let mut places = column.places.iter().flatten();
        places.try_for_each(|&place| coco.check(place as usize)).map_err(|problem| DataError::at(&path, problem))
    }

    fn add_field(&self, sample: Sample<'static>, column: &FieldFiles, number: usize) -> Result<Sample<'static>, Fault> {
        let settings = &self.settings;
        let name = &column.field;
        let folder = &column.options.path;
        let Some((place, file)) = column.places[number].zip(column.file(number).map(|file| self.root.resolve(file)))
        else {
            if settings.inputs[name].kind == Kind::Text {
                return Ok(sample.with(name, text_array("")));
            }
            return add_objects(settings, sample, name, &column.contents.no_objects());
        };
        match column.contents.objects(settings, name, folder, place as usize, &file)? {
            Some(objects) => add_objects(settings, sample, name, &objects),
            None => Ok(sample.with(name, decode_lazily(settings, name, Encoded::Path(file), self.index.as_ref())?)),
        }
    }

    fn named_classes(&self) -> Option<&Classes> {
        let of_objects = || self.columns.iter().find_map(|column| column.contents.classes());
        self.folders.as_ref().map(|folders| &folders.classes).or_else(of_objects).or(self.naming.declared())
    }
}

impl SampleSource for Files {
    fn len(&self) -> usize {
        self.columns[0].places.len()
    }

    fn names(&self) -> Option<Vec<Vec<u8>>> {
        Some(names::without_shared_folders((0..self.len()).map(|number| self.key(number)).collect()))
    }

    fn key(&self, number: usize) -> Vec<u8> {
        // So that a split does not depend on which bands are read.
        let scene = || self.columns.iter().find_map(|column| Some(column.key(column.name(number)?)));
        self.columns[0]
            .band
            .as_ref()
            .and_then(|_| scene())
            .unwrap_or_else(|| portable_name(self.name_in_source(number)))
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let named = |path: PathBuf| Sample { source: Some(path.display().to_string()), ..Sample::new(index) };
        let mut sample = named(self.path(number));
        let class = self.check_names(number).map_err(|problem| sample.error(None, problem))?;
        for columns in self.columns.chunk_by(|one, other| one.field == other.field) {
            let column = &columns[0];
            if let Some((field, bands)) = self.bands.iter().find(|(field, _)| *field == column.field) {
                let files = columns.iter().filter_map(|band| band.file(number));
                let picture = bands.open(files.map(|file| Ok(Encoded::Path(self.root.resolve(file)))));
                let picture = picture.map_err(|problem| sample.error(None, problem))?;
                sample = sample.with(field, picture);
                continue;
            }
            let blame = |problem| {
                named(column.file(number).map_or_else(|| self.path(number), |file| self.root.resolve(file)))
                    .error(None, problem)
            };
            sample = self.add_field(sample, column, number).map_err(blame)?;
            if let Some(file) = column.file(number).filter(|_| column.field != self.columns[0].field) {
                sample.other_files.push((column.field.clone(), self.root.resolve(file)));
            }
        }
        Ok(class.into_iter().fold(sample, |sample, class| sample.with(LABEL, Tensor::from_slice(vec![], &[class]))))
    }

    fn stored_picture(&self, number: usize) -> Option<StoredPicture<'_>> {
        let is_one_file =
            |first: &&FieldFiles| self.settings.inputs[&first.field].kind.is_raster() && first.band.is_none();
        let pictures = Some(&self.columns[0]).filter(is_one_file)?;
        Some(StoredPicture::File(self.root.resolve(pictures.file(number)?)))
    }

    fn index(&self) -> Option<&Index> {
        self.index.as_ref()
    }

    fn own_files(&self, number: usize) -> Vec<PathBuf> {
        let own = self.columns.iter().filter(|column| !matches!(column.contents, Contents::Coco(_) | Contents::Clips));
        let segments = self.columns.iter().filter_map(|column| column.segment_file(number));
        own.filter_map(|column| column.file(number)).chain(segments).map(|file| self.root.resolve(file)).collect()
    }

    fn extents(&self, numbers: &[usize]) -> Vec<Extent> {
        let mut extents = Vec::new();
        for (&number, column) in numbers.iter().flat_map(|number| self.columns.iter().map(move |one| (number, one))) {
            let Some((place, file)) = column.places[number].zip(column.file(number)) else { continue };
            let file = self.root.resolve(file);
            match &column.contents {
                Contents::Coco(coco) => {
                    extents.extend(coco.ranges(place as usize).map(|one| Extent::range(&file, one)));
                    extents.extend(coco.segment_file(place as usize, &file).map(Extent::whole));
                }
                Contents::Clips if has_video_name(&file) => extents.push(first_read(&self.settings.readers, file)),
                // Only the steps know which frames they take.
                Contents::Clips => {}
                _ => extents.push(first_read(&self.settings.readers, file)),
            }
        }
        extents
    }

    fn files(&self, numbers: &[usize]) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for column in &self.columns {
            let is_clip = matches!(column.contents, Contents::Clips);
            for file in numbers.iter().filter_map(|&number| column.file(number)) {
                match (is_clip && !has_zarr_name(&file)).then(|| frames_in(&self.settings, &self.root.resolve(&file))) {
                    Some(Ok(frames)) => files.extend(frames.iter().map(|name| file.join(name))),
                    _ => files.push(file),
                }
            }
            files.extend(numbers.iter().filter_map(|&number| column.segment_file(number)));
        }
        files.dedup();
        files
    }

    fn unrecorded_classes(&self) -> Option<Vec<String>> {
        let Listing { folders, passed_over, .. } = &self.columns[0].listing;
        let mut names: Vec<String> =
            folders.iter().chain(passed_over).map(|name| name.to_string_lossy().into()).collect();
        names.sort_unstable();
        self.folders.as_ref().map(|_| names)
    }

    fn label(&self, number: usize) -> Option<i64> {
        if let Some(folders) = &self.folders {
            return folders.class(self.name_in_source(number)).ok();
        }
        let file = self.root.resolve(self.columns.iter().find(|column| column.field == LABEL)?.file(number)?);
        class_in(&decode_lazily(&self.settings, LABEL, Encoded::Path(file), None).ok()?)
    }

    fn name(&self, number: usize) -> Option<String> {
        // A picture that is missing has the name that its annotations give it.
        let named = || Path::new(&self.columns[0].options.path).join(self.name_in_source(number));
        let file = self.columns[0].file(number).unwrap_or_else(named);
        Some(String::from_utf8_lossy(&portable_name(file.strip_prefix(".").unwrap_or(&file))).into_owned())
    }

    fn id(&self, number: usize) -> Option<i64> {
        self.columns.iter().find_map(|column| match &column.contents {
            Contents::Coco(coco) => coco.id(column.places[number]? as usize),
            _ => None,
        })
    }

    fn classes(&self) -> &[String] {
        self.named_classes().map(Classes::names).unwrap_or_default()
    }
}
