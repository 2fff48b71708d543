//! The rows of one or more tables, as samples.

use super::cell::TableCell;
use super::field::{FieldColumns, TableField};
use super::formats::TableFiles;
use super::table::Table;
use crate::array::Fault;
use crate::config::{Missing, OnError};
use crate::decode::index::Index;
use crate::engine::{DataError, Sample};
use crate::graph::{Kind, LABEL};
use crate::settings::Settings;
use crate::sources::classes::Classes;
use crate::sources::{Opened, SampleSource, warn_of_idle_keys};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

struct OpenTable {
    /// Relative to the root.
    name: PathBuf,
    path: PathBuf,
    table: Box<dyn Table>,
    /// For each field.
    columns: Vec<Vec<String>>,
    /// Those that are samples, if `missing: skip` leaves some out.
    rows: Option<Vec<u32>>,
    /// The number of its first sample.
    first: usize,
}

impl OpenTable {
    fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.table.len(), Vec::len)
    }

    fn rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(|i| self.row(i))
    }

    fn row(&self, i: usize) -> usize {
        self.rows.as_ref().map_or(i, |rows| rows[i] as usize)
    }

    fn columns(&self, field: usize) -> FieldColumns<'_> {
        FieldColumns { table: self.table.as_ref(), names: &self.columns[field] }
    }

    fn place(&self, row: usize) -> String {
        format!("{}, {}", self.path.display(), self.table.place(row))
    }

    /// Adds the file that the cell names, or else its column.
    fn blame(&self, (i, field): (usize, &TableField), row: usize, fault: Fault) -> Fault {
        let path = field.path(self.columns(i), row);
        fault.in_field(&path.unwrap_or_else(|| self.columns[i].join(", ")))
    }
}

pub struct Tables {
    settings: Settings,
    files: TableFiles,
    parts: Vec<OpenTable>,
    /// The first image comes first: it names the sample.
    fields: Vec<TableField>,
    classes: Classes,
    index: Option<Index>,
}

fn find_columns(table: &dyn Table, field: &TableField) -> Result<Vec<String>, Fault> {
    let lacks = |name: &String| table.lacks(name, &format!("data.source.{}", field.name));
    field.columns.iter().map(|name| table.find(name)?.ok_or_else(|| lacks(name))).collect()
}

fn wanted(fields: &[TableField]) -> Vec<String> {
    fields.iter().flat_map(|field| field.columns.clone()).collect()
}

/// Finds each field's columns. Only `missing` lets a table lack one that another has.
fn bind(files: &TableFiles, tables: Vec<Box<dyn Table>>, fields: &[TableField]) -> Result<Vec<OpenTable>, DataError> {
    let is_somewhere = |field: &TableField| tables.iter().any(|table| find_columns(table.as_ref(), field).is_ok());
    let may_lack: Vec<bool> =
        fields.iter().map(|field| field.missing != Missing::Error && is_somewhere(field)).collect();
    let mut parts = Vec::new();
    let mut first = 0;
    for (name, table) in files.names.iter().zip(tables) {
        let path = files.root.join(name);
        let find = |(field, &may_lack): (&TableField, &bool)| match find_columns(table.as_ref(), field) {
            Err(_) if may_lack || table.len() == 0 => Ok(field.columns.clone()),
            found => found.map_err(|fault| DataError::at(&path, fault)),
        };
        let columns = fields.iter().zip(&may_lack).map(find).collect::<Result<Vec<_>, _>>()?;
        let skipping = fields.iter().zip(&columns).filter(|(field, _)| field.missing == Missing::Skip);
        let needed: Vec<&String> = skipping.flat_map(|(_, columns)| columns).collect();
        let is_whole = |row: &u32| needed.iter().all(|column| !table.is_missing(*row as usize, column));
        let rows = (!needed.is_empty()).then(|| (0..table.len() as u32).filter(is_whole).collect());
        let part = OpenTable { name: name.clone(), path, table, columns, rows, first };
        first += part.len();
        parts.push(part);
    }
    Ok(parts)
}

