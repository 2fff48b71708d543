//! The `data` section.

mod checks;
mod sampling;
mod source;

use crate::graph::limits::parse_bytes;
use crate::graph::{FieldType, Kind, LABEL, Types};
use indexmap::IndexMap;
pub use sampling::{Metadata, RepeatOptions, Repeats, Windows};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;
pub use source::{Crowds, LabelFormat, Lines, Missing, Source, SourceOptions};

/// After a source's name, it names the field that tells its crowds from its other objects.
const CROWD: &str = " crowd";

/// How files become batches.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Data {
    /// For each field, its folder under the input folder, its column in a table, or its extension in a tar. Files in
    /// folders are paired by relative path, less the extension.
    pub source: IndexMap<String, Source>,
    /// `folders` adds the field `label`: the place of the sample's class folder among their sorted names.
    pub labels: Option<Labels>,
    /// The class names in order: a list, a text file or YOLO's `data.yaml`. `auto` numbers the dataset's own from 0.
    pub classes: Option<ClassList>,
    /// `[0%, 70%]`: a part of a fixed pseudo-random order of the relative paths. It never depends on the seed.
    #[schemars(inner(pattern(r"^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?) ?%$")))]
    pub split: Option<[String; 2]>,
    /// A new order in each epoch.
    pub shuffle: bool,
    /// The samples in a batch. A caller's argument wins.
    #[default(32)]
    #[schemars(range(min = 1, max = 1 << 24))]
    #[serde(rename = "batch size")]
    pub batch_size: usize,
    /// Leave out a last batch that is short.
    #[serde(rename = "drop last")]
    pub drop_last: bool,
    /// What happens when the samples do not divide evenly among the ranks.
    #[serde(rename = "uneven ranks")]
    pub uneven_ranks: UnevenRanks,
    /// What happens to a file that cannot be used. It is always reported.
    #[serde(rename = "on error")]
    pub on_error: OnError,
    /// Whether a file's EXIF orientation is followed.
    pub exif: Exif,
    /// Keep up to this much of the decoded samples in memory, as in `4 GiB`. Default: none.
    #[schemars(pattern(r"^[0-9]+(\.[0-9]+)? ?([kKMGT]i?)?B$"))]
    pub cache: Option<String>,
    /// Where `augspec index --output` wrote the index. Default: `.augspec-index` in the input folder, if it is there.
    pub index: Option<String>,
    /// A text file, under the input or the working folder, with the name of a sample to use on each line.
    #[schemars(length(min = 1))]
    pub only: Option<String>,
    /// Use at most this many samples: the first ones, after `only`, `split` and `windows`.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// Draw each epoch with replacement: `balanced`, so that each `label` is as likely, or by this column's numbers.
    #[schemars(length(min = 1))]
    pub weights: Option<String>,
    /// Each sample comes this many times in an epoch, each time with other draws.
    pub repeats: Option<Repeats>,
    /// Shuffle the shards, and samples only within this many, so that cold storage is read in order.
    #[schemars(range(min = 1))]
    #[serde(rename = "shuffle buffer")]
    pub shuffle_buffer: Option<usize>,
    /// Each window of each picture is a sample.
    pub windows: Option<Windows>,
    /// What a batch tells of each sample's origin, in fields such as `source path`.
    pub metadata: Option<Vec<Metadata>>,
}

/// Where labels come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Labels {
    /// The folders directly under the input folder are the classes.
    Folders,
}

/// How ranks get equally many batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum UnevenRanks {
    /// Repeat samples.
    #[default]
    Pad,
    /// Leave samples out.
    Drop,
    /// Deliver each sample once, for exact validation. Ranks may differ by a batch.
    Keep,
}

/// What happens to a file that cannot be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnError {
    /// Stop with an error.
    #[default]
    Fail,
    /// Leave the batch shorter.
    Skip,
    /// Use the next good file, with the same random draws.
    Replace,
}

/// What happens to a file's orientation tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Exif {
    /// Turn the picture upright.
    #[default]
    Apply,
    /// Take the pixels as they are stored.
    Ignore,
}

/// The names of the classes, in the order of their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClassList {
    /// The names themselves.
    Names(Vec<ClassName>),
    /// `auto`, or the path of a file that lists them.
    Source(String),
}

/// The name of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClassName {
    /// Any text.
    Text(String),
    /// A name made of digits, as a folder of MNIST has.
    Number(i64),
}

#[doc(hidden)]
impl ClassList {
    pub fn is_auto(&self) -> bool {
        matches!(self, ClassList::Source(word) if word == "auto")
    }

    /// If the config itself lists them.
    pub fn names(&self) -> Option<Vec<String>> {
        let text = |name: &ClassName| match name {
            ClassName::Text(text) => text.clone(),
            ClassName::Number(number) => number.to_string(),
        };
        if let ClassList::Names(names) = self { Some(names.iter().map(text).collect()) } else { None }
    }
}

#[doc(hidden)]
impl Data {
    /// In percent.
    pub fn split_ends(&self) -> Option<[f64; 2]> {
        let [start, end] = self.split.as_ref()?.each_ref().map(|end| end.trim_end_matches([' ', '%']).parse().ok());
        Some([start?, end?])
    }

    pub fn cache_bytes(&self) -> usize {
        self.cache.as_deref().and_then(parse_bytes).unwrap_or(0)
    }

    pub fn is_balanced(&self) -> bool {
        self.weights.as_deref() == Some("balanced")
    }

    /// The options of all sources that read `path`.
    fn readers_of(&self, path: &str) -> impl Iterator<Item = SourceOptions> {
        self.source.values().map(Source::options).filter(move |options| options.path == path)
    }

    /// What any source says of the lines in the folder `path`.
    pub fn lines_in(&self, path: &str) -> Option<Lines> {
        self.readers_of(path).find_map(|options| options.lines)
    }

    /// What any source says of the crowds in the files at `path`. Their rows must agree.
    pub fn crowds_in(&self, path: &str) -> Option<Crowds> {
        self.readers_of(path).find_map(|options| options.crowds)
    }

    fn keeps_crowds(&self, name: &str) -> bool {
        let options = self.source.get(name).map(Source::options);
        options.is_some_and(|own| own.format.is_some() && self.crowds_in(&own.path) == Some(Crowds::Keep))
    }

    /// Whether it is the `NAME crowd` of a source that keeps them.
    pub fn is_crowd_field(&self, name: &str) -> bool {
        name.strip_suffix(CROWD).is_some_and(|owner| self.keeps_crowds(owner))
    }

    /// The labels that `classes` names: `label` and the classes of annotated objects, or else the only label.
    pub fn class_fields(&self, inputs: &Types) -> Vec<String> {
        let is_annotated = |owner: &String| self.source.get(owner).is_some_and(|own| own.options().format.is_some());
        let is_class = |(name, field): &(&String, &FieldType)| {
            *name == LABEL || (field.of.as_ref().is_some_and(is_annotated) && !self.source.contains_key(*name))
        };
        let labels = || inputs.iter().filter(|(name, field)| field.kind == Kind::Label && !self.is_crowd_field(name));
        let is_alone = labels().count() == 1;
        labels().filter(|label| is_alone || is_class(label)).map(|(name, _)| name.clone()).collect()
    }
}
