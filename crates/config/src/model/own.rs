//! Steps of your own.

use super::fields::Input;
use crate::graph::call::{Key, Returned};
use crate::graph::check::check_new_name;
use crate::graph::{Definition, Extent, KeyKind, Outcome, Problem, StepCall, StepError, Types};
use crate::ops::step::OPTION_KEYS;
use indexmap::IndexMap;
use serde_json::Value as Json;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

/// A step of your own. Give it to [`Builder::step`](crate::Builder::step), and use it in a config like any other.
///
/// For the same bytes on every run, its result must follow from its call alone.
pub trait OwnStep: Send + Sync + 'static {
    /// Its name, fields and keys.
    fn signature(&self) -> Signature;

    /// It is called on the pipeline's threads.
    fn apply(&self, call: &mut StepCall) -> Result<(), StepError>;

    /// For the Python binding, which takes the GIL once for all of a batch's calls.
    #[doc(hidden)]
    fn apply_all(&self, calls: &mut [StepCall]) -> Result<(), (usize, StepError)> {
        calls.iter_mut().enumerate().try_for_each(|(place, call)| self.apply(call).map_err(|error| (place, error)))
    }
}

/// What a config and the compiler know of a step of your own.
#[derive(Clone, Debug, serde::Deserialize)]
#[must_use]
pub struct Signature {
    name: String,
    version: u32,
    doc: String,
    reads: Vec<String>,
    /// Each with its kind, whether it is required, its default and its text.
    keys: Vec<(String, KeyKind, bool, Json, String)>,
    returns: IndexMap<String, Input>,
    #[serde(default)]
    any_size: Vec<String>,
    batch: bool,
    #[serde(default)]
    clip: bool,
    uint8: bool,
    serial: bool,
    /// Only for converted transforms: `[height, width]` of the fields after it, or `[]` if that varies.
    #[serde(default)]
    size: Option<Vec<usize>>,
}

impl Signature {
    /// A step that reads `image` and has no keys. `doc` is its hover text.
    pub fn new(name: &str, doc: &str) -> Signature {
        let name = name.to_string();
        let doc = doc.to_string();
        let reads = vec!["image".to_string()];
        Signature {
            name,
            version: 1,
            doc,
            reads,
            keys: Vec::new(),
            returns: IndexMap::new(),
            any_size: Vec::new(),
            batch: false,
            clip: false,
            uint8: false,
            serial: false,
            size: None,
        }
    }

    /// It enters the fingerprint. Raise it when the step's results change.
    pub fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// The fields that it reads. If there is only one, a config's `fields` may redirect it.
    pub fn reads(self, fields: &[&str]) -> Self {
        Self { reads: fields.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Adds a key. With a `default` of `None`, it is required.
    pub fn key(mut self, name: &str, kind: KeyKind, default: Option<Json>, doc: &str) -> Self {
        self.keys.push((name.to_string(), kind, default.is_none(), default.unwrap_or_default(), doc.to_string()));
        self
    }

    /// Declares a new or changed field, in the words of `inputs`.
    pub fn returns(mut self, field: &str, declared: Input) -> Self {
        self.returns.insert(field.to_string(), declared);
        self
    }

    /// It gives this field, which it reads or declares, in a size of its own.
    pub fn any_size(mut self, field: &str) -> Self {
        self.any_size.push(field.to_string());
        self
    }

    /// It gets all of a clip's frames at once, on a first axis, and gives as many.
    pub fn clip(self) -> Self {
        Self { clip: true, ..self }
    }

    /// It gets the stacked batch, and not one sample.
    pub fn batch(self) -> Self {
        Self { batch: true, ..self }
    }

    /// It gets and gives images as `u8`, with their range as 0..255.
    pub fn uint8(self) -> Self {
        Self { uint8: true, ..self }
    }

    fn check(&self) -> Outcome {
        let is_word = self.name.trim() == self.name && self.name.starts_with(char::is_alphabetic);
        if !is_word || self.name.contains(|character: char| character == '.' || character.is_control()) {
            return Err(Problem::new("this cannot name a step", "use words with spaces, as in `sea haze`"));
        }
        if self.reads.is_empty() {
            return Err(Problem::new("it reads no field", "let it take `image`"));
        }
        if self.batch && self.clip {
            return Err(Problem::new("a step cannot get both a batch and a clip", "remove `batch` or `clip`"));
        }
        if let Some(name) =
            self.any_size.iter().find(|name| !self.reads.contains(name) && !self.returns.contains_key(*name))
        {
            return Err(Problem::new(format!("it neither reads nor declares `{name}`"), "declare it in `returns`"));
        }
        match self.keys.iter().find(|(key, ..)| OPTION_KEYS.contains(&key.as_str()) || key == "steps") {
            Some((key, ..)) => {
                Err(Problem::new(format!("`{key}` is a key that augspec handles for every step"), "rename yours"))
            }
            None => self.returns.keys().try_for_each(|name| check_new_name(&Types::new(), name)),
        }
    }
}

/// `Op::name` gives a static text. Each distinct name is kept once.
fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = names.get(name).copied().unwrap_or_else(|| name.to_string().leak());
    names.insert(name);
    name
}

/// The error has the step's name.
pub(crate) fn define(step: Arc<dyn OwnStep>) -> Result<Definition, (String, Problem)> {
    let signature = step.signature();
    let blame = |problem| (signature.name.clone(), problem);
    signature.check().map_err(blame)?;
    let returned = |(name, declared): (&String, &Input)| {
        Ok((name.clone(), Returned { field: declared.checked_type()?, has_dtype: declared.dtype.is_some() }))
    };
    let returns = signature.returns.iter().map(returned).collect::<Outcome<_>>().map_err(blame)?;
    let Signature { name, version, doc, reads, keys, any_size, batch, clip, uint8, serial, size, .. } = signature;
    let key = |(name, kind, is_required, default, doc): (_, _, bool, _, _)| Key {
        name,
        kind,
        default: (!is_required).then_some(default),
        doc,
    };
    let keys = keys.into_iter().map(key).collect();
    let function = Box::new(move |calls: &mut [StepCall]| step.apply_all(calls));
    Ok(Definition {
        name: interned(&name),
        version,
        doc,
        reads,
        keys,
        returns,
        extent: size.map(|size| size.try_into().map_or(Extent::Open, Extent::Known)),
        any_size,
        reads_batch: batch,
        reads_clip: clip,
        in_bytes: uint8,
        is_serial: serial,
        function,
    })
}