pub(in crate::sources) fn open(settings: &Settings, input: &Path) -> Opened {
    let Some(files) = TableFiles::named(&settings.store, input)? else { return Ok(None) };
    Ok(Some(Box::new(Tables::open(settings, input, files)?)))
}

impl Tables {
    pub fn open(settings: &Settings, input: &Path, files: TableFiles) -> Result<Tables, DataError> {
        let data = &settings.data;
        let fields = settings.inputs.iter().map(|(name, declared)| TableField::new(settings, name, declared));
        let mut fields = fields.collect::<Result<Vec<_>, _>>().map_err(|fault| DataError::at(input, fault))?;
        fields.sort_by_key(|field| (!field.is_picture(), settings.inputs[&field.name].kind != Kind::Image));
        let index = Index::find(settings, input);
        let tables = files.open(settings, index.as_ref(), &wanted(&fields))?;
        let has_no_labels = settings.label_is_optional
            && !data.source.contains_key(LABEL)
            && tables.iter().all(|table| table.find(LABEL) == Ok(None));
        let reason = "it has neither class folders nor a column `label`, and `data.source.label` names no other";
        warn_of_idle_keys(settings, input, &[("labels", has_no_labels, reason)]);
        fields.retain(|field| !(has_no_labels && field.name == LABEL));
        let parts = bind(&files, tables, &fields)?;
        let mut rows = Tables { settings: settings.clone(), files, parts, fields, classes: Classes::default(), index };
        if rows.len() == 0 || rows.fields.is_empty() {
            let fix = "give a table with a header and rows, or a tar of files named KEY.EXTENSION";
            return Err(DataError::at(input, Fault::mismatch(format!("it holds no sample; {fix}"))));
        }
        rows.number_classes(input)?;
        if data.on_error == OnError::Fail {
            rows.check_what_is_at_hand()?;
        }
        Ok(rows)
    }

    fn number_classes(&mut self, input: &Path) -> Result<(), DataError> {
        let Tables { settings, parts, fields, .. } = self;
        let declared = Classes::declared(settings, &self.files.root)?;
        let class_fields = settings.data.class_fields(&settings.inputs);
        for (i, field) in fields.iter_mut().enumerate().filter(|(_, field)| field.is_label()) {
            let tables: Vec<_> = parts.iter().map(|part| part.columns(i)).collect();
            let is_class = class_fields.contains(&field.name);
            field.survey(&tables, declared.clone().filter(|_| is_class), is_class && Classes::are_auto(settings));
        }
        let named = fields.iter().filter_map(|field| Some((&field.name, field.numbering.classes.as_ref()?)));
        self.classes = match named.min_by_key(|(name, _)| !class_fields.contains(name)) {
            Some((name, own)) if declared.is_none() && class_fields.contains(name) => {
                own.clone().counted_as_in(settings).map_err(|fault| DataError::at(input, fault))?
            }
            own => declared.or(own.map(|(_, own)| own.clone())).unwrap_or_default(),
        };
        Ok(())
    }

    /// What can be told now is, and not hours into the run.
    fn check_what_is_at_hand(&self) -> Result<(), Fault> {
        for part in self.parts.iter().filter(|part| part.table.is_at_hand()) {
            if let Some((row, fault)) = part.table.first_bad_row() {
                return Err(fault.clone().within(part.place(row)));
            }
            for (i, field) in self.fields.iter().enumerate().filter(|(_, field)| field.is_label()) {
                for row in part.rows() {
                    field
                        .values(part.columns(i), row)
                        .map_err(|fault| part.blame((i, field), row, fault).within(part.place(row)))?;
                }
            }
        }
        Ok(())
    }

