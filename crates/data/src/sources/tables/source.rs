//! The rows of one or more tables, as samples.

use super::cell::TableCell;
use super::field::{TableField, file_in};
use super::formats::{REMOTE_AT_ONCE, TableFiles};
use super::numbering::Numbering;
use super::rows::{OpenTable, bind};
use super::tar_set::Prior;
use super::waiting;
use crate::array::{DataErrorKind, Fault};
use crate::config::OnError;
use crate::decode::encoded::Encoded;
use crate::decode::format::first_read;
use crate::decode::index::Index;
use crate::engine::{DataError, Sample};
use crate::graph::{Kind, LABEL};
use crate::settings::Settings;
use crate::sources::classes::Classes;
use crate::sources::names::{below_shared_folder, tell_apart};
use crate::sources::sizes::StoredPicture;
use crate::sources::{Opened, SampleSource, warn_of_idle_keys};
use crate::store::interface::Extent;
use crate::store::url::{Resolve, is_url};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Tables {
    settings: Settings,
    files: TableFiles,
    parts: Vec<OpenTable>,
    /// The first image comes first: it names the sample.
    fields: Vec<TableField>,
    classes: Classes,
    index: Option<Arc<Index>>,
}

fn wanted(fields: &[TableField]) -> Vec<String> {
    fields.iter().flat_map(|field| field.columns.clone()).collect()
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
        let index = Index::find(settings, input).map(Arc::new);
        let tables = files.open(settings, Prior::Kept(index.as_ref()), &wanted(&fields))?;
        let has_no_labels = settings.label_is_optional
            && !data.source.contains_key(LABEL)
            && tables.iter().all(|table| table.find(LABEL) == Ok(None));
        let reason = "it has neither class folders nor a column `label`, and `data.source.label` names no other";
        warn_of_idle_keys(settings, input, &[("labels", has_no_labels, reason)]);
        fields.retain(|field| !(has_no_labels && field.name == LABEL));
        let declared = Classes::declared(settings, &files.root)?;
        let parts = bind(settings, &files, tables, &fields, declared.as_ref())?;
        let mut rows = Tables { settings: settings.clone(), files, parts, fields, classes: Classes::default(), index };
        if rows.len() == 0 || rows.fields.is_empty() {
            let fix = "give a table with a header and rows, or a tar of files named KEY.EXTENSION";
            return Err(DataError::at(input, Fault::mismatch(format!("it holds no sample; {fix}"))));
        }
        rows.number_classes(input, declared)?;
        if data.on_error == OnError::Fail {
            rows.check_what_is_at_hand()?;
        }
        Ok(rows)
    }

    fn number_classes(&mut self, input: &Path, declared: Option<Classes>) -> Result<(), DataError> {
        let Tables { settings, parts, fields, .. } = self;
        let class_fields = settings.data.class_fields(&settings.inputs);
        for (i, field) in fields.iter_mut().enumerate().filter(|(_, field)| field.is_label()) {
            let tables: Vec<_> = parts.iter().map(|part| part.columns(i)).collect();
            let is_class = class_fields.contains(&field.name);
            let surveyed = field.survey(settings, &tables, declared.as_ref().filter(|_| is_class), is_class);
            surveyed.map_err(|fault| DataError::at(input, fault))?;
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
            for (i, field) in self.fields.iter().enumerate().filter(|(_, field)| field.is_picture()) {
                let may_lead_away = |path: &String| is_url(path.as_ref()) || Path::new(path).has_root();
                for row in part.rows() {
                    for path in field.paths(part.columns(i), row).filter(may_lead_away) {
                        let named = self.settings.store.named_in_cell(part.folder(), &path);
                        named.map_err(|fault| part.blame((i, field), row, fault).within(part.place(row)))?;
                    }
                }
            }
            for (i, field) in self.fields.iter().enumerate().filter(|(_, field)| field.is_label()) {
                for row in part.rows() {
                    part.values((i, field), row)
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

    fn visit_cells(&self, name: &str, key: &str, visit: &mut dyn FnMut(TableCell<'static>)) -> Result<(), DataError> {
        if let Some(part) = self.parts.iter().find(|part| part.len() > 0 && part.table.find(name) == Ok(None)) {
            return Err(DataError::at(&part.path, part.table.lacks(name, key)));
        }
        // A text table kept only the fields' columns.
        let wanted = [name.to_string()];
        let is_text = self.parts.iter().any(|part| part.table.is_at_hand());
        let reopened =
            is_text.then(|| self.files.open(&self.settings, Prior::Kept(self.index.as_ref()), &wanted)).transpose()?;
        for (i, part) in self.parts.iter().enumerate().filter(|(_, part)| part.len() > 0) {
            let table = reopened.as_ref().map_or(&part.table, |tables| &tables[i]);
            let column = table.find(name).and_then(|found| match found {
                _ if table.len() != part.table.len() => {
                    Err(Fault::damaged("it changed while it was read; open it again"))
                }
                found => found.ok_or_else(|| table.lacks(name, key)),
            });
            let column = column.map_err(|fault| DataError::at(&part.path, fault))?;
            let cell = |row| match table.cell(row, &column) {
                // It is reported as a bad sample, if it is chosen.
                Err(fault) if fault.kind == DataErrorKind::Damaged && self.settings.data.on_error != OnError::Fail => {
                    Ok(TableCell::Missing)
                }
                cell => {
                    cell.map(TableCell::into_value).map_err(|fault| fault.in_field(&column).within(part.place(row)))
                }
            };
            for row in part.rows() {
                let first = cell(row)?;
                let further = part.further_rows(row).map(cell).collect::<Result<Vec<_>, _>>()?;
                // A picture whose objects differ here has a list, as in a table with a row for each picture.
                let is_shared = further.iter().all(|other| *other == first);
                visit(if is_shared { first } else { TableCell::List([vec![first], further].concat()) });
            }
        }
        Ok(())
    }

    fn picture_cell(&self, number: usize) -> Result<TableCell<'_>, Fault> {
        let (part, row) = self.locate(number);
        part.table.cell(row, &part.columns(0).names[0])
    }

    /// Whether a sample's picture is a file of its own.
    fn is_in_file(&self, number: usize) -> bool {
        let (part, row) = self.locate(number);
        self.fields[0].path(part.columns(0), row).is_some()
    }
}

impl SampleSource for Tables {
    fn len(&self) -> usize {
        self.parts.last().map_or(0, |part| part.first + part.len())
    }

    fn names(&self) -> Option<Vec<Vec<u8>>> {
        let are_files =
            (0..self.len()).find(|&number| self.name(number).is_some()).is_some_and(|first| self.is_in_file(first));
        let has_keys = self.parts.iter().any(|part| part.table.has_keys());
        let path = |number| {
            let name = self.name(number).filter(|name| !name.is_empty());
            let folder = self.locate(number).0.path.parent().filter(|_| are_files).unwrap_or(Path::new(""));
            name.map(|name| folder.resolve(name).to_string_lossy().into_owned())
        };
        let paths: Vec<Option<String>> = (0..self.len()).map(path).collect();
        // A row that names no file is a bad sample, and must not change the others' names.
        let known: Vec<String> = paths.iter().flatten().cloned().collect();
        if known.len() < paths.len() && !are_files {
            return None;
        }
        let mut known =
            if has_keys { known.into_iter().map(String::into_bytes).collect() } else { below_shared_folder(&known) }
                .into_iter();
        let name = |(number, path): (usize, &Option<String>)| {
            path.as_ref().and_then(|_| known.next()).unwrap_or_else(|| self.key(number))
        };
        let names: Vec<Vec<u8>> = paths.iter().enumerate().map(name).collect();
        (are_files || tell_apart(&names, |one, other| self.picture_cell(one) == self.picture_cell(other)))
            .then_some(names)
    }

    fn row(&self, number: usize) -> usize {
        let (part, row) = self.locate(number);
        part.rows_before + row
    }

    fn place(&self, number: usize) -> String {
        let (part, row) = self.locate(number);
        part.place(row)
    }

    fn key(&self, number: usize) -> Vec<u8> {
        self.name(number).unwrap_or_else(|| number.to_string()).into_bytes()
    }

    /// A batch of many ranks reaches several shards, and from afar each takes a request.
    fn prepare(&self, numbers: &[usize]) -> Result<(), DataError> {
        if !is_url(&self.files.root) {
            return Ok(());
        }
        let parts = numbers.iter().map(|&number| self.locate(number).0);
        let mut reached: Vec<&OpenTable> = parts.filter(|part| !part.table.is_loaded()).collect();
        reached.sort_unstable_by_key(|part| part.first);
        reached.dedup_by_key(|part| part.first);
        let load = |part: &&OpenTable| part.table.load().map_err(|fault| DataError::at(&part.path, fault));
        waiting::try_map(REMOTE_AT_ONCE, &reached, load).map(drop)
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let (part, row) = self.locate(number);
        part.table.load().map_err(|fault| DataError::at(&part.path, fault))?;
        let pictures = part.table.picture_index(self.index.as_ref());
        let mut sample = Sample { source: Some(part.place(row)), ..Sample::new(index) };
        let folder = part.path.parent().unwrap_or(Path::new(""));
        for (i, field) in self.fields.iter().enumerate() {
            let read = || field.read((&self.settings, pictures.as_deref()), part.columns(i), folder, row);
            let gathered = part.has_further_rows(row).then(|| part.values((i, field), row).transpose()).flatten();
            match gathered.map_or_else(read, |values| values.map(Into::into)) {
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
            for (part, row) in numbers.iter().map(|&number| self.locate(number)) {
                let is_allowed = |path: &String| self.settings.store.named_in_cell(part.folder(), path).is_ok();
                let folder = part.name.parent().unwrap_or(Path::new(""));
                files.extend(field.paths(part.columns(i), row).filter(is_allowed).map(|path| folder.resolve(path)));
            }
        }
        files.dedup();
        files
    }

    fn has_own_files(&self) -> bool {
        self.parts.iter().any(|part| self.fields.iter().any(|field| field.may_name_files(part.table.as_ref())))
    }

    fn own_files(&self, number: usize) -> Vec<PathBuf> {
        let (part, row) = self.locate(number);
        let fields =
            self.fields.iter().enumerate().filter(|(_, field)| field.may_have_files && part.table.is_at_hand());
        let paths = fields.flat_map(|(i, field)| field.paths(part.columns(i), row));
        paths.filter_map(|path| self.settings.store.named_in_cell(part.folder(), &path).ok()).collect()
    }

    fn extents(&self, numbers: &[usize]) -> Vec<Extent> {
        let store = &self.settings.store;
        let are_files = self.is_in_file(0);
        let mut extents = Vec::new();
        for (part, row) in numbers.iter().map(|&number| self.locate(number)) {
            for (i, field) in self.fields.iter().enumerate() {
                let columns = part.columns(i);
                let stored = columns.names.iter().filter(|_| store.is_remote(&part.path));
                let ranges = stored.flat_map(|column| part.table.ranges(row, column));
                extents.extend(ranges.map(|range| Extent::range(&part.path, range)));
                let paths =
                    (field.may_have_files && are_files).then(|| field.paths(columns, row)).into_iter().flatten();
                extents.extend(
                    paths
                        .filter_map(|path| store.named_in_cell(part.folder(), &path).ok())
                        .map(|file| first_read(&self.settings.readers, file)),
                );
            }
        }
        extents
    }

    fn probe(&self, hash: &mut Sha256) {
        self.parts.iter().for_each(|part| hash.update(part.table.digest().unwrap_or_default().to_le_bytes()));
    }

    fn probe_labels(&self, hash: &mut Sha256) {
        let labels: Vec<_> = self.fields.iter().enumerate().filter(|(_, field)| !field.is_picture()).collect();
        // `probe` has all of a table that is at hand.
        let of_part = |part: &OpenTable| part.digest_of(if part.table.is_at_hand() { &[] } else { &labels });
        self.settings.threads.map(self.parts.iter(), of_part).iter().for_each(|digest| hash.update(digest));
    }

    fn restoring_keys(&self) -> Vec<String> {
        let is_renumbered = |field: &TableField| {
            let mut names = field.numbering.classes.iter().flat_map(Classes::names).enumerate();
            let Numbering { has_numbers_as_names, integers_are_indices, .. } = field.numbering;
            has_numbers_as_names && integers_are_indices && names.any(|(index, name)| *name != index.to_string())
        };
        let keys = [
            self.parts.iter().any(OpenTable::has_gathered).then_some("`sample per: row` in `data`"),
            self.fields.iter().any(is_renumbered).then_some("`integer labels: names` in `data`"),
        ];
        keys.into_iter().flatten().map(String::from).collect()
    }

    fn label(&self, number: usize) -> Option<i64> {
        let (part, row) = self.locate(number);
        let i = self.fields.iter().position(|field| field.name == LABEL)?;
        let label = self.fields[i].values(part.columns(i), row).ok()??;
        label.values().next().filter(|class| label.shape.is_empty() && class.fract() == 0.0).map(|class| class as i64)
    }

    fn column(&self, name: &str, key: &str) -> Option<Result<Vec<TableCell<'static>>, DataError>> {
        let mut cells = Vec::with_capacity(self.len());
        Some(self.visit_cells(name, key, &mut |cell| cells.push(cell)).map(|()| cells))
    }

    fn visit_column(&self, name: &str, key: &str, visit: &mut dyn FnMut(TableCell)) -> Option<Result<(), DataError>> {
        Some(self.visit_cells(name, key, &mut |cell| visit(cell)))
    }

    fn stored_picture(&self, number: usize) -> Option<StoredPicture<'_>> {
        let (part, row) = self.locate(number);
        let columns = part.columns(0);
        let in_cell = || StoredPicture::Cell { file: &part.path, table: columns.table, row, column: &columns.names[0] };
        let in_file =
            |path: String| match file_in(&self.settings.store, TableCell::Text(path.into()), part.path.parent()?) {
                Ok(Encoded::Path(path)) => Some(StoredPicture::File(path)),
                _ => None,
            };
        (self.fields[0].is_picture() && !self.fields[0].has_bands())
            .then(|| self.fields[0].path(columns, row).map_or_else(|| Some(in_cell()), in_file))?
    }

    fn index(&self) -> Option<&Index> {
        self.index.as_deref()
    }

    fn shards(&self) -> Option<Vec<usize>> {
        (!self.is_in_file(0)).then(|| self.parts.iter().filter(|part| part.len() > 0).map(|part| part.first).collect())
    }

    fn name(&self, number: usize) -> Option<String> {
        let (part, row) = self.locate(number);
        self.fields[0].picture_name(part.columns(0), row)
    }

    fn classes(&self) -> &[String] {
        self.classes.names()
    }
}
