//! Samples that a caller's code gives row by row, from Rust or from Python.

use super::{Cell, OwnSource, Row};
use crate::array::{DataErrorKind, Fault, Tensor, TensorView};
use crate::config::Missing;
use crate::decode::conversion::{as_declared, is_taken_as_stored};
use crate::decode::encoded::Encoded;
use crate::decode::field::{check_level, decode_lazily, read_lazily};
use crate::decode::format::first_read;
use crate::decode::index::Index;
use crate::engine::{DataError, Sample};
use crate::settings::Settings;
use crate::sources::classes::Classes;
use crate::sources::classes::found::{self, is_no_value};
use crate::sources::names::{below_shared_folder, tell_apart};
use crate::sources::sizes::StoredPicture;
use crate::sources::{SampleSource, TableCell};
use crate::store::Stores;
use crate::store::interface::Extent;
use crate::store::url::{bare, is_url};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A dataset's identity hashes this many rows, and of each value this many bytes. Saved states depend on both.
const PROBED_ROWS: usize = 32;
const PROBED_BYTES: usize = 4096;

/// Why there is no row.
pub struct Failure {
    pub fault: Fault,
    /// The caller's own error.
    pub cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl From<Failure> for DataError {
    fn from(Failure { fault, cause }: Failure) -> DataError {
        DataError::from(fault).caused_by(cause)
    }
}

/// An [`OwnSource`], or one of Python's, which fetches a batch's rows at once. The methods are those of `SampleSource`.
#[allow(clippy::len_without_is_empty, reason = "a source with no samples does not open")]
pub trait Rows: Send + Sync {
    fn len(&self) -> usize;
    fn row(&self, number: usize) -> Result<Row<'_>, Failure>;
    fn prepare(&self, _numbers: &[usize]) -> Result<(), Failure> {
        Ok(())
    }
    fn rows_ahead(&self) -> usize {
        0
    }
    fn announce(&self, _numbers: &[usize], _goes_on: bool) -> Result<(), Failure> {
        Ok(())
    }
    /// `prepare` must be called by one thread, and not again until those rows are read.
    fn is_serial(&self) -> bool {
        false
    }
    /// The caller may change it between epochs.
    fn may_change(&self) -> bool {
        false
    }
    /// The same for the same data, and most likely not for other data.
    fn digest(&self) -> Vec<u8>;
    /// A digest of what `digest` may miss: every label, and which samples of a larger dataset these are.
    fn label_digest(&self) -> Vec<u8> {
        Vec::new()
    }
    /// An input's value in each row, for `missing: skip`. `None` if only reading the rows can tell.
    fn field(&self, _name: &str) -> Result<Option<Vec<TableCell<'static>>>, Failure> {
        Ok(None)
    }
    /// A number, or a name.
    fn label(&self, number: usize) -> Option<Result<i64, &str>>;
    fn column(&self, name: &str, key: &str) -> Option<Result<Vec<TableCell<'static>>, Failure>>;
    fn name(&self, number: usize) -> Option<String>;
    /// Its own, in the order of their numbers.
    fn classes(&self) -> Vec<String>;
    fn class_origin(&self) -> ClassOrigin {
        ClassOrigin::Listed
    }
}

/// Where a source has its classes from.
#[derive(Clone)]
pub enum ClassOrigin {
    Listed,
    /// They were gathered from a column.
    Cells,
    /// They are the folders in this one.
    Folders(PathBuf),
}

impl std::fmt::Debug for dyn Rows {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} rows", self.len())
    }
}

fn probe_cell(store: &Stores, cell: &Cell, hash: &mut Sha256) {
    let mut probe = |bytes: &[u8]| {
        hash.update((bytes.len() as u64).to_le_bytes());
        bytes.chunks(64).step_by(bytes.len().div_ceil(PROBED_BYTES).max(1)).for_each(|piece| hash.update(piece));
    };
    match cell {
        Cell::Array(array) => probe(array.bytes()),
        Cell::Encoded(bytes) => probe(bytes),
        // Moving the files does not change them.
        Cell::Path(path) => {
            let bare = path.to_str().map(|path| PathBuf::from(&*bare(path)));
            probe(bare.as_ref().unwrap_or(path).file_name().unwrap_or_default().as_encoded_bytes());
            probe(&if is_url(path) { 0 } else { store.len(path) }.to_le_bytes());
        }
        Cell::Class(name) => probe(name.as_bytes()),
        Cell::Classes(names) => names.iter().for_each(|name| probe(name.as_bytes())),
        Cell::ForeignArray(_) => {}
        Cell::Lazy(array) => probe(format!("{} {:?}", array.dtype(), array.shape()).as_bytes()),
    }
}

