//! The `data` section.

use super::classes::ClassList;
use super::sampling::{Metadata, Repeats, Windows};
use crate::graph::limits::parse_bytes;
use crate::graph::{FieldType, Kind, Problem, Types};
use crate::ops::compile::unknown_field;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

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

/// Where a field's files are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Source {
    /// A folder under the input folder, a table's column, or the extension of a tar's members.
    Folder(String),
    /// Columns of a table, whose numbers make one label.
    Columns(#[schemars(length(min = 1))] Vec<String>),
    /// A folder or a column, with options.
    Options(SourceOptions),
}

/// Where a field's files are, and how they are read.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["path"]))]
#[non_exhaustive]
pub struct SourceOptions {
    /// A folder under the input folder, for `coco` a file, or a table's column.
    pub path: String,
    /// The end of these files' names, left out for pairing: `x4` pairs `0001x4.png` with `0001.png`.
    pub suffix: Option<String>,
    /// In a table, the file that a cell names: with `images/*.jpg`, the cell `0001` is `images/0001.jpg`.
    pub pattern: Option<String>,
    /// The format of annotations.
    pub format: Option<LabelFormat>,
    /// What happens to a sample that has no file here.
    pub missing: Missing,
    /// For `yolo`, what every line holds. Default: what the numbers show, with a warning if they read either way.
    pub lines: Option<Lines>,
    /// What happens to COCO's crowds, and to the difficult objects of VOC and DOTA. Default: drop, for those two with
    /// a warning.
    pub crowds: Option<Crowds>,
}

/// What happens to objects that evaluation ignores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Crowds {
    /// Leave them out.
    Drop,
    /// Keep them, and add the label `NAME crowd`: 1 for each of them, and 0 for other objects.
    Keep,
}

/// What the lines of YOLO's files hold, after the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Lines {
    /// `cx cy w h`.
    Boxes,
    /// `x y` for each corner of an outline. The box is its extent.
    Polygons,
    /// A box, then `x y visibility` for each keypoint.
    Poses,
    /// A box, then `x y` for each keypoint. Points at `0 0` or with a negative number get visibility 0, and others 1.
    #[serde(rename = "poses without visibility")]
    PosesWithoutVisibility,
    /// `x y` for each of the four corners of an oriented box. The default for such boxes.
    Oriented,
}

/// A format of annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LabelFormat {
    /// A text file for each image, with a line `class cx cy w h` for each box.
    Yolo,
    /// One JSON file for all images.
    Coco,
    /// Pascal VOC: an XML file for each image.
    Voc,
    /// A text file for each image, with four corners in pixels and a class name on each line.
    Dota,
}

/// What happens to a sample that lacks a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Missing {
    /// It is an error that names the file, and follows `on error`.
    #[default]
    Error,
    /// The sample is no part of the dataset.
    Skip,
    /// The sample has no boxes.
    Empty,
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

impl Lines {
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Lines::Boxes => "boxes",
            Lines::Polygons => "polygons",
            Lines::Poses => "poses",
            Lines::Oriented => "oriented",
            Lines::PosesWithoutVisibility => "poses without visibility",
        }
    }

    /// Whether such lines can fill a field of this kind.
    fn give(self, kind: Kind) -> bool {
        match self {
            Lines::Boxes => kind != Kind::Mask && kind != Kind::Keypoints,
            Lines::Polygons | Lines::Oriented => kind != Kind::Keypoints,
            Lines::Poses | Lines::PosesWithoutVisibility => kind != Kind::Mask,
        }
    }
}

impl Source {
    #[doc(hidden)]
    pub fn options(&self) -> SourceOptions {
        match self {
            Source::Folder(path) => SourceOptions { path: path.clone(), ..SourceOptions::default() },
            Source::Columns(names) => SourceOptions { path: names.join(", "), ..SourceOptions::default() },
            Source::Options(options) => options.clone(),
        }
    }

    #[doc(hidden)]
    pub fn columns(&self) -> Option<&[String]> {
        if let Source::Columns(names) = self { Some(names) } else { None }
    }
}

impl Data {
    /// In percent.
    #[doc(hidden)]
    pub fn split_ends(&self) -> Option<[f64; 2]> {
        let [start, end] = self.split.as_ref()?.each_ref().map(|end| end.trim_end_matches([' ', '%']).parse().ok());
        Some([start?, end?])
    }

    #[doc(hidden)]
    pub fn cache_bytes(&self) -> usize {
        self.cache.as_deref().and_then(parse_bytes).unwrap_or(0)
    }

