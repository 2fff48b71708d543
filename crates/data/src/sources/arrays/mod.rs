//! Samples along the first axis of a `.npy`, or of each array in an `.npz`.

mod file;

use super::{Opened, SampleSource, TableCell, warn_of_idle_keys};
use crate::array::{Fault, TensorView};
use crate::config::{Exif, Metadata};
use crate::decode::conversion::{as_declared, is_taken_as_stored};
use crate::decode::field::check_level;
use crate::decode::npy;
use crate::engine::{DataError, Sample};
use crate::graph::{LABEL, listed, suggest};
use crate::settings::Settings;
use crate::sources::classes::{Classes, class_in};
use crate::store::file::{OpenFile, ReadAt};
use crate::store::interface::Extent;
use file::{ArrayBytes, StoredArray, archive_members};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// A dataset's identity hashes this many pieces of the file, each up to this long. Saved states depend on both.
const PROBES: u64 = 256;
const PROBE_BYTES: u64 = 4096;

/// Of a larger sample, a part may do, so it is not fetched ahead.
const LARGEST_FETCHED: u64 = 2 << 20;

pub struct Arrays {
    settings: Settings,
    path: PathBuf,
    file: OpenFile,
    arrays: Vec<StoredArray>,
    classes: Option<Classes>,
}

fn check_lengths(arrays: &[StoredArray]) -> Result<(), Fault> {
    let is_empty = |array: &&StoredArray| array.header.shape.first().is_none_or(|&len| len == 0);
    if let Some(StoredArray { name, header, .. }) = arrays.iter().find(is_empty) {
        let fix = "put the samples on the first axis";
        return Err(Fault::mismatch(format!("`{name}` is {:?}, which holds no sample; {fix}", header.shape)));
    }
    let first = arrays.first().ok_or(Fault::mismatch("it holds no array; save one for each input"))?;
    let name = &first.name;
    let shape = &first.header.shape;
    if let Some(other) = arrays.iter().find(|other| other.header.shape[0] != shape[0]) {
        return Err(Fault::mismatch(format!(
            "`{name}` has {} samples and `{}` has {}; give equally many",
            shape[0], other.name, other.header.shape[0]
        )));
    }
    if arrays.iter().all(|array| array.header.shape.contains(&0)) {
        return Err(Fault::mismatch(format!("`{name}` is {shape:?}, which holds no pixels; save it again")));
    }
    Ok(())
}

pub(super) fn open(settings: &Settings, path: &Path) -> Opened {
    if ![&b"PK"[..], npy::MAGIC].iter().any(|magic| settings.store.starts_with(path, magic)) {
        return Ok(None);
    }
    Ok(Some(Box::new(Arrays::open(settings, path).map_err(|fault| DataError::at(path, fault))?)))
}

impl Arrays {
    fn open(settings: &Settings, path: &Path) -> Result<Arrays, Fault> {
        let file = settings.store.open(path)?;
        let arrays = file.unchanged(Ok(Arrays::find_all(settings, &file)))?;
        let classes = Classes::declared(settings, path.parent().unwrap_or(path))
            .map_err(|DataError { kind, message, .. }| Fault { kind, message })?;
        let arrays = Arrays { settings: settings.clone(), path: path.to_path_buf(), file, arrays: arrays?, classes };
        arrays.post_warnings();
        Ok(arrays)
    }

    fn find_all(settings: &Settings, file: &OpenFile) -> Result<Vec<StoredArray>, Fault> {
        let is_single = file.read_up_to(0, npy::MAGIC.len() as u64).is_ok_and(|start| start == npy::MAGIC);
        let mut entries = if is_single {
            vec![("arr_0".to_string(), ArrayBytes::InFile(0..file.len()))]
        } else {
            archive_members(file)?
        };
        // `index` is written by `run`, whose batches can be read again.
        let is_metadata =
            |name: &String| Metadata::ALL.iter().flat_map(|item| item.fields()).any(|field| field == name);
        entries.retain(|(name, _)| name != "index" && (settings.inputs.contains_key(name) || !is_metadata(name)));
        let needed: Vec<&String> =
            settings.inputs.keys().filter(|name| !(*name == LABEL && settings.label_is_optional)).collect();
        if let ([(name, _)], [input]) = (&mut entries[..], &needed[..])
            && name == "arr_0"
        {
            name.clone_from(input);
        }
        if let Some(name) = needed.iter().find(|name| entries.iter().all(|(other, _)| other != **name)) {
            let found = if is_single {
                "one array".to_string()
            } else {
                format!("[{}]", listed(entries.iter().map(|(name, _)| name)))
            };
            return Err(Fault::mismatch(format!(
                "it holds {found}, and no `{name}`; save an .npz with a key for each of {}",
                listed(needed.iter())
            )));
        }
        let open = |(name, place): (String, ArrayBytes)| {
            StoredArray::open(file, &name, place).map_err(|problem| problem.in_field(&name))
        };
        let arrays = entries.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
        check_lengths(&arrays).map(|()| arrays)
    }

    fn post_warnings(&self) {
        let data = &self.settings.data;
        let has_no_labels = data.labels.is_some() && self.find(LABEL).is_none();
        let keys = [
            ("source", !data.source.is_empty(), "each field is the array of its name"),
            ("labels", has_no_labels, "it has neither class folders nor an array `label`"),
            ("exif", data.exif == Exif::Ignore, "arrays have no orientation"),
        ];
        warn_of_idle_keys(&self.settings, &self.path, &keys);
        if let Some(array) = self.arrays.iter().find(|array| array.is_slow()) {
            self.settings.notices.post("large array in Fortran order", || {
                format!(
                    "{}: `{}` is in Fortran order and too large to hold in memory, so each sample is slow to read; \
                     save `numpy.ascontiguousarray` of it, or raise AUGSPEC_MAX_IMAGE",
                    self.path.display(),
                    array.name
                )
            });
        }
    }

