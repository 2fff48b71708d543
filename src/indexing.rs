//! Reads a dataset once, finds its bad files, and writes its index.

use crate::array::{DataErrorKind, Fault, within_memory};
use crate::decode::field::decode_field;
use crate::decode::format::recognised;
use crate::decode::index::{ContentHash, Index, IndexedTable, Writer, content_hash, place};
use crate::destination::check_index;
use crate::engine::DataError;
use crate::pipeline::Pipeline;
use crate::sources::pictures::{Pictures, has_other_samples};
use crate::sources::sizes::{KnownSizes, SIZES};
use rustc_hash::FxHashSet;
use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// The files between two reports of progress.
const CHUNK: usize = 256;

pub struct Indexing<'a> {
    /// Its threads, memory and decoders are used.
    pipeline: &'a Pipeline,
    pub pictures: Pictures,
    pub path: PathBuf,
    old: Option<Index>,
    /// It finds a picture in whichever tar it was.
    old_pictures: Option<Index>,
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

/// An index, or a section of one, that takes each hash once.
struct Entries<W> {
    writer: Writer<W>,
    written: FxHashSet<ContentHash>,
}

impl<W: Write> Entries<W> {
    fn new(out: W) -> io::Result<Entries<W>> {
        Ok(Entries { writer: Writer::new(out)?, written: FxHashSet::default() })
    }

    fn add(&mut self, hash: ContentHash, table: IndexedTable) -> io::Result<()> {
        if self.written.insert(hash) { self.writer.add(hash, table.as_deref()) } else { Ok(()) }
    }
}

impl<'a> Indexing<'a> {
    /// `None` if the input has samples, and none that an index serves.
    pub fn new(pipeline: &'a Pipeline, input: &Path, output: Option<&Path>) -> Result<Option<Indexing<'a>>, DataError> {
        let store = &pipeline.settings().store;
        let pictures = Pictures::of(pipeline.settings(), input)?;
        if pictures.len == 0 && has_other_samples(pipeline.settings(), input)? {
            return Ok(None);
        } else if pictures.len == 0 {
            let fix = "give a folder, a table or shards of them";
            return Err(DataError::at(input, Fault::mismatch(format!("there is no picture here; {fix}"))));
        }
        let path = place(store, input, output);
        check_index(store, input, &path)?;
        let old = Index::open(store, &path).ok();
        Ok(Some(Indexing {
            pipeline,
            pictures,
            old_pictures: old.as_ref().map(Index::flattened),
            old,
            path,
            keeps_others: !store.is_folder(input),
        }))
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
        let old = self.old_pictures.as_ref().filter(|old| old.is_current_for(&file));
        if let Some(table) = hash.zip(old).and_then(|(hash, old)| old.table(hash).ok()?) {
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
        let unwritable = |error: io::Error| match error.downcast::<Fault>() {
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
        let mut fill = || {
            file.set_len(0)?;
            let known = self.fill(BufWriter::new(&file), &mut report)?;
            std::fs::rename(&partial, &self.path).map(|()| known)
        };
        fill().inspect_err(|_| _ = std::fs::remove_file(&partial)).map_err(unwritable)
    }

    fn fill(&self, out: impl Write, report: &mut impl FnMut(Option<DataError>)) -> io::Result<usize> {
        let kept = self.old.as_ref().filter(|_| self.keeps_others);
        let mut whole = Entries::new(out)?;
        self.pictures.add_entries(kept, |hash, table| whole.add(hash, Some(table)))?;
        let mut known = 0;
        let mut sizes = Vec::new();
        for (numbers, section_hash) in self.pictures.sections() {
            let mut section = Entries::new(Vec::new())?;
            for first in numbers.clone().step_by(CHUNK) {
                let chunk = first..numbers.end.min(first + CHUNK);
                let findings = self.examine_all(chunk.clone()).map_err(io::Error::other)?;
                for (number, (finding, size)) in chunk.zip(findings) {
                    sizes.extend(size);
                    match finding.entry {
                        Some((hash, table)) if section_hash.is_some() => section.add(hash, table)?,
                        Some((hash, table)) => whole.add(hash, table)?,
                        None => {}
                    }
                    known += usize::from(finding.was_known);
                    report(finding.fault.map(|fault| fault.within(self.pictures.place(number)).into()));
                }
            }
            if let Some(hash) = section_hash.filter(|_| !section.written.is_empty()) {
                whole.add(hash, Some(section.writer.finish()?))?;
            }
            // Format 1 had these among the others, where they must not stay.
            if kept.is_some_and(|old| !old.has_sections()) {
                whole.written.extend(section.written);
            }
        }
        whole.add(SIZES, Some(KnownSizes::of(kept).renewed(sizes)))?;
        if let Some(old) = kept {
            for hash in old.hashes() {
                if !whole.written.contains(&hash)
                    && let Ok(table) = old.table(hash)
                {
                    whole.add(hash, table)?;
                }
            }
        }
        whole.writer.finish().map(|_| known)
    }
}
