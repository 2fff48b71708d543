//! One input of a pipeline, filled from the columns of tables.

use super::cell::{TableCell, portable_path};
use super::numbering::{Notation, Numbering, ValueSurvey, is_blank};
use super::ragged;
use super::summary::ColumnSummary;
use super::table::Table;
use crate::array::{DType, DataErrorKind, Fault, Tensor, TensorView};
use crate::config::{IntegerLabels, Missing, Source};
use crate::decode::bands::BandReader;
use crate::decode::encoded::{Encoded, text_of};
use crate::decode::field::{decode_named, text_array};
use crate::decode::format::{has_extension, recognised};
use crate::decode::index::Index;
use crate::graph::{FieldType, Kind};
use crate::settings::Settings;
use crate::sources::classes::{Classes, found};
use crate::store::Stores;
use crate::store::url::is_url;
use std::path::Path;

/// Where each cell takes a read of its own, about this many decide a label's dtype.
const SURVEYED: usize = 1024;
/// From here on, float32 and float64 lack some whole numbers.
const EXACT_BELOW: [f64; 2] = [(1u64 << 24) as f64, (1u64 << 53) as f64];

/// `folder` is the table's.
pub fn file_in(store: &Stores, cell: TableCell, folder: &Path) -> Result<Encoded<'static>, Fault> {
    let path = match cell {
        TableCell::Bytes(bytes) => return Ok(Encoded::Bytes(bytes.into())),
        TableCell::Text(text) => portable_path(&text),
        _ => return Err(Fault::mismatch("it is neither a path nor a picture's bytes; correct `data.source`")),
    };
    let whole = store.named_in_cell(folder, &path)?;
    let is_foreign = !cfg!(windows) && path.get(1..3) == Some(":/");
    if is_foreign && !store.exists(&whole) {
        let fix = "put the file here, and give its path relative to the table";
        return Err(Fault::unreadable(format!("it is on a Windows drive; {fix}")));
    }
    Ok(Encoded::Path(whole))
}

fn filled_in(pattern: &str, cell: &TableCell) -> Result<String, Fault> {
    match cell {
        TableCell::Text(name) => Ok(portable_path(&pattern.replace('*', name))),
        TableCell::Whole(id) => Ok(portable_path(&pattern.replace('*', &id.to_string()))),
        _ => Err(Fault::mismatch("it is no name or whole number; correct `data.source`, or remove its `pattern`")),
    }
}

/// A field's columns in one table, as that table spells them.
#[derive(Clone, Copy)]
pub struct FieldColumns<'a> {
    pub table: &'a dyn Table,
    pub names: &'a [String],
}

impl<'a> FieldColumns<'a> {
    fn each(self) -> impl Iterator<Item = FieldColumns<'a>> {
        self.names.chunks(1).map(move |names| FieldColumns { names, ..self })
    }
}

