//! The index's file, and looking things up in it.
//!
//! `MAGIC`, the version, each picture's table, a `Record` for each, their number, and the entries' checksum. Numbers
//! are little-endian. Pictures are known by a hash of their bytes, so a table cannot be used for any others. A tar has
//! a table too, of its members.
//!
//! From format 2 on, the pictures of a tar have an index of their own, which is one table of the whole. So opening an
//! index of shards reads nothing for each sample. And a large TIFF of ids has its census for a table.

use crate::array::Fault;
use crate::settings::Settings;
use crate::store::Stores;
use crate::store::file::{OpenFile, ReadAt};
use crate::store::pattern::root_of;
use crate::store::url::is_url;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128};

pub const NAME: &str = ".augspec-index";
pub const MAGIC: &[u8] = b"augspec index\n";
const VERSION: u16 = 2;
const HEAD: usize = MAGIC.len() + size_of::<u16>();
const TAIL: usize = 2 * size_of::<u64>();
const RECORD: usize = 24;
/// The length that stands for a file which cannot be decoded.
const BAD: u32 = u32::MAX;
/// An entry would be too large a share of a smaller file, which is quickly decoded anyway.
const SMALLEST: usize = 4 << 10;
/// The hash of a table that is an index itself begins so.
const SECTION: &[u8] = b"tar/";

pub type ContentHash = [u8; 16];

/// `None` for a file that is too small to be indexed.
pub fn content_hash(file: &[u8]) -> Option<ContentHash> {
    (file.len() >= SMALLEST).then(|| xxh3_128(file).to_le_bytes())
}

/// The same, for a file that need not fit in memory.
pub fn content_hash_of(file: &dyn ReadAt) -> Option<ContentHash> {
    const AT_ONCE: u64 = 1 << 20;
    let mut hash = Xxh3::new();
    for offset in (0..file.len()).step_by(AT_ONCE as usize) {
        hash.update(&file.read_up_to(offset, AT_ONCE).ok()?);
    }
    (file.len() >= SMALLEST as u64).then(|| hash.digest128().to_le_bytes())
}

/// The hash of the index of a tar's pictures, from that of its members.
pub fn section_hash(mut members: ContentHash) -> ContentHash {
    members[..SECTION.len()].copy_from_slice(SECTION);
    members
}

/// `chosen` is a file, or the folder to hold one.
pub fn place(store: &Stores, input: &Path, chosen: Option<&Path>) -> PathBuf {
    match chosen {
        Some(file) if !store.is_folder(file) => file.into(),
        _ => root_of(store, chosen.unwrap_or(input)).join(NAME),
    }
}

#[derive(Clone, Copy)]
struct Record {
    offset: u64,
    len: u32,
    checksum: u32,
}

/// A sound picture has a table, which may be empty.
pub type IndexedTable = Option<Vec<u8>>;

#[derive(Clone)]
pub struct Index {
    pub path: PathBuf,
    file: Arc<OpenFile>,
    version: u16,
    /// Sorted.
    entries: Arc<Vec<(ContentHash, Record)>>,
}

fn damaged() -> Fault {
    Fault::damaged("it is damaged")
}

impl Index {
    pub fn open(store: &Stores, path: &Path) -> Result<Index, Fault> {
        if !store.is_file(path) {
            return Err(Fault::unreadable("there is no such file"));
        }
        let file = Arc::new(store.open(path)?);
        Index::read(path, &file, 0, file.len())
    }

    /// The one that lies in these bytes of the file.
    fn read(path: &Path, file: &Arc<OpenFile>, start: u64, size: u64) -> Result<Index, Fault> {
        let mut head = [0; HEAD];
        let mut tail = [[0; 8]; 2];
        let room = size.checked_sub((HEAD + TAIL) as u64).ok_or_else(damaged)?;
        file.read_ranges(&mut [(start, &mut head), (start + size - TAIL as u64, tail.as_flattened_mut())])?;
        let version = match head.strip_prefix(MAGIC).map(|version| u16::from_le_bytes([version[0], version[1]])) {
            Some(version @ 1..=VERSION) => version,
            Some(later) if later > VERSION => {
                return Err(Fault::unsupported(format!("a later release wrote it, in format {later}")));
            }
            _ => return Err(damaged()),
        };
        let [count, checksum] = tail.map(u64::from_le_bytes);
        let len = count.checked_mul(RECORD as u64).filter(|&len| len <= room).ok_or_else(damaged)?;
        let mut listed = vec![0; len as usize];
        let mut offset = start + HEAD as u64;
        file.read_at(offset + room - len, &mut listed)?;
        let entry = |bytes: &[u8; RECORD]| {
            let (hash, rest) = bytes.split_at(size_of::<ContentHash>());
            let [len, checksum] = bytemuck::pod_read_unaligned::<[u32; 2]>(rest).map(u32::from_le);
            let entry = Record { offset, len, checksum };
            offset += if len == BAD { 0 } else { len.into() };
            (bytemuck::pod_read_unaligned(hash), entry)
        };
        let mut entries: Vec<(ContentHash, Record)> = listed.as_chunks().0.iter().map(entry).collect();
        entries.sort_unstable_by_key(|(hash, _)| u128::from_le_bytes(*hash));
        let is_sound = xxh3_64(&listed) == checksum && offset == start + HEAD as u64 + room - len;
        let entries = Arc::new(entries);
        is_sound.then(|| Index { path: path.to_path_buf(), file: file.clone(), version, entries }).ok_or_else(damaged)
    }