    fn locate(&self, number: usize) -> (&OpenTable, usize) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= number) - 1];
        (part, part.row(number - part.first))
    }

    fn numbers_in(&self, name: &str) -> Result<Vec<f64>, DataError> {
        // A text table kept only the fields' columns.
        let wanted = [wanted(&self.fields), vec![name.to_string()]].concat();
        let is_text = self.parts.iter().any(|part| part.table.is_at_hand());
        let reopened = is_text.then(|| self.files.open(&self.settings, self.index.as_ref(), &wanted)).transpose()?;
        let mut numbers = Vec::with_capacity(self.len());
        for (i, part) in self.parts.iter().enumerate().filter(|(_, part)| part.len() > 0) {
            let table = reopened.as_ref().map_or(&part.table, |tables| &tables[i]);
            let column = table.find(name).and_then(|found| match found {
                _ if table.len() != part.table.len() => {
                    Err(Fault::damaged("it changed while it was read; open it again"))
                }
                found => found.ok_or_else(|| table.lacks(name, "data.weights")),
            });
            let column = column.map_err(|fault| DataError::at(&part.path, fault))?;
            for row in part.rows() {
                let cell = table.cell(row, &column).and_then(|cell| match cell {
                    TableCell::Bytes(bytes) => {
                        TableCell::Text(String::from_utf8_lossy(&bytes).into_owned().into()).parsed()
                    }
                    cell => cell.parsed(),
                });
                let number = cell
                    .and_then(|cell| cell.as_real().ok_or(Fault::mismatch("it is no number; write one, as in `0.5`")));
                numbers.push(number.map_err(|fault| fault.in_field(&column).within(part.place(row)))?);
            }
        }
        Ok(numbers)
    }
}

impl SampleSource for Tables {
    fn len(&self) -> usize {
        self.parts.last().map_or(0, |part| part.first + part.len())
    }

    fn key(&self, number: usize) -> Vec<u8> {
        self.name(number).unwrap_or_else(|| number.to_string()).into_bytes()
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let (part, row) = self.locate(number);
        let mut sample = Sample { source: Some(part.place(row)), ..Sample::new(index) };
        let folder = part.path.parent().unwrap_or(Path::new(""));
        for (i, field) in self.fields.iter().enumerate() {
            match field.read((&self.settings, self.index.as_ref()), part.columns(i), folder, row) {
                Ok(array) => sample = sample.with(&field.name, array),
                Err(fault) => return Err(sample.error(None, part.blame((i, field), row, fault))),
            }
        }
        Ok(sample)
    }

    fn files(&self, numbers: &[usize]) -> Vec<PathBuf> {
        // Every table decides which row has which number.
        let mut files: Vec<PathBuf> = self.files.names.clone();
        for (i, field) in self.fields.iter().enumerate().filter(|(_, field)| field.may_have_files) {
            files.extend(numbers.iter().map(|&number| self.locate(number)).filter_map(|(part, row)| {
                let path = field.path(part.columns(i), row)?;
                Some(part.name.parent().unwrap_or(Path::new("")).join(path))
            }));
        }
        files.dedup();
        files
    }

    fn own_files(&self, number: usize) -> Vec<PathBuf> {
        let (part, row) = self.locate(number);
        let fields =
            self.fields.iter().enumerate().filter(|(_, field)| field.may_have_files && part.table.is_at_hand());
        let paths = fields.filter_map(|(i, field)| field.path(part.columns(i), row));
        paths.map(|path| part.path.parent().unwrap_or(Path::new("")).join(path)).collect()
    }

    fn probe(&self, hash: &mut Sha256) {
        self.parts.iter().for_each(|part| hash.update(part.table.digest().unwrap_or_default().to_le_bytes()));
        self.classes.probe(hash);
    }

    fn label(&self, number: usize) -> Option<i64> {
        let (part, row) = self.locate(number);
        let i = self.fields.iter().position(|field| field.name == LABEL)?;
        let label = self.fields[i].values(part.columns(i), row).ok()??;
        label.values().next().filter(|class| label.shape.is_empty() && class.fract() == 0.0).map(|class| class as i64)
    }

    fn column(&self, name: &str) -> Option<Result<Vec<f64>, DataError>> {
        Some(self.numbers_in(name))
    }

    fn shards(&self) -> Vec<usize> {
        self.parts.iter().filter(|part| part.len() > 0).map(|part| part.first).collect()
    }

    fn name(&self, number: usize) -> Option<String> {
        let (part, row) = self.locate(number);
        self.fields[0].picture_name(part.columns(0), row)
    }

    fn classes(&self) -> &[String] {
        self.classes.names()
    }
}
