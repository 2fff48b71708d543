//! The keys of `data` that say which samples make an epoch, and what a batch tells of them.

use crate::graph::{LABEL, Sides, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

const MOST_REPEATS: usize = 1 << 20;

/// How often a sample comes in an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Repeats {
    /// So many times.
    Count(#[schemars(range(min = 1, max = MOST_REPEATS))] usize),
    /// The same, with options.
    Options(RepeatOptions),
}

/// How often a sample comes in an epoch, and where.
#[derive(Clone, Copy, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["count"]))]
#[non_exhaustive]
pub struct RepeatOptions {
    /// So many times.
    #[default(1)]
    #[schemars(range(min = 1, max = MOST_REPEATS))]
    pub count: usize,
    /// The repeats are neighbours, and the epoch keeps its length, so it holds only some of the samples.
    pub together: bool,
}

#[doc(hidden)]
impl Repeats {
    pub fn options(self) -> RepeatOptions {
        match self {
            Repeats::Count(count) => RepeatOptions { count, together: false },
            Repeats::Options(options) => options,
        }
    }
}

/// P×K batches, as for re-identification. An epoch draws as many full batches as it can with no sample twice.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct Groups {
    /// What a group's samples have in common: their `label`, or a column.
    #[default(LABEL.to_string())]
    #[schemars(length(min = 1))]
    pub by: String,
    /// The samples in a group. The batch size must be a multiple of it.
    #[default(1)]
    #[schemars(range(min = 1, max = 1 << 24))]
    pub size: usize,
    /// What happens to a value that has fewer samples than that.
    #[serde(rename = "too few")]
    pub too_few: TooFew,
}

/// What happens to a value whose samples fill no group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TooFew {
    /// Stop with an error.
    #[default]
    Error,
    /// Fill its group with its samples again, with other draws.
    Repeat,
    /// Leave its samples out.
    Skip,
}

/// A grid of windows over each picture. The last one in a row or column ends at the edge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct Windows {
    /// `[height, width]`, or one number. A volume's has its depth first. Along a shorter side, a window is as long as
    /// that side.
    #[schemars(with = "Sides")]
    pub size: Size,
    /// From one window to the next: one number, or one for each side. Default: `size`.
    #[schemars(with = "Option<Sides>")]
    pub stride: Option<Size>,
    /// Only the windows with this share of foreground, or of valid pixels, as in `{field: mask, min: 0.05}`.
    #[serde(rename = "where")]
    pub coverage: Option<Coverage>,
}

/// How much of a window must hold something.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["field", "min"]))]
#[non_exhaustive]
pub struct Coverage {
    /// An input. Of a mask, the pixels count that are neither 0 nor its `fill`. Of an image or a map, those count that
    /// are missing in no channel.
    pub field: String,
    /// The least share of the window's pixels.
    #[schemars(range(min = 0, max = 1))]
    pub min: f64,
    /// For a slide's tissue: a pixel of an RGB image counts if its highest and lowest channel differ by this share of
    /// the range, as 0.08 for stained tissue on glass. It is judged on a coarse level, if the file has a pyramid.
    #[schemars(range(min = 0, max = 1))]
    pub chroma: Option<f64>,
}

/// Something that a batch tells of each sample's origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Metadata {
    /// `source path`: its picture's path under the input, or its key in a tar.
    Path,
    /// `source id`: COCO's image id, or -1 for a picture that the annotations do not list.
    Id,
    /// `source size`: `[H, W]` of the whole picture, before any step.
    Size,
    /// `source window`: `[x0, y0, x1, y1]` in the whole picture.
    Window,
    /// `source matrix`: 3×3, from `(x, y, 1)` in the first image that is output to the whole picture.
    Matrix,
    /// `source row`: its place in the input, before any was left out or replaced.
    Row,
    /// `source part`: the name of its part of `mix`.
    Part,
    /// `source transform`: 3×3, from `(x, y, 1)` in the first image that is output to a GeoTIFF's map. And `source crs`,
    /// as in `EPSG:32632`.
    Georeference,
}

#[doc(hidden)]
impl Metadata {
    pub const ALL: [Metadata; 8] = [
        Metadata::Path,
        Metadata::Id,
        Metadata::Size,
        Metadata::Window,
        Metadata::Matrix,
        Metadata::Row,
        Metadata::Part,
        Metadata::Georeference,
    ];

    /// The second field of `georeference`.
    pub const CRS: &str = "source crs";

    /// All that it adds to a batch.
    pub fn fields(self) -> impl Iterator<Item = &'static str> {
        [self.field()].into_iter().chain((self == Metadata::Georeference).then_some(Metadata::CRS))
    }

    /// Whether it follows the steps' geometry back.
    pub fn needs_matrix(self) -> bool {
        matches!(self, Metadata::Matrix | Metadata::Georeference)
    }

    pub fn field(self) -> &'static str {
        match self {
            Metadata::Path => "source path",
            Metadata::Id => "source id",
            Metadata::Size => "source size",
            Metadata::Window => "source window",
            Metadata::Matrix => "source matrix",
            Metadata::Row => "source row",
            Metadata::Part => "source part",
            Metadata::Georeference => "source transform",
        }
    }
}