enum CellContent<'a> {
    Nothing,
    File(TableCell<'a>),
    Values(TableCell<'a>),
}

pub struct TableField {
    pub name: String,
    declared: FieldType,
    /// As the config names them.
    pub columns: Vec<String>,
    /// Whether they were given as a list, even of one.
    is_list: bool,
    /// The path of a cell's file, with `*` for the cell.
    pattern: Option<String>,
    /// What stands between several classes in a cell.
    separator: Option<String>,
    /// If each of its columns has one channel.
    bands: Option<BandReader>,
    pub missing: Missing,
    /// False once its cells are known to hold values.
    pub may_have_files: bool,
    pub numbering: Numbering,
    dtype: DType,
}

impl TableField {
    pub fn new(settings: &Settings, name: &str, declared: &FieldType) -> Result<TableField, Fault> {
        let sources = &settings.data.source;
        let source = sources.get(name);
        let owner = declared.of.as_ref().and_then(|owner| sources.get(owner));
        let options = source.map(|source| source.options()).unwrap_or_default();
        if options.format.is_some() || options.suffix.is_some() {
            return Err(Fault::mismatch(format!(
                "`format` and `suffix` in `data.source.{name}` are for folders; name a column, or give a folder"
            )));
        }
        let list = source.and_then(|source| source.columns());
        let column = if options.path.is_empty() { name.to_string() } else { options.path };
        // A list of columns takes no options. Where all are empty, the picture has no object.
        let has_none = |source: &Source| source.columns().is_some() || source.options().missing == Missing::Empty;
        let may_be_empty = owner.or(source.filter(|_| declared.kind.is_annotation())).is_some_and(has_none);
        Ok(TableField {
            name: name.to_string(),
            declared: declared.clone(),
            columns: options.bands.or(list.map(<[String]>::to_vec)).unwrap_or(vec![column]),
            bands: BandReader::of(settings, name),
            is_list: list.is_some(),
            pattern: options.pattern,
            separator: options.separator,
            missing: if may_be_empty { Missing::Empty } else { options.missing },
            may_have_files: declared.kind != Kind::Text,
            numbering: Numbering::default(),
            dtype: declared.dtype.filter(|_| !declared.kind.is_annotation()).unwrap_or(DType::F64),
        })
    }

    pub fn is_picture(&self) -> bool {
        self.declared.kind.is_raster()
    }

    pub fn is_label(&self) -> bool {
        self.declared.kind == Kind::Label
    }

    pub fn is_ragged(&self) -> bool {
        self.declared.kind.is_ragged()
    }

    /// It has a row for each object.
    pub fn is_of_objects(&self) -> bool {
        self.declared.kind.is_annotation() || self.declared.of.is_some()
    }

    /// Whether the cell has the coordinates of just one object. `None` if it is empty, or the field is not of that kind.
    pub fn is_one_object(&self, columns: FieldColumns, row: usize) -> Option<bool> {
        let is_owner = self.declared.kind.is_annotation() && self.declared.of.is_none();
        match is_owner.then(|| self.content(columns, row))? {
            Ok(CellContent::Nothing) => None,
            Ok(CellContent::Values(cell)) => {
                Some(cell.shape().is_ok_and(|shape| self.declared.kind.is_one_row(&shape)))
            }
            _ => Some(false),
        }
    }

    /// For `missing: skip`. `classes` are the config's.
    pub fn is_missing(&self, columns: FieldColumns, row: usize, classes: Option<&Classes>) -> bool {
        let is_nothing = |cell: &TableCell| is_blank(cell, classes) || cell.as_real().is_some_and(f64::is_nan);
        let holds_nothing = || match self.content(columns, row) {
            Ok(CellContent::Values(TableCell::List(cells))) => self.is_list && cells.iter().any(is_nothing),
            Ok(CellContent::Values(cell)) => is_nothing(&cell),
            _ => false,
        };
        columns.names.iter().any(|column| columns.table.is_missing(row, column))
            || (!self.is_picture() && holds_nothing())
    }

    /// Whether a path in its cell names a file, and not a class.
    fn is_file(&self, path: &str) -> bool {
        self.is_picture() || (self.declared.kind != Kind::Text && has_extension(Path::new(path), &["npy"]))
    }

    /// The file that its cell names, from the table's folder. No picture is read for it.
    pub fn path(&self, FieldColumns { table, names }: FieldColumns, row: usize) -> Option<String> {
        match &self.pattern {
            Some(pattern) => filled_in(pattern, &table.cell(row, &names[0]).ok()?).ok(),
            None => table.path(row, &names[0]).filter(|path| self.is_file(path)),
        }
    }

    /// As `path`, but for each of its bands.
    pub fn paths(&self, columns: FieldColumns, row: usize) -> impl Iterator<Item = String> {
        let count = if self.bands.is_some() { columns.names.len() } else { 1 };
        columns.each().take(count).filter_map(move |column| self.path(column, row))
    }

    pub fn has_bands(&self) -> bool {
        self.bands.is_some()
    }

    /// What its picture is called.
    pub fn picture_name(&self, columns: FieldColumns, row: usize) -> Option<String> {
        let name =
            if self.pattern.is_some() { self.path(columns, row) } else { columns.table.name(row, &columns.names[0]) };
        name.filter(|_| self.is_picture())
    }

    fn content<'a>(
        &self,
        FieldColumns { table, names }: FieldColumns<'a>,
        row: usize,
    ) -> Result<CellContent<'a>, Fault> {
        let one = |column: &String| {
            let cell = table.cell(row, column)?;
            if let Some(pattern) = self.pattern.as_ref().filter(|_| cell != TableCell::Missing) {
                return Ok(CellContent::File(TableCell::Text(filled_in(pattern, &cell)?.into())));
            }
            let cell = match cell {
                TableCell::Missing => return Ok(CellContent::Nothing),
                cell if self.declared.kind == Kind::Text => return Ok(CellContent::Values(cell)),
                TableCell::Bytes(bytes) if !self.is_picture() && recognised(&bytes).is_none() => {
                    let text = String::from_utf8(bytes)
                        .map_err(|_| Fault::unsupported("it is no text or .npy; convert it"))?;
                    TableCell::Text(text.into())
                }
                TableCell::Bytes(bytes) => return Ok(CellContent::File(TableCell::Bytes(bytes))),
                TableCell::Text(path) if self.is_file(&path) => return Ok(CellContent::File(TableCell::Text(path))),
                cell => cell,
            };
            let is_list = matches!(&cell, TableCell::Text(text) if text.trim_start().starts_with('['));
            Ok(CellContent::Values(match (&self.separator, cell) {
                (_, cell) if is_list => cell.parsed()?,
                (Some(separator), TableCell::Text(text)) => {
                    let names = text.split(separator).map(str::trim).filter(|name| !name.is_empty());
                    TableCell::List(names.map(|name| TableCell::Text(name.to_string().into())).collect())
                }
                (_, cell) => cell,
            }))
        };
        if !self.is_list {
            return one(&names[0]);
        }
        if names.iter().all(|column| table.is_missing(row, column)) {
            return Ok(CellContent::Nothing);
        }
        let value = |column: &String| match one(column)? {
            CellContent::Values(cell) => Ok(cell),
            _ => Err(Fault::mismatch(format!("the column `{column}` has no number; fill it in, or remove the row"))),
        };
        names.iter().map(value).collect::<Result<_, _>>().map(|cells| CellContent::Values(TableCell::List(cells)))
    }

    /// Its column's, if it takes the cells as they are.
    fn summary<'a>(&self, FieldColumns { table, names }: FieldColumns<'a>) -> Option<&'a ColumnSummary> {
        table.summary(&names[0]).filter(|_| !self.is_list && self.pattern.is_none() && self.separator.is_none())
    }

    /// A digest of all its values in one table, if that takes no look at them.
    pub fn summarised_digest(&self, columns: FieldColumns) -> Option<[u8; 32]> {
        let summary = self.summary(columns)?;
        if self.declared.kind == Kind::Text {
            return summary.text_digest;
        }
        let numbers = summary.whole_numbers.as_ref()?;
        let stay = self.is_label() && self.dtype == DType::I64 && self.numbering.keeps(numbers.range);
        stay.then_some(numbers.digest)
    }

    /// Whether one of its cells may name a file.
    pub fn may_name_files(&self, table: &dyn Table) -> bool {
        self.may_have_files && (self.pattern.is_some() || !table.has_keys())
    }

    /// Also tells whether its cells are vectors.
    fn look_at_values(
        &self,
        tables: &[FieldColumns],
        survey: &mut ValueSurvey,
        has_classes: bool,
    ) -> Result<bool, Fault> {
        let mut is_vector = self.is_list;
        let stride = tables.iter().map(|columns| columns.table.len()).sum::<usize>().div_ceil(SURVEYED);
        for &columns in tables {
            let numbers = self.summary(columns).and_then(|summary| summary.whole_numbers.as_ref());
            if let Some(numbers) = numbers.filter(|_| !survey.collects_numbers) {
                survey.add(&TableCell::Whole(numbers.range[0]));
                continue;
            }
            columns.table.load()?;
            let is_at_hand = self.is_list && columns.table.is_at_hand() || columns.table.has_at_hand(&columns.names[0]);
            for row in 0..columns.table.len() {
                let gathers_names = !has_classes && (survey.collects_numbers || survey.has_words);
                if !survey.is_empty() && !gathers_names && !is_at_hand {
                    if columns.table.has_schema() || (has_classes && !is_vector) {
                        return Ok(is_vector);
                    } else if row % stride != 0 {
                        continue;
                    }
                }
                match self.content(columns, row) {
                    Ok(CellContent::Values(cell)) => {
                        is_vector |= matches!(cell, TableCell::List(_)) && self.declared.of.is_none();
                        _ = cell.each_leaf(&mut |leaf| {
                            survey.add(leaf);
                            Ok(())
                        });
                    }
                    Ok(CellContent::File(_)) if survey.is_empty() => return Ok(is_vector),
                    _ => {}
                }
            }
        }
        Ok(is_vector)
    }

    /// Decides a label's classes and dtype. `given` are the config's, if it is one that `classes` names.
    pub fn survey(
        &mut self,
        settings: &Settings,
        tables: &[FieldColumns],
        given: Option<&Classes>,
        is_class: bool,
    ) -> Result<(), Fault> {
        let own_names = tables.iter().find_map(|columns| columns.table.class_names(&columns.names[0]));
        let number =
            |names: Vec<String>| if is_class { found::listed(settings, names) } else { Ok(Classes::of(names)) };
        let own = own_names.filter(|_| !self.is_list && given.is_none()).map(|names| number(names.to_vec()));
        let known = given.cloned().or(own.transpose()?);
        let is_auto = is_class && Classes::are_auto(settings);
        let mut survey = ValueSurvey::default();
        survey.collects_numbers = (is_auto || self.separator.is_some()) && known.is_none() && !self.is_list;
        let is_vector = self.look_at_values(tables, &mut survey, known.is_some())?;
        // A row of numbers holds a weight for each class, and no class.
        let are_weights = is_vector && !survey.has_words && own_names.is_none() && self.separator.is_none();
        let classes = match (known, survey.names()) {
            _ if are_weights => None,
            (None, Some(names)) => Some(found::in_cells(settings, &self.name, names, survey.cells, is_class)?),
            (known, _) => known,
        };
        let dtype = if classes.is_some() { DType::I64 } else { survey.dtype() };
        self.dtype = self.declared.dtype.unwrap_or(if self.separator.is_some() { DType::F32 } else { dtype });
        self.numbering = Numbering::new(classes);
        // WebDataset's `cls` is an index by convention.
        let is_index = self.columns == ["cls"] || self.numbering.names_are_indices();
        self.numbering.integers_are_indices =
            given.is_some() && is_index && survey.has_numbers && settings.data.integer_labels == IntegerLabels::Indices;
        self.may_have_files = survey.is_empty();
        Ok(())
    }

    /// Writes a `Whole` or a `Real`, unless that would change it in a way that the config has not asked for.
    fn write(&self, value: &TableCell, bytes: &mut [u8], at: usize) -> Result<(), Fault> {
        let dtype = self.dtype;
        let real = value.as_real().unwrap_or_default();
        let may_be_id = real.fract() == 0.0 && real.abs() <= u64::MAX as f64;
        match *value {
            // An id may have more digits than a float holds.
            TableCell::Whole(whole) if dtype == DType::I64 || (dtype == DType::U64 && whole >= 0) => {
                bytes[8 * at..][..8].copy_from_slice(&whole.to_ne_bytes())
            }
            _ if may_be_id
                && self.is_label()
                && real.abs() > EXACT_BELOW[1]
                && !self.declared.dtype.is_some_and(DType::is_float) =>
            {
                let fix = "give the input `kind: text`, or a float `dtype` if it may be rounded";
                return Err(Fault::mismatch(format!("{real:e} cannot be read exactly as a number; {fix}")));
            }
            _ if may_be_id && real.abs() > EXACT_BELOW[0] && dtype == DType::F32 && self.declared.dtype.is_none() => {
                let fix = "give the input `dtype: int64` or `float64`, or `float32` if it may be rounded";
                return Err(Fault::mismatch(format!("{real} has more digits than float32 keeps; {fix}")));
            }
            _ if dtype.is_float() || dtype.holds(real) => dtype.write(bytes, at, real),
            _ => {
                return Err(Fault::mismatch(format!(
                    "{real} is no {dtype}; correct it, or give the input another `dtype`"
                )));
            }
        }
        Ok(())
    }

    fn tensor(&self, cell: &TableCell, FieldColumns { table, names }: FieldColumns) -> Result<Tensor, Fault> {
        if self.declared.kind == Kind::Text {
            return match cell {
                TableCell::List(_) => Err(Fault::mismatch("it is a list; name a column with one text in each cell")),
                TableCell::Text(text) => Ok(text_array(text)),
                TableCell::Bytes(bytes) => Ok(text_array(text_of(bytes)?.trim_end_matches('\n'))),
                number => Ok(text_array(&number.spelling())),
            };
        }
        if self.declared.kind.is_ragged() {
            let mut tensor = ragged::filled_up(cell)?;
            tensor.shape.splice(0..0, self.declared.kind.is_one_row(&tensor.shape).then_some(1));
            return Ok(tensor);
        }
        let own_names = table.class_names(&names[0]).filter(|_| !self.is_list);
        let notation = Notation { own_names, has_types: table.has_types(&names[0]) };
        let mut shape = if self.separator.is_some() { vec![self.class_count()] } else { cell.shape()? };
        match (self.declared.kind, &shape[..]) {
            (kind, row) if kind.is_one_row(row) => shape.insert(0, 1),
            (Kind::Label, []) if self.declared.of.is_some() => shape.push(1),
            _ => {}
        }
        let mut tensor = Tensor::zeros(self.dtype, shape);
        let mut at = 0;
        cell.each_leaf(&mut |leaf| {
            let bytes = tensor.buffer.bytes_mut();
            let number = self.numbering.number(leaf, notation).map_err(|fault| match leaf {
TableCell::Text(text) if !self.is_label() && !is_blank(leaf, None) => Fault::mismatch(format!(
"`{text:.60}` is no number; write numbers as in `1234.5` and lists as in `[1, 2]`, or the path of a .npy")),
_ => fault,
});
            match number? {
                TableCell::Whole(class @ 0..) if self.separator.is_some() => {
                    self.dtype.write(bytes, class as usize, 1.0)
                }
                _ if self.separator.is_some() => {
                    return Err(Fault::mismatch("it is no class; give names or whole numbers"));
                }
                value => self.write(&value, bytes, at)?,
            }
            at += 1;
            Ok(())
        })?;
        Ok(tensor)
    }

    fn class_count(&self) -> usize {
        self.numbering.classes.as_ref().map_or(0, |classes| classes.names().len())
    }

    fn absent(&self, columns: FieldColumns) -> Result<Tensor, Fault> {
        if self.missing == Missing::Empty {
            return Ok(Tensor::zeros(self.dtype, vec![0]));
        }
        // An empty cell has none of the classes.
        if self.separator.is_some() {
            return Ok(Tensor::zeros(self.dtype, vec![self.class_count()]));
        }
        let column = &columns.names[0];
        let name = &self.name;
        let choice = if self.declared.kind.is_annotation() { "empty" } else { "skip" };
        Err(Fault::mismatch(format!(
            "the sample has no `{column}`; add it, or set `{{path: {column}, missing: {choice}}}` in `data.source.{name}`"
        )))
    }

    /// Its array, unless that is in a file.
    pub fn values(&self, columns: FieldColumns, row: usize) -> Result<Option<Tensor>, Fault> {
        match self.content(columns, row)? {
            CellContent::Nothing => self.absent(columns).map(Some),
            CellContent::Values(cell) => self.tensor(&cell, columns).map(Some),
            CellContent::File(_) => Ok(None),
        }
    }

    pub fn read(
        &self,
        (settings, index): (&Settings, Option<&Index>),
        columns: FieldColumns,
        folder: &Path,
        row: usize,
    ) -> Result<TensorView<'static>, Fault> {
        if let Some(bands) = &self.bands {
            return bands.open(columns.each().map(|column| match self.content(column, row)? {
                CellContent::File(cell) => file_in(&settings.store, cell, folder),
                _ => Err(Fault::mismatch(format!(
                    "the sample has no file for this band; add it, or set `missing: skip` in `data.source.{}`",
                    self.name
                ))),
            }));
        }
        match self.content(columns, row)? {
            CellContent::Nothing => self.absent(columns).map(TensorView::from),
            CellContent::Values(cell) => self.tensor(&cell, columns).map(TensorView::from),
            CellContent::File(cell) => {
                let needs_name = matches!(cell, TableCell::Bytes(_)) && !settings.readers.own().is_empty();
                let name = needs_name.then(|| columns.table.file_name(row, &columns.names[0])).flatten();
                let file = file_in(&settings.store, cell, folder)?;
                decode_named(settings, &self.name, file, index, name.as_deref().map(Path::new))
                    .map_err(|fault| self.with_way_to_find(&settings.store, fault, columns, folder, row))
            }
        }
    }

    fn with_way_to_find(
        &self,
        store: &Stores,
        fault: Fault,
        columns: FieldColumns,
        folder: &Path,
        row: usize,
    ) -> Fault {
        let is_found = |path: String| is_url(path.as_ref()) || store.exists(&folder.join(path));
        let is_lacking = fault.kind == DataErrorKind::Unreadable && !self.path(columns, row).is_none_or(is_found);
        if self.pattern.is_some() || !is_lacking {
            return fault;
        }
        let name = &self.name;
        let column = &columns.names[0];
        fault.and(format!(
            ". Paths start at the table's folder, and `{{path: {column}, pattern: images/*.jpg}}` in \
             `data.source.{name}` adds a folder or an extension to them"
        ))
    }
}