impl<T: OwnSource> Rows for T {
    fn len(&self) -> usize {
        OwnSource::len(self)
    }

    fn row(&self, number: usize) -> Result<Row<'_>, Failure> {
        OwnSource::row(self, number).map_err(|cause| {
            let of_system = cause.downcast_ref().map(|error| Fault::of_io(error, ""));
            let kind = of_system.map_or(DataErrorKind::Unreadable, |fault| fault.kind);
            Failure { fault: Fault { kind, message: cause.to_string() }, cause: Some(cause.into()) }
        })
    }

    fn digest(&self) -> Vec<u8> {
        let len = OwnSource::len(self);
        let store = Stores::default();
        let mut hash = Sha256::new();
        let numbers = (0..len).step_by(len.div_ceil(PROBED_ROWS).max(1));
        for row in numbers.filter_map(|number| OwnSource::row(self, number).ok()) {
            row.cells.iter().for_each(|(_, cell)| probe_cell(&store, cell, &mut hash));
        }
        hash.finalize().to_vec()
    }

    fn label(&self, number: usize) -> Option<Result<i64, &str>> {
        OwnSource::label(self, number).map(Ok)
    }

    fn column(&self, name: &str, _: &str) -> Option<Result<Vec<TableCell<'static>>, Failure>> {
        let lacks = |number| {
            let message = format!("row {number} has no number in `{name}`; give one from `OwnSource::weight`");
            Failure { fault: Fault::mismatch(message), cause: None }
        };
        let cell = |number| self.weight(number, name).map(TableCell::Real).ok_or_else(|| lacks(number));
        Some((0..OwnSource::len(self)).map(cell).collect())
    }

    fn name(&self, number: usize) -> Option<String> {
        OwnSource::name(self, number)
    }

    fn classes(&self) -> Vec<String> {
        OwnSource::classes(self)
    }
}

pub struct RowSource {
    settings: Settings,
    rows: Arc<dyn Rows>,
    /// The declared ones, else the source's own.
    classes: Classes,
    /// The inputs whose numbers must be among the classes.
    class_fields: Vec<String>,
    /// By the input that has one.
    separators: HashMap<String, String>,
    index: Option<Index>,
}

fn own_classes(settings: &Settings, rows: &dyn Rows) -> Result<Classes, Fault> {
    let Some(field) = settings.data.class_fields(&settings.inputs).into_iter().next() else {
        return Ok(Classes::of(rows.classes()));
    };
    match rows.class_origin() {
        ClassOrigin::Listed => found::listed(settings, rows.classes()),
        ClassOrigin::Cells => {
            let names = rows.classes().into_iter().filter(|name| !is_no_value(name) && !name.trim().is_empty());
            found::in_cells(settings, &field, names.collect(), rows.len(), true)
        }
        ClassOrigin::Folders(folder) => {
            found::of_folders(settings, &folder, rows.classes()).map_err(|fault| fault.within(folder.display()))
        }
    }
}

impl RowSource {
    pub fn open(settings: &Settings, rows: Arc<dyn Rows>) -> Result<RowSource, DataError> {
        if rows.len() == 0 {
            return Err(Fault::mismatch("the data has no samples; give at least one").into());
        }
        let data = &settings.data;
        let here = Path::new("");
        let (classes, class_fields) = match Classes::declared(settings, here)? {
            Some(classes) => (classes, data.class_fields(&settings.inputs)),
            None => (own_classes(settings, rows.as_ref())?, Vec::new()),
        };
        let index = data.index.as_ref().and_then(|_| Index::find(settings, here));
        let separators =
            data.source.iter().filter_map(|(name, source)| Some((name.clone(), source.options().separator?)));
        let separators = separators.collect();
        Ok(RowSource { settings: settings.clone(), rows, classes, class_fields, separators, index })
    }