    /// What any source says of the lines in the folder `path`.
    #[doc(hidden)]
    pub fn lines_in(&self, path: &str) -> Option<Lines> {
        self.source
            .values()
            .map(Source::options)
            .filter(|options| options.path == path)
            .find_map(|options| options.lines)
    }

    fn check_lines(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let SourceOptions { path, format, lines: own, .. } = self.source[name].options();
        if format != Some(LabelFormat::Yolo) {
            let problem = Problem::new("`lines` is only for `format: yolo`", "remove it, or set that format");
            return own.map(|_| problem.at("lines"));
        }
        let lines = self.lines_in(&path)?;
        if own.is_some_and(|own| own != lines) {
            let message = format!("another source reads the same files with `lines: {}`", lines.name());
            return Some(Problem::new(message, "give both the same").at("lines"));
        }
        let (other, field) = self.filled_by(name, inputs).find(|(_, field)| !lines.give(field.kind))?;
        let wanted = if field.kind == Kind::Mask { Lines::Polygons } else { Lines::Poses };
        let problem = Problem::new(
            format!("lines of {} cannot fill `{other}`", lines.name()),
            format!("use `lines: {}`, or remove `{other}`", wanted.name()),
        );
        Some(if own.is_some() { problem.at("lines") } else { problem })
    }

    fn check_format(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let (format, lines) = match self.source[name].options().format? {
            _ if inputs.get(name)?.is_clip => {
                return Some(
                    Problem::new("these files describe single pictures, and the field has `frames`", "give it arrays")
                        .at("format"),
                );
            }
            LabelFormat::Voc => ("VOC", Lines::Boxes),
            LabelFormat::Dota => ("DOTA", Lines::Oriented),
            LabelFormat::Yolo | LabelFormat::Coco => return None,
        };
        let (other, _) = self.filled_by(name, inputs).find(|(_, field)| !lines.give(field.kind))?;
        let message = format!("{format}'s files hold boxes and their classes, and cannot fill `{other}`");
        Some(Problem::new(message, format!("remove `{other}`, or give it another source")).at("format"))
    }

    /// A source's own field, and those of it that have no source.
    fn filled_by<'a>(&self, name: &String, inputs: &'a Types) -> impl Iterator<Item = (&'a String, &'a FieldType)> {
        inputs.iter().filter(move |(other, field)| {
            *other == name || (field.of.as_ref() == Some(name) && !self.source.contains_key(*other))
        })
    }

    pub(super) fn check(&self, inputs: &Types) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.split_ends().is_some_and(|[start, end]| start >= end) {
            problems.push(Problem::new("the split is empty", "write `[start, end]`, as in `[0%, 70%]`").at("split"));
        }
        for (name, source) in &self.source {
            problems.extend(self.check_lines(name, inputs).map(|problem| problem.at(name).at("source")));
            let found = self.check_crowds(name, inputs).or_else(|| self.check_format(name, inputs));
            problems.extend(found.map(|problem| problem.at(name).at("source")));
            let SourceOptions { format, missing, pattern, .. } = source.options();
            let problem = match inputs.get(name).map(|field| &field.kind) {
                None => unknown_field(name, inputs),
                _ if pattern.is_some_and(|pattern| !pattern.contains('*')) => {
                    Problem::new("the pattern has no place for the cell", "mark it with `*`, as in `images/*`")
                        .at("pattern")
                }
                Some(kind) if source.columns().is_some_and(|names| names.is_empty() || kind.is_raster()) => {
                    Problem::new(format!("this list of columns cannot fill `{name}`"), "name one column")
                }
                Some(kind) if kind.is_annotation() => {
                    let is_filled = |(other, field): &(&String, &FieldType)| {
                        field.kind == Kind::Label
                            && field.of.as_ref() == Some(name)
                            && !self.source.contains_key(*other)
                            && !self.is_crowd_field(other)
                    };
                    let Some((second, _)) = inputs.iter().filter(is_filled).nth(1).filter(|_| format.is_some()) else {
                        continue;
                    };
                    let message =
                        format!("these files give one label for each object, its class, and `{second}` is a second");
                    Problem::new(message, format!("remove `{second}`, or give it a source of its own"))
                }
                _ if format.is_some() => {
                    Problem::new(format!("`format` is for boxes and keypoints, and `{name}` is neither"), "remove it")
                        .at("format")
                }
                _ if missing == Missing::Empty => {
                    Problem::new("only boxes and keypoints can be `empty`", "use `skip` or `error`").at("missing")
                }
                _ => continue,
            };
            problems.push(problem.at(name).at("source"));
        }
        problems.into_iter().map(|problem| problem.at("data")).collect()
    }
}
