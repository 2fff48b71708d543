//! One input of a pipeline, filled from the columns of tables.

use super::cell::{TableCell, portable_path};
use super::numbering::{Numbering, ValueSurvey};
use super::table::Table;
use crate::array::{DType, Fault, Tensor, TensorView};
use crate::config::Missing;
use crate::decode::encoded::Encoded;
use crate::decode::field::decode_lazily;
use crate::decode::format::{has_extension, recognised};
use crate::decode::index::Index;
use crate::graph::{FieldType, Kind};
use crate::settings::Settings;
use crate::sources::classes::Classes;
use crate::store::Stores;
use std::path::Path;

/// `folder` is the table's.
pub fn file_in(store: &Stores, cell: TableCell, folder: &Path) -> Result<Encoded<'static>, Fault> {
    let path = match cell {
        TableCell::Bytes(bytes) => return Ok(Encoded::Bytes(bytes.into())),
        TableCell::Text(text) => portable_path(&text),
        _ => return Err(Fault::mismatch("it is neither a path nor a picture's bytes; correct `data.source`")),
    };
    let whole = folder.join(&path);
    let is_foreign = path.contains("://") || (!cfg!(windows) && path.get(1..3) == Some(":/"));
    if is_foreign && !store.exists(&whole) {
        let fix = "put the file here, and give its path relative to the table";
        return Err(Fault::unreadable(format!("it is an address, or on a Windows drive; {fix}")));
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
        let column = if source.is_some() { options.path } else { name.to_string() };
        let follows_owner = owner.is_some_and(|owner| owner.options().missing == Missing::Empty);
        Ok(TableField {
            name: name.to_string(),
            declared: declared.clone(),
            columns: list.map_or(vec![column], <[String]>::to_vec),
            is_list: list.is_some(),
            pattern: options.pattern,
            missing: if follows_owner { Missing::Empty } else { options.missing },
            may_have_files: true,
            numbering: Numbering::new(None),
            dtype: declared.dtype.filter(|_| !declared.kind.is_annotation()).unwrap_or(DType::F64),
        })
    }

    pub fn is_picture(&self) -> bool {
        self.declared.kind.is_raster()
    }

    pub fn is_label(&self) -> bool {
        self.declared.kind == Kind::Label
    }

    /// Whether a path in its cell names a file, and not a class.
    fn is_file(&self, path: &str) -> bool {
        self.is_picture() || has_extension(Path::new(path), &["npy"])
    }

    /// The file that its cell names, from the table's folder. No picture is read for it.
    pub fn path(&self, FieldColumns { table, names }: FieldColumns, row: usize) -> Option<String> {
        match &self.pattern {
            Some(pattern) => filled_in(pattern, &table.cell(row, &names[0]).ok()?).ok(),
            None => table.path(row, &names[0]).filter(|path| self.is_file(path)),
        }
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
            Ok(CellContent::Values(if is_list { cell.parsed()? } else { cell }))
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

    /// Decides a label's classes and dtype. `given` are the config's, if they are for this field.
    pub fn survey(&mut self, tables: &[FieldColumns], given: Option<Classes>, is_auto: bool) {
        let own_names = tables.iter().find_map(|columns| columns.table.class_names(&columns.names[0]));
        let known = given.or_else(|| own_names.filter(|_| !self.is_list).map(|names| Classes::of(names.to_vec())));
        let mut survey = ValueSurvey::default();
        survey.collects_numbers = is_auto && known.is_none() && !self.is_list;
        let mut is_vector = self.is_list;
        'all: for &columns in tables {
            for row in 0..columns.table.len() {
                // Elsewhere the first value speaks for all, unless names have to be gathered.
                let gathers = known.is_none() && (survey.collects_numbers || survey.has_words);
                if !survey.is_empty() && !gathers && !columns.table.is_at_hand() {
                    break 'all;
                }
                match self.content(columns, row) {
                    Ok(CellContent::Values(cell)) => {
                        is_vector |= matches!(cell, TableCell::List(_)) && self.declared.of.is_none();
                        _ = cell.each_leaf(&mut |leaf| {
                            survey.add(leaf);
                            Ok(())
                        });
                    }
                    Ok(CellContent::File(_)) if survey.is_empty() => break 'all,
                    _ => {}
                }
            }
        }
        // A row of numbers holds a weight for each class, and no class.
        let are_weights = is_vector && !survey.has_words && own_names.is_none();
        let classes = known.or_else(|| survey.classes()).filter(|_| !are_weights);
        self.dtype = self.declared.dtype.unwrap_or(if classes.is_some() { DType::I64 } else { survey.dtype() });
        self.numbering = Numbering::new(classes);
        self.may_have_files = survey.is_empty();
    }

    fn tensor(&self, cell: &TableCell, columns: FieldColumns) -> Result<Tensor, Fault> {
        let mut shape = cell.shape()?;
        let dtype = self.dtype;
        match (self.declared.kind, &shape[..]) {
            (kind, row) if kind.is_one_row(row) => shape.insert(0, 1),
            (Kind::Label, []) if self.declared.of.is_some() => shape.push(1),
            _ => {}
        }
        let own_names = columns.table.class_names(&columns.names[0]).filter(|_| !self.is_list);
        let mut tensor = Tensor::zeros(dtype, shape);
        let mut at = 0;
        cell.each_leaf(&mut |leaf| {
            let bytes = tensor.buffer.bytes_mut();
            let value = self.numbering.number(leaf, own_names)?;
            match (&value, value.as_real().unwrap_or_default()) {
                // An id may have more digits than a float holds.
                (TableCell::Whole(whole), _) if dtype == DType::I64 => {
                    bytes[8 * at..][..8].copy_from_slice(&whole.to_ne_bytes())
                }
                (_, real) if dtype.is_float() || dtype.holds(real) => dtype.write(bytes, at, real),
                (_, real) => {
                    return Err(Fault::mismatch(format!(
                        "{real} is no {dtype}; correct it, or give the input another `dtype`"
                    )));
                }
            }
            at += 1;
            Ok(())
        })?;
        Ok(tensor)
    }

    fn absent(&self, columns: FieldColumns) -> Result<Tensor, Fault> {
        if self.missing == Missing::Empty {
            return Ok(Tensor::zeros(self.dtype, vec![0]));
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
        match self.content(columns, row)? {
            CellContent::Nothing => self.absent(columns).map(TensorView::from),
            CellContent::Values(cell) => self.tensor(&cell, columns).map(TensorView::from),
            CellContent::File(cell) => {
                decode_lazily(settings, &self.name, file_in(&settings.store, cell, folder)?, index)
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
        if self.pattern.is_some() || self.path(columns, row).is_none_or(|path| store.exists(&folder.join(path))) {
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
