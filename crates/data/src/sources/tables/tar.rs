//! A `.tar` in WebDataset's layout, read in place. Its columns are its members' extensions.

use super::cell::TableCell;
use super::members::{BLOCK, ELSEWHERE, Kept, Members, checksum};
use super::shard::Shard;
use super::table::Table;
use crate::array::Fault;
use crate::decode::format::has_picture_name;
use crate::decode::index::{ContentHash, Index};
use crate::graph::listed;
use crate::settings::Settings;
use crate::sources::json;
use std::ops::Range;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

const COMPRESSIONS: [(&[u8], &str); 4] =
    [(b"\x1F\x8B", "gzip -d"), (b"BZh9", "bzip2 -d"), (b"\xFD7zXZ", "xz -d"), (b"\x28\xB5\x2F\xFD", "zstd -d")];

pub struct Tar {
    shard: Arc<Shard>,
    members: Members,
}

/// The command that unpacks a file which starts so.
pub fn unpacker(start: &[u8]) -> Option<&'static str> {
    COMPRESSIONS.iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, command)| *command)
}

/// Hashing all of it would cost more than an index saves, so its version counts too.
fn index_hash(shard: &Shard) -> Result<ContentHash, Fault> {
    Ok(xxh3_128([shard.digest()?, shard.stamp.version].map(u128::to_le_bytes).as_flattened()).to_le_bytes())
}

impl Tar {
    pub fn open(shard: &Arc<Shard>, settings: &Settings, index: Option<&Index>) -> Result<Tar, Fault> {
        let listed = index.and_then(|index| index.look_up(settings, index_hash(shard).ok()?));
        let members = listed.and_then(|bytes| Members::from_bytes(&bytes)).map_or_else(|| Members::scan(shard), Ok)?;
        Ok(Tar { shard: shard.clone(), members })
    }

    /// `jpg;png` is whichever of them the sample has, and `json.label` a key in its `.json`.
    fn member<'c>(&self, row: usize, column: &'c str) -> Option<(Kept<'_>, Option<Vec<&'c str>>)> {
        column.split(';').map(str::trim).find_map(|name| {
            match (self.members.get(row, name), name.split_once("json.")) {
                (Some(member), _) => Some((member, name.ends_with("json").then(Vec::new))),
                (None, Some((start, keys))) => {
                    Some((self.members.get(row, &name[..start.len() + "json".len()])?, Some(keys.split('.').collect())))
                }
                (None, None) => None,
            }
        })
    }
}

impl Table for Tar {
    fn len(&self) -> usize {
        self.members.len()
    }

    fn columns(&self) -> &[String] {
        &self.members.extensions
    }

    fn find(&self, name: &str) -> Result<Option<String>, Fault> {
        // An extension is the same in any letter case, but the keys in a JSON member are not.
        let spelled = |one: &str| match one.to_ascii_lowercase().find("json.") {
            Some(keys) => one[..keys + "json.".len()].to_lowercase() + &one[keys + "json.".len()..],
            None => one.to_lowercase(),
        };
        let name = name.trim_start_matches('.').split(';').map(spelled).collect::<Vec<_>>().join(";");
        Ok((0..self.len()).any(|row| self.member(row, &name).is_some()).then_some(name))
    }

    fn lacks(&self, name: &str, key: &str) -> Fault {
        let pictures = self.picture_columns();
        let has = listed(self.columns().iter().take(40));
        let guess = self.columns().iter().find(|column| pictures.contains(column) == key.ends_with("image"));
        let guess = guess.map_or("EXTENSION", String::as_str);
        Fault::mismatch(format!(
            "no member has the extension `{name}`, only {has}; name the right one, as in `{key}: {guess}`"
        ))
    }

    fn cell(&self, row: usize, column: &str) -> Result<TableCell<'_>, Fault> {
        let Some(((member, contents), keys)) = self.member(row, column) else { return Ok(TableCell::Missing) };
        if member.len == ELSEWHERE {
            return Err(Fault::unsupported(
                "it is a link, sparse or over 4 GiB; pack the files themselves, with `tar -h --hard-dereference`",
            ));
        }
        let bytes = match contents {
            Some(contents) => contents.to_vec(),
            None if checksum(&self.shard.read(member.offset - BLOCK, BLOCK)?) != member.checksum => {
                return Err(Fault::damaged("it is not where the index has it; remove the index, and make it again"));
            }
            None => self.shard.read(member.offset, member.len.into())?,
        };
        let Some(keys) = keys else { return Ok(TableCell::Bytes(bytes)) };
        let malformed = |error| Fault::damaged(format!("it is no JSON ({error}); write it again"));
        json::admit(&bytes)?;
        TableCell::from_json(&json::parse(&bytes).map_err(malformed)?, &keys)
    }

    fn is_missing(&self, row: usize, column: &str) -> bool {
        self.member(row, column)
            .is_none_or(|(_, keys)| keys.is_some() && self.cell(row, column) == Ok(TableCell::Missing))
    }

    fn has_at_hand(&self, column: &str) -> bool {
        (0..self.len()).filter_map(|row| self.member(row, column)).all(|((_, contents), _)| contents.is_some())
    }

    fn ranges(&self, row: usize, column: &str) -> Vec<Range<u64>> {
        let stored =
            self.member(row, column).filter(|((member, contents), _)| contents.is_none() && member.len != ELSEWHERE);
        Vec::from_iter(stored.map(|((member, _), _)| member.offset - BLOCK..member.offset + u64::from(member.len)))
    }

    fn has_types(&self, column: &str) -> bool {
        column.contains("json")
    }

    fn has_keys(&self) -> bool {
        true
    }

    fn path(&self, _: usize, _: &str) -> Option<String> {
        None
    }

    fn name(&self, row: usize, _: &str) -> Option<String> {
        Some(self.members.keys.get(row).to_string())
    }

    fn place(&self, row: usize) -> String {
        format!("key {}", self.members.keys.get(row))
    }

    fn digest(&self) -> Result<u128, Fault> {
        self.shard.digest()
    }

    fn picture_columns(&self) -> Vec<String> {
        self.columns().iter().filter(|extension| has_picture_name(format!("a.{extension}").as_ref())).cloned().collect()
    }

    fn index_entry(&self) -> Option<(ContentHash, Vec<u8>)> {
        Some((index_hash(&self.shard).ok()?, self.members.to_bytes()))
    }
}
