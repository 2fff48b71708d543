//! What a loader needs to know of a tar before it reaches it.

use super::members::{LongTexts, Members};
use crate::decode::encoded::text_of;
use crate::decode::index::ContentHash;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// The entry of an index that holds its `Summaries`.
pub const SUMMARIES: ContentHash = *b"shard summaries\n";

/// By a hash of each tar's name, length and version.
pub type Summaries = BTreeMap<u128, Summary>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub samples: usize,
    /// The shard's.
    pub digest: u128,
    pub extensions: Vec<String>,
    /// For each extension.
    columns: Vec<ColumnSummary>,
}

/// What is known of a column without a look at its cells. The digests are SHA-256 of all its values in a row, as a
/// dataset's identity takes them.
#[derive(Clone, Serialize, Deserialize)]
pub struct ColumnSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_numbers: Option<WholeNumbers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_digest: Option<[u8; 32]>,
}

/// Of a column that has nothing else.
#[derive(Clone, Serialize, Deserialize)]
pub struct WholeNumbers {
    /// The lowest and the highest.
    pub range: [i64; 2],
    pub digest: [u8; 32],
}

/// `None` unless the contents of all are known.
fn text_digest<'m>(cells: impl Iterator<Item = Option<&'m [u8]>>) -> Option<[u8; 32]> {
    let mut hash = Sha256::new();
    for cell in cells {
        text_of(cell?).into_iter().for_each(|text| hash.update(text.trim_end_matches('\n')));
    }
    Some(hash.finalize().into())
}

fn whole_numbers<'m>(cells: impl Iterator<Item = Option<&'m [u8]>>) -> Option<WholeNumbers> {
    let mut hash = Sha256::new();
    let mut range = [i64::MAX, i64::MIN];
    for cell in cells {
        let number: i64 = str::from_utf8(cell?).ok()?.trim().parse().ok()?;
        hash.update(number.to_le_bytes());
        range = [range[0].min(number), range[1].max(number)];
    }
    Some(WholeNumbers { range, digest: hash.finalize().into() })
}

impl Summary {
    pub fn of(members: &Members, texts: &LongTexts, digest: u128) -> Summary {
        let mut cells = vec![Vec::new(); members.extensions.len()];
        for (member, contents) in members.all() {
            cells[usize::from(member.extension)].push(contents.or_else(|| Some(texts.get(&member.offset)?.as_slice())));
        }
        let column = |cells: &Vec<Option<&[u8]>>| {
            let whole_numbers = whole_numbers(cells.iter().copied());
            // Numbers are seldom read as text, and every loader reads every summary.
            let text_digest = whole_numbers.is_none().then(|| text_digest(cells.iter().copied())).flatten();
            ColumnSummary { whole_numbers, text_digest }
        };
        let columns = cells.iter().map(column).collect();
        Summary { samples: members.len(), digest, extensions: members.extensions.clone(), columns }
    }

    pub fn column(&self, extension: &str) -> Option<&ColumnSummary> {
        self.columns.get(self.extensions.iter().position(|own| own == extension)?)
    }

    pub fn fits(&self, members: &Members) -> bool {
        self.samples == members.len() && self.extensions == members.extensions
    }
}
