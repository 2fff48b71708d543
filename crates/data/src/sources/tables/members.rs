//! Where a tar's members lie, grouped into samples as WebDataset does it.

use super::shard::{Shard, Windowed, refuse_compressed};
use super::text::Texts;
use crate::array::Fault;
use crate::store::file::{ReadAt, Stream};
use indexmap::IndexSet;
use std::collections::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

pub const BLOCK: u64 = 512;
/// The length that stands for a link or a sparse file, whose bytes are not in one piece behind its header.
pub const ELSEWHERE: u32 = u32::MAX;

/// A member of up to this length, such as a class, is kept in memory and in the index.
const SMALL: u32 = 64;
/// A scan reads a `.txt` of up to this length, such as a caption.
const LONGEST_TEXT: u32 = 16 << 10;

/// The texts that a scan has read and that are not small, by their offsets.
pub type LongTexts = HashMap<u64, Vec<u8>>;

#[derive(Clone, Copy)]
pub struct Member {
    pub offset: u64,
    pub len: u32,
    pub extension: u16,
    /// Of the header before it.
    pub checksum: u16,
}

pub fn checksum(header: &[u8]) -> u16 {
    xxh3_64(header) as u16
}

#[derive(Default)]
pub struct Members {
    /// In lower case.
    pub extensions: Vec<String>,
    pub keys: Texts,
    /// Where each sample's members end.
    ends: Vec<u32>,
    members: Vec<Member>,
    /// The contents of the small members, in order. An index of an earlier release has none.
    contents: Vec<u8>,
    /// Where each member's would start there. Empty without them.
    starts: Vec<u32>,
}

/// A member, with its contents if those are in memory.
pub type Kept<'a> = (Member, Option<&'a [u8]>);

/// A member as the scan finds it.
struct Found {
    /// Its key's number.
    key: usize,
    member: Member,
    contents: Vec<u8>,
}

/// The members of each sample. Those of a key may lie anywhere, unless keys come again: then only neighbours belong
/// together.
fn grouped(mut found: Vec<Found>) -> Vec<Vec<Found>> {
    let mut seen = HashSet::new();
    if found.iter().all(|one| seen.insert((one.key, one.member.extension))) {
        found.sort_by_key(|one| one.key);
    }
    let mut samples: Vec<Vec<Found>> = Vec::new();
    for one in found {
        let is_new_to = |sample: &&mut Vec<Found>| {
            sample[0].key == one.key && sample.iter().all(|other| other.member.extension != one.member.extension)
        };
        match samples.last_mut().filter(is_new_to) {
            Some(sample) => sample.push(one),
            None => samples.push(vec![one]),
        }
    }
    samples
}

/// The extension starts at the first dot of the last part. Hidden files and `__meta__` folders are no samples.
fn key_and_extension(path: &str) -> Option<(&str, &str)> {
    let path = path.trim_start_matches("./");
    let name = path.rsplit('/').next()?;
    let top = path.split('/').next()?;
    let (stem, extension) = name.split_once('.')?;
    let is_aside = top == "__MACOSX" || (top.starts_with("__") && top.ends_with("__"));
    (!stem.is_empty() && !is_aside).then(|| (&path[..path.len() - extension.len() - 1], extension))
}

fn cut_short(len: u64, place: &str) -> Fault {
    Fault::damaged(format!("it is cut short: it ends at byte {len}, {place}; copy or write it again, or leave it out"))
}

impl Members {
    pub fn scan(shard: &Shard) -> Result<(Members, LongTexts), Fault> {
        let shard = &Windowed::new(shard);
        refuse_compressed(shard)?;
        let mut archive = tar::Archive::new(Stream { file: shard, at: 0 });
        // Tars that `cat` joined have zeros between them.
        archive.set_ignore_zeros(true);
        let mut extensions = IndexSet::<String>::new();
        let mut keys = IndexSet::<String>::new();
        let mut found = Vec::new();
        let mut texts = LongTexts::new();
        let mut end = 0;
        let mut place = "before its first member".to_string();
        for entry in archive.entries_with_seek().map_err(Fault::unreadable)? {
            let entry = entry.map_err(|_| {
                if let Some(fault) = shard.failure.take() {
                    return fault;
                }
                let is_near_the_end = shard.len() < end + 4 * BLOCK;
                let may_be_a_tar = end > 0 || !shard.len().is_multiple_of(BLOCK);
                if is_near_the_end && may_be_a_tar {
                    return cut_short(shard.len(), &place);
                }
                Fault::damaged(format!("it has no tar header at byte {end}, {place}; copy or write it again"))
            })?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = entry.header().entry_type();
            let offset = entry.raw_file_position();
            let len = if kind.is_gnu_sparse() { entry.header().entry_size().unwrap_or(0) } else { entry.size() };
            if offset.saturating_add(len) > shard.len() {
                return Err(cut_short(shard.len(), &format!("inside `{path}`")));
            }
            end = (offset + len).next_multiple_of(BLOCK);
            place = format!("after `{path}`");
            let is_plain = kind.is_file() || kind.is_contiguous();
            let is_member = is_plain || kind.is_symlink() || kind.is_hard_link() || kind.is_gnu_sparse();
            let Some((key, extension)) = key_and_extension(&path).filter(|_| is_member) else { continue };
            let extension = extension.to_lowercase();
            let is_text = extension.ends_with("txt");
            let extension = u16::try_from(extensions.insert_full(extension).0).map_err(|_| {
                Fault::mismatch(format!("its names have too many extensions, as `{path}`; give a key no dot"))
            })?;
            let len = u32::try_from(len).ok().filter(|_| is_plain).unwrap_or(ELSEWHERE);
            let member = Member { offset, len, extension, checksum: checksum(entry.header().as_bytes()) };
            let contents = if len <= SMALL { shard.read_up_to(offset, len.into())? } else { Vec::new() };
            if is_text && len > SMALL && len <= LONGEST_TEXT {
                texts.insert(offset, shard.read_up_to(offset, len.into())?);
            }
            found.push(Found { key: keys.insert_full(key.to_string()).0, member, contents });
        }
        // A whole tar ends in zeros.
        if shard.len() < end + BLOCK {
            return Err(cut_short(shard.len(), &place));
        }
        let mut all = Members { extensions: extensions.into_iter().collect(), ..Members::default() };
        for sample in grouped(found) {
            all.keys.push(&keys[sample[0].key])?;
            all.members.extend(sample.iter().map(|one| one.member));
            all.contents.extend(sample.iter().flat_map(|one| &one.contents));
            all.ends.push(all.members.len() as u32);
        }
        all.members.shrink_to_fit();
        all.find_starts();
        Ok((all, texts))
    }