    fn find(&self, name: &str) -> Option<&StoredArray> {
        self.arrays.iter().find(|array| array.name == name)
    }

    /// An array with one number for each sample.
    fn numbers(&self, name: &str) -> Result<Vec<TableCell<'static>>, Fault> {
        let stored = self.find(name).ok_or_else(|| {
            let fix = suggest(name, self.arrays.iter().map(|array| array.name.as_str()));
            Fault::mismatch(format!("it has no array `{name}`; {fix}"))
        })?;
        let shape = &stored.header.shape;
        if shape[1..].iter().any(|&axis| axis != 1) {
            return Err(Fault::mismatch(format!("`{name}` is {shape:?}; give one number for each sample")));
        }
        let number = |place| Ok(TableCell::Real(stored.sample(&self.file, place, &self.settings.pool)?.values().sum()));
        (0..self.len()).map(number).collect()
    }

    /// `None` for the count of another field's rows.
    fn field<'a>(&'a self, stored: &'a StoredArray, number: usize) -> Result<Option<TensorView<'a>>, Fault> {
        let read = |array: &'a StoredArray| array.sample(&self.file, number, &self.settings.pool);
        let name = &stored.name;
        let Some(field) = self.settings.inputs.get(name) else {
            let is_count = name.strip_suffix(" count").is_some_and(|owner| self.find(owner).is_some());
            let only_decides = self.settings.data.deciding_columns().contains(name);
            return (!is_count && !only_decides).then(|| read(stored)).transpose();
        };
        // Rows are padded to the longest sample's, beside `NAME count`.
        let counts = self.find(&format!("{} count", field.of.as_ref().unwrap_or(name)));
        if counts.is_none()
            && is_taken_as_stored(field, stored.header.dtype)
            && let Some(picture) = stored.picture(&self.file, number, &self.settings.pool)
        {
            return Ok(Some(picture));
        }
        let mut array = read(stored)?;
        if let Some(counts) = counts {
            let count = read(counts)?.values().next().unwrap_or(0.0);
            if count < 0.0 || count.fract() != 0.0 {
                return Err(Fault::mismatch(format!("`{}` is {count}; give a whole number of rows", counts.name)));
            }
            if array.shape.first().is_none_or(|&rows| count as usize > rows) {
                return Err(Fault::mismatch(format!(
                    "`{name}` has fewer rows than its count of {count}; correct the count"
                )));
            }
            array = array.to_tensor().rows(&(0..count as usize).collect::<Vec<_>>()).into();
        }
        if let Some(classes) = self.classes.as_ref().filter(|_| name == LABEL && !array.dtype.is_float()) {
            class_in(&array).map(|class| classes.check_number(class)).transpose()?;
        }
        check_level(&self.settings, name, &array)
            .and_then(|()| as_declared(array, field))
            .map(Some)
            .map_err(|problem| problem.in_field(name))
    }
}

impl SampleSource for Arrays {
    fn len(&self) -> usize {
        self.arrays[0].header.shape[0]
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let sample = Sample { source: Some(format!("{}[{number}]", self.path.display())), ..Sample::new(index) };
        let field = |stored| self.field(stored, number).transpose();
        let fields =
            self.arrays.iter().filter_map(|stored| Some(field(stored)?.map(|array| (stored.name.clone(), array))));
        match self.file.unchanged(fields.collect()) {
            Ok(fields) => Ok(Sample { fields, ..sample }),
            Err(problem) => Err(sample.error(None, problem)),
        }
    }

    fn extents(&self, numbers: &[usize]) -> Vec<Extent> {
        let ranges =
            numbers.iter().flat_map(|&number| self.arrays.iter().filter_map(move |stored| stored.range(number)));
        let small = ranges.filter(|range| range.end - range.start <= LARGEST_FETCHED);
        small.map(|range| Extent::range(&self.path, range)).collect()
    }

    fn files(&self, _: &[usize]) -> Vec<PathBuf> {
        vec![self.path.file_name().unwrap_or_default().into()]
    }

    fn label(&self, number: usize) -> Option<i64> {
        class_in(&self.find(LABEL)?.sample(&self.file, number, &self.settings.pool).ok()?)
    }

    fn column(&self, name: &str, _: &str) -> Option<Result<Vec<TableCell<'static>>, DataError>> {
        Some(self.file.unchanged(self.numbers(name)).map_err(|fault| DataError::at(&self.path, fault)))
    }

    fn shards(&self) -> Option<Vec<usize>> {
        Some(vec![0])
    }

    fn probe_labels(&self, hash: &mut Sha256) {
        (0..self.len()).map_while(|number| self.label(number)).for_each(|class| hash.update(class.to_le_bytes()));
    }

    fn classes(&self) -> &[String] {
        self.classes.as_ref().map(Classes::names).unwrap_or_default()
    }

    fn probe(&self, hash: &mut Sha256) {
        let len = self.file.len();
        let step = len.div_ceil(PROBES).max(1);
        let pieces =
            (0..len).step_by(step as usize).flat_map(|start| self.file.read_up_to(start, step.min(PROBE_BYTES)));
        pieces.for_each(|piece| hash.update(piece));
    }
}