    fn picture_cell(&self, number: usize) -> Option<Cell<'_>> {
        let is_picture = |name: &String| self.settings.inputs.get(name).is_some_and(|field| field.kind.is_raster());
        Some(self.rows.row(number).ok()?.cells.into_iter().find(|(name, _)| is_picture(name))?.1)
    }

    /// A digest of its picture, or the file that it is. `None` if it cannot be read.
    fn picture(&self, number: usize) -> Option<Vec<u8>> {
        match self.picture_cell(number)? {
            Cell::Path(path) => Some(path.file_name()?.as_encoded_bytes().to_vec()),
            Cell::Encoded(bytes) => Some(Sha256::digest(bytes).to_vec()),
            Cell::Array(array) => Some(Sha256::digest(array.bytes()).to_vec()),
            _ => None,
        }
    }

    /// A row with 1 for each of the cell's classes.
    fn several_classes(&self, cell: Cell, separator: &str) -> Result<Tensor, Fault> {
        let by_names = |names: &mut dyn Iterator<Item = &str>| {
            names.map(str::trim).filter(|name| !name.is_empty()).map(|name| self.classes.number(name)).collect()
        };
        let classes: Result<Vec<i64>, Fault> = match cell {
            Cell::Class(names) => by_names(&mut names.split(separator)),
            Cell::Classes(names) => by_names(&mut names.iter().map(String::as_str)),
            Cell::Array(array) if !array.dtype.is_float() => {
                array.values().map(|class| self.classes.check_number(class as i64)).collect()
            }
            _ => Err(Fault::mismatch("it is no class; give names or whole numbers, or remove `separator`")),
        };
        let mut row = vec![0f32; self.classes.names().len()];
        classes?.into_iter().for_each(|class| row[class as usize] = 1.0);
        Ok(Tensor::from_slice(vec![row.len()], &row))
    }

    fn class(&self, name: &str) -> Result<i64, Fault> {
        let fix = match &self.settings.data.classes {
            _ if is_no_value(name) && !self.classes.has(name) => {
                "it stands for no value, so set `missing: skip` in its source, or list it in `data.classes`"
            }
            None => {
                "list the names in `data.classes`, set it to `auto`, or give the input `kind: text` if it is no class"
            }
            Some(_) if self.classes.names().is_empty() => {
                "`auto` needs a dataset that lists its `classes`, so list the names in `data.classes`"
            }
            Some(_) => return self.classes.number(name),
        };
        Err(Fault::mismatch(format!("the class `{name}` has no number; {fix}")))
    }

    fn array<'a>(&self, name: &str, cell: Cell<'a>) -> Result<TensorView<'a>, Fault> {
        let field = self.settings.inputs.get(name);
        let decoded = |file| decode_lazily(&self.settings, name, file, self.index.as_ref());
        if let Some(separator) = self.separators.get(name) {
            return self.several_classes(cell, separator).map(TensorView::from);
        }
        let array = match cell {
            Cell::Path(path) => return decoded(Encoded::Path(self.settings.store.locate(path))),
            Cell::Encoded(bytes) => return decoded(Encoded::Bytes(bytes)),
            Cell::Lazy(array) => return read_lazily(&self.settings, name, array),
            Cell::Class(name) => Tensor::from_slice(Vec::new(), &[self.class(&name)?]).into(),
            Cell::Classes(names) => {
                let numbers = names.iter().map(|name| self.class(name)).collect::<Result<Vec<_>, _>>()?;
                Tensor::from_slice(vec![numbers.len()], &numbers).into()
            }
            Cell::ForeignArray(array) => {
                let taken_as_stored = field.is_some_and(|field| is_taken_as_stored(field, array.dtype));
                array.into_view(taken_as_stored)?
            }
            Cell::Array(array) => array,
        };
        let Some(field) = field else { return Ok(array) };
        check_level(&self.settings, name, &array)?;
        let holds_classes = !array.dtype.is_float() && (array.shape.is_empty() || field.of.is_some());
        if holds_classes && self.class_fields.iter().any(|other| other == name) {
            array.values().try_for_each(|class| self.classes.check_number(class as i64).map(drop))?;
        }
        as_declared(array, field)
    }
}