    /// Whether the pictures of its tars lie in sections.
    pub fn has_sections(&self) -> bool {
        self.version > 1
    }

    /// Whether it has what this release would keep of a file that starts so. Format 1 kept nothing of a TIFF.
    pub fn is_current_for(&self, start: &[u8]) -> bool {
        self.version > 1 || !matches!(start, [b'I', b'I', ..] | [b'M', b'M', ..])
    }

    /// From afar, a request for each picture would cost more time than its entry points save.
    pub fn serves_pictures(&self) -> bool {
        !is_url(&self.path)
    }

    fn record(&self, hash: ContentHash) -> Option<Record> {
        let found =
            self.entries.binary_search_by_key(&u128::from_le_bytes(hash), |(hash, _)| u128::from_le_bytes(*hash));
        found.ok().map(|found| self.entries[found].1)
    }

    fn section(&self, Record { offset, len, .. }: Record) -> Option<Index> {
        Index::read(&self.path, &self.file, offset, len.into()).ok()
    }

    /// The index of a tar's pictures, by the hash of its members.
    pub fn for_shard(self: &Arc<Index>, members: ContentHash) -> Option<Arc<Index>> {
        match self.has_sections() {
            _ if !self.serves_pictures() => None,
            true => self.section(self.record(section_hash(members))?).map(Arc::new),
            false => Some(self.clone()),
        }
    }

    /// One that also finds the pictures in its sections.
    pub fn flattened(&self) -> Index {
        let sections = self.entries.iter().filter(|(hash, _)| hash.starts_with(SECTION));
        let mut entries = self.entries.to_vec();
        for section in sections.filter_map(|(_, record)| self.section(*record)) {
            entries.extend_from_slice(&section.entries);
        }
        entries.sort_unstable_by_key(|(hash, _)| u128::from_le_bytes(*hash));
        Index { entries: Arc::new(entries), ..self.clone() }
    }

    pub fn hashes(&self) -> impl Iterator<Item = ContentHash> {
        self.entries.iter().map(|(hash, _)| *hash)
    }

    pub fn table(&self, hash: ContentHash) -> Result<IndexedTable, Fault> {
        let unknown = || Fault::mismatch("a picture or a tar is new or has changed since it was made");
        let Record { offset, len, checksum } = self.record(hash).ok_or_else(unknown)?;
        if len == BAD {
            return Ok(None);
        }
        let mut table = vec![0; len as usize];
        let is_sound = self.file.read_at(offset, &mut table).is_ok() && xxh3_64(&table) as u32 == checksum;
        is_sound.then_some(Some(table)).ok_or_else(damaged)
    }
}

pub struct Writer<W> {
    out: W,
    listed: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> std::io::Result<Writer<W>> {
        out.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
        Ok(Writer { out, listed: Vec::new() })
    }

    /// A table of 4 GiB or more is left out.
    pub fn add(&mut self, hash: ContentHash, table: Option<&[u8]>) -> std::io::Result<()> {
        if table.is_some_and(|table| table.len() >= BAD as usize) {
            return Ok(());
        }
        let (len, table) = table.map_or((BAD, &[][..]), |table| (table.len() as u32, table));
        self.listed.extend(hash.into_iter().chain(len.to_le_bytes()).chain((xxh3_64(table) as u32).to_le_bytes()));
        self.out.write_all(table)
    }

    pub fn finish(mut self) -> std::io::Result<W> {
        let tail = [(self.listed.len() / RECORD) as u64, xxh3_64(&self.listed)].map(u64::to_le_bytes);
        self.out.write_all(&self.listed)?;
        self.out.write_all(tail.as_flattened())?;
        self.out.flush().map(|()| self.out)
    }
}

/// Whatever is wrong with an index costs a loader speed and one warning.
fn warn(settings: &Settings, path: &Path, fault: Fault) {
    let fix = "results are the same, but come more slowly until you run `augspec index` again";
    let message = || format!("the index {} is passed over: {fault}; {fix}", path.display());
    settings.notices.post(&format!("index {}", path.display()), message);
}

impl Index {
    pub fn find(settings: &Settings, input: &Path) -> Option<Index> {
        let store = &settings.store;
        let chosen = settings.data.index.as_deref().map(Path::new);
        let path = Some(place(store, input, chosen)).filter(|path| chosen.is_some() || store.exists(path))?;
        Index::open(store, &path).map_err(|fault| warn(settings, &path, fault)).ok()
    }

    /// A picture's entry points, a mask's census or a tar's members, unless there are none.
    pub fn look_up(&self, settings: &Settings, hash: ContentHash) -> Option<Vec<u8>> {
        let table = self.table(hash).map_err(|fault| warn(settings, &self.path, fault));
        table.ok()?.filter(|table| !table.is_empty())
    }
}
