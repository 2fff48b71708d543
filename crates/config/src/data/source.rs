//! The key `data.source`: where each field's files are.

use crate::graph::Kind;
use crate::plan::field::annotations::Detail;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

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
#[non_exhaustive]
pub struct SourceOptions {
    /// A folder under the input folder, for `coco` and `coco panoptic` a file, or a table's column. Default: the input
    /// folder.
    pub path: String,
    /// The end of these files' names, left out for pairing: `x4` pairs `0001x4.png` with `0001.png`.
    pub suffix: Option<String>,
    /// In a table, the file that a cell names: with `images/*.jpg`, the cell `0001` is `images/0001.jpg`.
    pub pattern: Option<String>,
    /// The format of annotations.
    pub format: Option<LabelFormat>,
    /// What happens to a sample that has no file here.
    pub missing: Missing,
    /// For `yolo`, what every line holds. Default: what the numbers show, and an error if they read either way.
    pub lines: Option<Lines>,
    /// What happens to COCO's crowds, to labelme's `__ignore__`, and to the difficult objects of VOC and DOTA.
    /// Default: drop, for the last two with a warning.
    pub crowds: Option<Crowds>,
    /// For a label: what stands between several classes in a cell. It gives a float32 row of zeros and ones.
    #[schemars(length(min = 1))]
    pub separator: Option<String>,
    /// For an image or a map with a file for each channel: how those files' names end, before any `suffix`, or their
    /// columns in a table. Coarser ones are resampled to the finest.
    #[schemars(length(min = 1))]
    pub bands: Option<Vec<String>>,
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
    /// One JSON file for all images, beside a folder of its name with a PNG of segments for each.
    #[serde(rename = "coco panoptic")]
    CocoPanoptic,
    /// A JSON file of shapes for each image.
    Labelme,
}

#[doc(hidden)]
impl LabelFormat {
    /// One file describes all images.
    pub fn is_one_file(self) -> bool {
        matches!(self, LabelFormat::Coco | LabelFormat::CocoPanoptic)
    }

    /// It can give a mask of classes, beside objects.
    pub fn paints_classes(self) -> bool {
        matches!(self, LabelFormat::CocoPanoptic | LabelFormat::Labelme)
    }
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
    /// The sample has no boxes, or an empty text.
    Empty,
}

#[doc(hidden)]
impl Lines {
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
    pub(super) fn give(self, kind: Kind) -> bool {
        match kind.detail() {
            Detail::Extent => true,
            Detail::Outline => matches!(self, Lines::Polygons | Lines::Oriented),
            Detail::Keypoints => matches!(self, Lines::Poses | Lines::PosesWithoutVisibility),
        }
    }
}

#[doc(hidden)]
impl Source {
    pub fn options(&self) -> SourceOptions {
        match self {
            Source::Folder(path) => SourceOptions { path: path.clone(), ..SourceOptions::default() },
            Source::Columns(names) => SourceOptions { path: names.join(", "), ..SourceOptions::default() },
            Source::Options(options) => options.clone(),
        }
    }

    pub fn columns(&self) -> Option<&[String]> {
        if let Source::Columns(names) = self { Some(names) } else { None }
    }
}