impl SampleSource for RowSource {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn names(&self) -> Option<Vec<Vec<u8>>> {
        let path = |number| self.rows.name(number).filter(|name| !name.is_empty());
        let names = below_shared_folder(&(0..self.len()).map(path).collect::<Option<Vec<_>>>()?);
        let is_file = |number| path(number).is_some_and(|path| self.settings.store.is_file(path.as_ref()));
        tell_apart(&names, |one, other| is_file(one) || self.picture(one) == self.picture(other)).then_some(names)
    }

    fn complete(&self) -> Result<Option<Vec<usize>>, DataError> {
        let mut complete: Option<Vec<usize>> = None;
        for (name, _) in
            self.settings.data.source.iter().filter(|(_, source)| source.options().missing == Missing::Skip)
        {
            let Some(cells) = self.rows.field(name)? else { continue };
            let is_there = |&number: &usize| !cells[number].is_blank() || self.classes.has(&cells[number].spelling());
            complete.get_or_insert_with(|| (0..cells.len()).collect()).retain(is_there);
        }
        Ok(complete)
    }

    fn prepare(&self, numbers: &[usize]) -> Result<(), DataError> {
        Ok(self.rows.prepare(numbers)?)
    }

    fn rows_ahead(&self) -> usize {
        self.rows.rows_ahead()
    }

    fn announce(&self, numbers: &[usize], goes_on: bool) -> Result<(), DataError> {
        Ok(self.rows.announce(numbers, goes_on)?)
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let named = |path: Option<String>| Sample {
            source: Some(path.unwrap_or_else(|| format!("row {number}"))),
            ..Sample::new(index)
        };
        let path_of = |cell: &Cell| if let Cell::Path(path) = cell { Some(path.display().to_string()) } else { None };
        let blame = |Failure { fault, cause }| named(None).error(None, fault).caused_by(cause);
        let cells = self.rows.row(number).map_err(blame)?.cells;
        let mut sample = named(cells.iter().find_map(|(_, cell)| path_of(cell)));
        for (name, cell) in cells {
            let own_path = path_of(&cell);
            let blame = |fault: Fault| named(own_path.or(sample.source.clone())).error(None, fault.in_field(&name));
            let array = self.array(&name, cell).map_err(blame)?;
            sample.fields.retain(|(other, _)| *other != name);
            sample.fields.push((name, array));
        }
        Ok(sample)
    }

    fn extents(&self, numbers: &[usize]) -> Vec<Extent> {
        let files = numbers
            .iter()
            .filter_map(|&number| self.rows.name(number))
            .map(|name| self.settings.store.locate(name.into()));
        files.filter(|file| is_url(file)).map(|file| first_read(&self.settings.readers, file)).collect()
    }

    fn files(&self, _: &[usize]) -> Vec<PathBuf> {
        Vec::new()
    }

    fn stored_picture(&self, number: usize) -> Option<StoredPicture<'_>> {
        match self.picture_cell(number)? {
            Cell::Path(path) => Some(StoredPicture::File(path)),
            Cell::Encoded(bytes) => Some(StoredPicture::Bytes(bytes)),
            _ => None,
        }
    }

    fn index(&self) -> Option<&Index> {
        self.index.as_ref()
    }

    fn probe(&self, hash: &mut Sha256) {
        hash.update((self.len() as u64).to_le_bytes());
        hash.update(self.rows.digest());
    }

    fn probe_labels(&self, hash: &mut Sha256) {
        hash.update(self.rows.label_digest());
    }

    fn label(&self, number: usize) -> Option<i64> {
        self.rows.label(number)?.or_else(|name| self.class(name)).ok()
    }

    fn column(&self, name: &str, key: &str) -> Option<Result<Vec<TableCell<'static>>, DataError>> {
        Some(self.rows.column(name, key)?.map_err(DataError::from))
    }

    fn name(&self, number: usize) -> Option<String> {
        self.rows.name(number)
    }

    fn classes(&self) -> &[String] {
        self.classes.names()
    }
}
