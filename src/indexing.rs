//! Reads a dataset once, finds its bad files, and writes its index.

use crate::array::{DataErrorKind, Fault, within_memory};
use crate::decode::field::decode_field;
use crate::decode::format::recognised;
use crate::decode::index::{ContentHash, Index, IndexedTable, Writer, content_hash, place};
use crate::destination::check_index;
use crate::engine::DataError;
use crate::pipeline::Pipeline;
use crate::sources::pictures::Pictures;
use crate::sources::sizes::{KnownSizes, SIZES};
use rustc_hash::FxHashSet;
use std::fs::{File, TryLockError};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

/// The files between two reports of progress.
const CHUNK: usize = 256;

pub struct Indexing<'a> {
    /// Its threads, memory and decoders are used.
    pipeline: &'a Pipeline,
    pub pictures: Pictures,
    pub path: PathBuf,
    old: Option<Index>,
    /// The index beside a file or a pattern serves its neighbours too.
    keeps_others: bool,
}

struct Finding {
    entry: Option<(ContentHash, IndexedTable)>,
    was_known: bool,
    fault: Option<Fault>,
}

/// With the record of its size.
type Examined = (Finding, Option<[u8; 12]>);

impl<'a> Indexing<'a> {
    pub fn new(pipeline: &'a Pipeline, input: &Path, output: Option<&Path>) -> Result<Indexing<'a>, DataError> {
        let store = &pipeline.settings().store;
        let pictures = Pictures::of(pipeline.settings(), input)?;
        if pictures.len == 0 {
            let fix = "give a folder, a table or shards of them";
            return Err(DataError::at(input, Fault::mismatch(format!("there is no picture here; {fix}"))));
        }
        let path = place(store, input, output);
        check_index(store, input, &path)?;
        Ok(Indexing {
            pipeline,
            pictures,
            old: Index::open(store, &path).ok(),
            path,
            keeps_others: !store.is_folder(input),
        })
    }

    /// Also its size, as the index keeps it.
    fn examine(&self, number: usize) -> Examined {
        let read = self.pictures.read(number);
        let file = read.iter().flatten().next();
        let size = file.and_then(|file| self.pictures.stored(number).record(&self.pipeline.settings().store, file));
        (self.examine_file(read), size)
    }

    fn examine_file(&self, read: Result<Option<Vec<u8>>, Fault>) -> Finding {
        // Dtypes, channels and limits are a config's business.
        let of_the_file = |fault: Fault| {
            matches!(fault.kind, DataErrorKind::Unreadable | DataErrorKind::Damaged | DataErrorKind::Unsupported)
                .then_some(fault)
        };
        let file = match read {
            Ok(Some(file)) => file,
            other => return Finding { entry: None, was_known: false, fault: other.err().and_then(of_the_file) },
        };
        let hash = content_hash(&file);
        if let Some(table) = hash.zip(self.old.as_ref()).and_then(|(hash, old)| old.table(hash).ok()?) {
            return Finding { entry: hash.zip(Some(Some(table))), was_known: true, fault: None };
        }
        let table = within_memory(|| {
            let table = || recognised(&file)?.index_table?(&file);
            let fault = decode_field(self.pipeline.settings(), "image", &file).err().and_then(of_the_file);
            fault.map_or_else(|| Ok(table().unwrap_or_default()), Err)
        });
        Finding { fault: table.as_ref().err().cloned(), entry: hash.zip(Some(table.ok())), was_known: false }
    }

    /// A remote store's failure is no finding.
    fn examine_all(&self, numbers: std::ops::Range<usize>) -> Result<Vec<Examined>, Fault> {
        self.pipeline.settings().store.guard(|| {
            let _fetched = self.pictures.fetch(numbers.clone())?;
            Ok(self.pipeline.threads().map(numbers, |number| self.examine(number)))
        })
    }

    /// `report` gets each file, with its fault if it is bad. Returns how many the old index knew.
    pub fn write(&self, mut report: impl FnMut(Option<DataError>)) -> Result<usize, DataError> {
        let refused = |problem: String| DataError::at(&self.path, Fault::output(problem));
        let unwritable = |error: std::io::Error| match error.downcast::<Fault>() {
            Ok(of_the_input) => of_the_input.into(),
            Err(error) => refused(format!("it cannot be written: {error}; name another place with --output")),
        };
        // One name, so that what a killed command left is used again.
        let partial =
            self.path.with_file_name(format!(".partial-{}", self.path.file_name().unwrap_or_default().display()));
        let file = File::options().create(true).append(true).open(&partial).map_err(unwritable)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(refused("another `augspec index` is writing it; wait for that one".to_string()));
        }
        let mut known = 0;
        let mut fill = || {
            file.set_len(0)?;
            let mut writer = Writer::new(BufWriter::new(&file))?;
            let mut written = FxHashSet::default();
            let mut add = |(hash, table): (ContentHash, IndexedTable)| {
                if written.insert(hash) { writer.add(hash, table.as_deref()) } else { Ok(()) }
            };
            self.pictures.entries().try_for_each(|(hash, members)| add((hash, Some(members))))?;
            let mut sizes = Vec::new();
            for first in (0..self.pictures.len).step_by(CHUNK) {
                let numbers = first..self.pictures.len.min(first + CHUNK);
                for (number, (finding, size)) in
                    numbers.clone().zip(self.examine_all(numbers).map_err(std::io::Error::other)?)
                {
                    finding.entry.into_iter().try_for_each(&mut add)?;
                    sizes.extend(size);
                    known += usize::from(finding.was_known);
                    report(finding.fault.map(|fault| fault.within(self.pictures.place(number)).into()));
                }
            }
            let others = self.old.as_ref().filter(|_| self.keeps_others);
            add((SIZES, Some(KnownSizes::of(others).renewed(sizes))))?;
            if let Some(old) = others {
                old.hashes().filter_map(|hash| Some((hash, old.table(hash).ok()?))).try_for_each(add)?;
            }
            writer.finish()?;
            std::fs::rename(&partial, &self.path)
        };
        fill().inspect_err(|_| _ = std::fs::remove_file(&partial)).map_err(unwritable)?;
        Ok(known)
    }
}
