//! One pass over a COCO file, which hands over its images and annotations one by one and keeps none.

use super::json::Image;
use crate::array::Fault;
use crate::config::text;
use crate::decode::encoded::{read_file, text_of};
use crate::store::Stores;
use crate::store::file::{OpenFile, ReadAt};
use encoding_rs::{Encoding, UTF_8};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use std::cell::Cell;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;

const BUFFER: usize = 1 << 16;
/// A character that only looks right is sought this near to a syntax error.
const NEARBY: u64 = 8;

/// JSON in UTF-8.
pub enum JsonText {
    File(OpenFile),
    /// Decoded from UTF-16, or never in a file.
    Memory(Vec<u8>),
}

/// Takes the items of a file. `A` is what an annotation is read as.
pub trait Sink<A> {
    fn image(&mut self, image: Image);
    /// `bytes` is where it lies in the text.
    fn annotation(&mut self, annotation: A, bytes: Range<u64>);
}

impl JsonText {
    pub fn open(store: &Stores, path: &Path) -> Result<JsonText, Fault> {
        let text = JsonText::File(store.open(path)?);
        match Encoding::for_bom(&text.read(0..3)?) {
            Some((encoding, _)) if encoding != UTF_8 => JsonText::decode(&read_file(store, path)?),
            _ => Ok(text),
        }
    }

    pub fn decode(file: &[u8]) -> Result<JsonText, Fault> {
        Ok(JsonText::Memory(text_of(file)?.into_bytes()))
    }

    /// As much of the range as there is.
    pub fn read(&self, Range { start, end }: Range<u64>) -> Result<Vec<u8>, Fault> {
        match self {
            JsonText::Memory(bytes) => {
                Ok(bytes[bytes.len().min(start as usize)..bytes.len().min(end as usize)].to_vec())
            }
            JsonText::File(file) => file.read_up_to(start, end.saturating_sub(start)),
        }
    }

    pub fn unchanged<T>(&self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        match self {
            JsonText::File(file) => file.unchanged(outcome),
            JsonText::Memory(_) => outcome,
        }
    }

    /// Returns the `categories`.
    pub fn scan<A: DeserializeOwned>(&self, sink: &mut impl Sink<A>) -> Result<Json, Fault> {
        let position = Cell::new(0);
        while let Some((_, len)) = Encoding::for_bom(&self.read(position.get()..position.get() + 3)?) {
            position.set(position.get() + len as u64);
        }
        let reader = ByteReader { text: self, position: &position, buffer: Vec::new().into_iter() };
        let mut json = serde_json::Deserializer::from_reader(reader);
        let document = Document { sink, position: &position, annotation: PhantomData };
        let categories = de::Deserializer::deserialize_map(&mut json, document);
        let categories = categories.and_then(|categories| json.end().map(|()| categories));
        self.unchanged(categories.map_err(|error| self.explain(error, position.get())))
    }

    /// In the line that leads up to `position`. A character that either end cuts in two does not count.
    fn has_bad_bytes_before(&self, position: u64) -> bool {
        let bytes = self.read(position.saturating_sub(BUFFER as u64)..position).unwrap_or_default();
        let line = bytes.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let start = line.iter().position(u8::is_ascii).unwrap_or(line.len());
        str::from_utf8(&line[start..]).is_err_and(|error| error.error_len().is_some())
    }

    fn explain(&self, error: serde_json::Error, position: u64) -> Fault {
        if error.is_io() {
            return Fault::unreadable(io::Error::from(error));
        }
        if error.is_syntax() && self.has_bad_bytes_before(position) {
            return Fault::damaged(format!("line {} is not UTF-8; save it as UTF-8", error.line()));
        }
        let nearby = self.read(position.saturating_sub(NEARBY)..position + NEARBY).unwrap_or_default();
        let fix = String::from_utf8_lossy(&nearby).chars().find_map(text::lookalike).map_or(
            "COCO JSON has `images`, and `annotations` with `image_id`, `category_id` and `bbox`, or for `format: coco \
             panoptic` with `file_name` and `segments_info`".into(),
            |(what, fix)| format!("that is {what}; {fix}"),
        );
        Fault::damaged(format!("{error}; {fix}"))
    }
}

/// The parser asks for one byte at a time, so `position` is where it stands.
struct ByteReader<'a> {
    text: &'a JsonText,
    position: &'a Cell<u64>,
    buffer: std::vec::IntoIter<u8>,
}

impl ByteReader<'_> {
    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        let start = self.position.get();
        self.buffer = self.text.read(start..start + BUFFER as u64).map_err(io::Error::other)?.into_iter();
        Ok(())
    }
}

impl Read for ByteReader<'_> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.buffer.len() == 0 {
            self.refill()?;
        }
        let Some((slot, byte)) = out.first_mut().and_then(|slot| Some((slot, self.buffer.next()?))) else {
            return Ok(0);
        };
        *slot = byte;
        self.position.set(self.position.get() + 1);
        Ok(1)
    }
}

struct Document<'a, K, A> {
    sink: &'a mut K,
    position: &'a Cell<u64>,
    annotation: PhantomData<A>,
}

impl<'de, K: Sink<T>, T: DeserializeOwned> Visitor<'de> for Document<'_, K, T> {
    type Value = Json;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let Document { sink, position, .. } = self;
        let mut categories = Json::Null;
        let mut lacking = vec!["images", "annotations", "categories"];
        while let Some(key) = map.next_key::<String>()? {
            let was_lacking = lacking.contains(&key.as_str());
            lacking.retain(|other| *other != key);
            match key.as_str() {
                "images" | "annotations" | "categories" if !was_lacking => {
                    return Err(de::Error::custom(format_args!("duplicate field `{key}`")));
                }
                "images" => map.next_value_seed(List { position, take: &mut |image, _| sink.image(image) })?,
                "annotations" => {
                    map.next_value_seed(List { position, take: &mut |item, bytes| sink.annotation(item, bytes) })?
                }
                "categories" => categories = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        let missing = lacking.into_iter().find(|key| *key != "categories");
        missing.map_or(Ok(categories), |key| Err(de::Error::missing_field(key)))
    }
}

struct List<'a, T> {
    position: &'a Cell<u64>,
    take: &'a mut dyn FnMut(T, Range<u64>),
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for List<'_, T> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for List<'_, T> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a sequence")
    }

    /// An item's bytes begin where the last one's ended, and so with the comma between them.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut start = self.position.get();
        while let Some(item) = items.next_element()? {
            (self.take)(item, start..self.position.get());
            start = self.position.get();
        }
        Ok(())
    }
}

/// The item in bytes that a `Sink` was told of.
pub fn item<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let bytes = bytes.trim_ascii_start();
    serde_json::from_slice(bytes.strip_prefix(b",").unwrap_or(bytes)).map_err(Fault::damaged)
}
