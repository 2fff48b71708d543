//! The ids of COCO's images. An id is a number or text, and `9.0` is `9`.

use crate::array::Fault;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::fmt;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Id {
    Whole(i64),
    /// As JSON, so text has its quotes.
    Other(Box<str>),
}

impl Id {
    pub fn of(id: &Json) -> Id {
        id.as_i64().map(Id::Whole).unwrap_or_else(|| {
            let text = id.to_string();
            let text = text.strip_suffix(".0").unwrap_or(&text);
            text.parse().map_or_else(|_| Id::Other(text.into()), Id::Whole)
        })
    }

    /// Here `"009"` is `9` too.
    pub fn as_number(&self) -> Option<i128> {
        match self {
            Id::Whole(number) => Some((*number).into()),
            Id::Other(text) => {
                let text = text.trim_matches('"').trim();
                text.strip_suffix(".0").unwrap_or(text).parse().ok()
            }
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Id::Whole(number) => write!(out, "{number}"),
            Id::Other(text) => write!(out, "{text:.80}"),
        }
    }
}

/// The places of images by id.
#[derive(Default)]
pub struct Ids {
    as_written: HashMap<Id, u32>,
    /// The ids that only spell a number. `None` where two spell the same.
    spelled: HashMap<i128, Option<u32>>,
}

impl Ids {
    /// That of the next image.
    pub fn add(&mut self, id: Id) -> Result<(), Fault> {
        let place = self.as_written.len() as u32;
        if self.as_written.contains_key(&id) {
            return Err(Fault::damaged(format!("two images have the id {id}; give each its own")));
        }
        if let (Id::Other(_), Some(number)) = (&id, id.as_number()) {
            self.spelled.entry(number).and_modify(|only| *only = None).or_insert(Some(place));
        }
        self.as_written.insert(id, place);
        Ok(())
    }

    /// The only image whose id is this number, however it is spelled.
    fn by_number(&self, number: i128) -> Option<u32> {
        let whole = number.try_into().ok().and_then(|number| self.as_written.get(&Id::Whole(number)));
        match (whole, self.spelled.get(&number)) {
            (Some(&place), None) | (None, Some(&Some(place))) => Some(place),
            _ => None,
        }
    }

    pub fn place_of(&self, id: &Id) -> Result<u32, Fault> {
        self.as_written.get(id).copied().or_else(|| self.by_number(id.as_number()?)).ok_or_else(|| {
            Fault::damaged(format!("it is of image {id}, which `images` lacks; add that, or remove this"))
        })
    }
}