    fn find_starts(&mut self) {
        let mut end = 0u64;
        let start = |member: &Member| {
            let len = if member.len <= SMALL { member.len.into() } else { 0 };
            end += len;
            (end - len) as u32
        };
        self.starts = self.members.iter().map(start).collect();
        if end != self.contents.len() as u64 || end > u32::MAX.into() {
            self.starts.clear();
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, sample: usize, extension: &str) -> Option<Kept<'_>> {
        let start = sample.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut places = start as usize..self.ends[sample] as usize;
        let place = places.find(|&place| self.extensions[usize::from(self.members[place].extension)] == extension)?;
        Some(self.at(place))
    }

    /// Sample by sample.
    pub fn all(&self) -> impl Iterator<Item = Kept<'_>> {
        (0..self.members.len()).map(|place| self.at(place))
    }

    fn at(&self, place: usize) -> Kept<'_> {
        let member = self.members[place];
        let start = self.starts.get(place).filter(|_| member.len <= SMALL);
        (member, start.map(|&start| &self.contents[start as usize..][..member.len as usize]))
    }

    /// Six parts, each behind its length.
    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers = |numbers: &[u32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        let packed = |&Member { offset, len, extension, checksum }: &Member| {
            let rest = u64::from(len) | u64::from(extension) << 32 | u64::from(checksum) << 48;
            (u128::from(offset) | u128::from(rest) << 64).to_le_bytes()
        };
        let parts: [Vec<u8>; 6] = [
            self.extensions.iter().flat_map(|extension| extension.bytes().chain(*b"/")).collect(),
            self.keys.all.clone().into_bytes(),
            numbers(&self.keys.ends),
            numbers(&self.ends),
            self.members.iter().flat_map(packed).collect(),
            self.contents.clone(),
        ];
        parts.into_iter().flat_map(|part| (part.len() as u64).to_le_bytes().into_iter().chain(part)).collect()
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Option<Members> {
        let mut part = || {
            let (len, rest) = bytes.split_first_chunk()?;
            let (part, rest) = rest.split_at_checked(u64::from_le_bytes(*len) as usize)?;
            bytes = rest;
            Some(part)
        };
        let numbers = |part: &[u8]| part.as_chunks().0.iter().map(|number| u32::from_le_bytes(*number)).collect();
        let unpacked = |bytes: &[u8; 16]| {
            let all = u128::from_le_bytes(*bytes);
            Member {
                offset: all as u64,
                len: (all >> 64) as u32,
                extension: (all >> 96) as u16,
                checksum: (all >> 112) as u16,
            }
        };
        let mut found = Members {
            extensions: str::from_utf8(part()?).ok()?.split_terminator('/').map(String::from).collect(),
            keys: Texts { all: str::from_utf8(part()?).ok()?.to_string(), ends: numbers(part()?) },
            ends: numbers(part()?),
            members: part()?.as_chunks().0.iter().map(unpacked).collect(),
            ..Members::default()
        };
        let contents = part();
        found.contents = contents.unwrap_or_default().to_vec();
        found.find_starts();
        let Members { extensions, keys, ends, members, .. } = &found;
        let is_sound = keys.ends.len() == ends.len()
            && keys.ends.is_sorted()
            && keys.ends.iter().all(|&end| keys.all.is_char_boundary(end as usize))
            && ends.is_sorted()
            && ends.last().is_none_or(|&end| end as usize == members.len())
            && members.iter().all(|member| member.offset >= BLOCK && usize::from(member.extension) < extensions.len());
        // An earlier release grouped keys that come again in another way.
        let mut seen = HashSet::new();
        let is_usable = is_sound && (contents.is_some() || (0..ends.len()).all(|sample| seen.insert(keys.get(sample))));
        is_usable.then_some(found)
    }
}
