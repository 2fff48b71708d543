//! The `data` section.

mod checks;
mod mix;
mod raster_checks;
mod remote;
mod sampling;
mod selection;
mod source;

use crate::graph::limits::parse_bytes;
use crate::graph::{FieldType, Kind, LABEL, Types};
use indexmap::IndexMap;
pub use mix::MixPart;
pub use remote::DiskCache;
pub use sampling::{Coverage, Groups, Metadata, RepeatOptions, Repeats, TooFew, Windows};
use schemars::JsonSchema;
pub use selection::{Bounds, Condition, Grouping, Scalar, Split, SplitBy, SplitByOptions, SplitOptions};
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
    /// Where the samples lie: a URL, or a path from this file's folder. A caller's argument wins.
    #[schemars(length(min = 1))]
    pub input: Option<String>,
    /// For each field, its folder under the input folder, its column in a table, or its extension in a tar. Files in
    /// folders are paired by relative path, less the extension.
    pub source: IndexMap<String, Source>,
    /// `folders` adds the field `label`: the place of the sample's class folder among their sorted names.
    pub labels: Option<Labels>,
    /// The class names in order: a list, a text file or YOLO's `data.yaml`. `auto` numbers the dataset's own from 0,
    /// and `numbers` takes names that are numbers as the labels themselves.
    pub classes: Option<ClassList>,
    /// `[0%, 70%]`: a part of a fixed pseudo-random order of the samples' names. It never depends on the seed.
    pub split: Option<Split>,
    /// A new order in each epoch. A layer that says `false` drops inherited `weights`, `repeats`, `groups` and
    /// `shuffle buffer`.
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
    /// Use at most this many samples: the first ones, after `only`, `where`, `split` and `windows`.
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
    /// Use only the samples whose columns hold this, as in `{width: {min: 256}, licence: [cc0, cc-by]}`.
    #[serde(rename = "where")]
    pub conditions: Option<IndexMap<String, Option<Condition>>>,
    /// For `shuffle buffer` over pictures that are files of their own: so many in a row make one shard. Default: they
    /// are all shuffled.
    #[schemars(range(min = 1))]
    #[serde(rename = "shard size")]
    pub shard_size: Option<usize>,
    /// What a sample is, in a table with a row for each object.
    #[serde(rename = "sample per")]
    pub sample_per: SamplePer,
    /// What an integer in a table or a shard is, where `classes` lists the numbers from 0 in another order.
    #[serde(rename = "integer labels")]
    pub integer_labels: IntegerLabels,
    /// The most requests for remote data that are in flight, for each input and rank. Default: 128.
    #[schemars(range(min = 1, max = 1024))]
    pub requests: Option<usize>,
    /// Keep remote data on a local disk, as in `{path: /scratch/augspec, size: 200 GiB}`.
    #[serde(rename = "disk cache")]
    pub disk_cache: Option<DiskCache>,
    /// Where a table's cells and a server's redirects may point, beyond the input's own store: hosts such as
    /// `images.example.org` or `*.example.org`, and buckets such as `s3://photos`.
    pub hosts: Option<Vec<String>>,
    /// A batch is groups of different samples with one value, and has no value twice.
    pub groups: Option<Groups>,
    /// Several datasets by name, which fill each batch by their shares. An epoch ends with that of the first.
    pub mix: Option<IndexMap<String, MixPart>>,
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
    /// Deliver each sample once, in shorter last batches. One is repeated only where a rank would get nothing.
    #[default]
    Shorten,
    /// Repeat samples, so that all ranks' batches are equally long.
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
    /// As `apply`, but a turned picture beside a mask that is not turned is an error, unless their sizes decide.
    #[default]
    Auto,
    /// Turn the picture upright.
    Apply,
    /// Take the pixels as they are stored.
    Ignore,
}

/// What a sample is, in a table with a row for each object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SamplePer {
    /// All rows that name one picture.
    #[default]
    Picture,
    /// One row, with its one object.
    Row,
}

/// What an integer label is, where the classes are called by such numbers too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum IntegerLabels {
    /// Its class's place in the list.
    #[default]
    Indices,
    /// Its class's name.
    Names,
}

/// The names of the classes, in the order of their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClassList {
    /// The names themselves.
    Names(Vec<ClassName>),
    /// `auto`, `numbers`, or the path of a file that lists them.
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

    pub fn is_numbers(&self) -> bool {
        matches!(self, ClassList::Source(word) if word == "numbers")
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
    /// Each column of `where`, with what it must hold.
    pub fn conditions(&self) -> impl Iterator<Item = (&String, &Condition)> {
        self.conditions.iter().flatten().filter_map(|(column, condition)| Some((column, condition.as_ref()?)))
    }

    /// The columns that choose or weigh samples, and need fill no input.
    pub fn deciding_columns(&self) -> Vec<String> {
        let split = self.split.as_ref().map(Split::options).unwrap_or_default();
        let by = if let Grouping::Column(column) = split.grouping() { Some(column.to_string()) } else { None };
        let weights = self.weights.clone().filter(|_| !self.is_balanced());
        let grouping = self.groups.as_ref().map(|groups| groups.by.clone()).filter(|by| by != LABEL);
        let conditions = self.conditions().map(|(column, _)| column.clone());
        conditions.chain(by).chain(split.stratify).chain(weights).chain(grouping).collect()
    }

    /// Leaves each sample to come once, and in order unless `shuffle` is set.
    pub fn drop_sampling(&mut self) {
        self.weights = None;
        self.repeats = None;
        self.shuffle_buffer = None;
        self.shard_size = None;
        self.groups = None;
    }

    pub fn cache_bytes(&self) -> usize {
        self.cache.as_deref().and_then(parse_bytes).unwrap_or(0)
    }

    pub fn is_balanced(&self) -> bool {
        self.weights.as_deref() == Some("balanced")
    }

    pub fn has_bands(&self, field: &str) -> bool {
        matches!(self.source.get(field), Some(Source::Options(options)) if options.bands.is_some())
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
