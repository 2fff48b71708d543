//! CroppingAugm, as one step: its keys.

mod blur;
mod operator;
mod points;
mod window;

use crate::ops::prelude::*;
pub use blur::Blured;
pub use points::{Sampling, Subsample};
use schemars::{Schema, SchemaGenerator, json_schema};
use std::borrow::Cow;

/// CroppingAugm: replaces the image with `src`, a square crop at `dest size`, and either `dest`, the same crop
/// at the target size, or colours `sampled` at `positions`. All are float32, in the input's range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["dest size"]))]
#[non_exhaustive]
pub struct Cropping {
    /// The side of `src`, in pixels.
    #[schemars(range(min = 1, max = limits::SIDE))]
    #[serde(rename = "dest size")]
    pub dest_size: usize,
    /// `false` takes the centre, whatever `shared crops` and `ultra grid` say.
    #[serde(rename = "random crop")]
    pub random_crop: bool,
    /// One crop of the target size for the whole batch. `false` draws a size and a place for each sample.
    #[default(true)]
    #[serde(rename = "shared crops")]
    pub shared_crops: bool,
    /// Crop from a mosaic of the whole batch. Needs `random crop: true` and `shared crops: false`.
    #[serde(rename = "ultra grid")]
    pub ultra_grid: bool,
    /// The target size. An integer is pixels; a float is a fraction of the shorter side. Default: the shorter side.
    #[serde(rename = "crop size")]
    pub crop_size: Option<CropSize>,
    /// The smallest crop. An integer is pixels; a float is a fraction of the target size, or of the ultra grid's
    /// shorter side. Default: the target size, or 0.1 of the ultra grid.
    #[serde(rename = "min crop size")]
    pub min_crop_size: Option<CropSize>,
    /// The largest crop, in the same units as `min crop size`. Default: the target size, or all of the ultra grid.
    #[serde(rename = "max crop size")]
    pub max_crop_size: Option<CropSize>,
    /// Read `N` points of the crop, in place of `dest`.
    #[serde(with = "points")]
    #[schemars(schema_with = "points::schema")]
    pub subsample: Option<Subsample>,
    /// More to read at the points: `sobel`, and `{name: blured, ...}`.
    pub extras: Vec<Extra>,
}

/// Something more to read at the points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Extra {
    /// Adds `sobel`, `[N, 2C]`: the unnormalised 3×3 Sobel of `src`, as `(dy, dx)` for each channel.
    #[serde(rename = "sobel")]
    Sobel,
    /// Adds `blured`, `[N, C]`, and `blur R`, `[N, 1]`.
    #[serde(untagged)]
    Blured(Blured),
}

/// A side of a crop. In a file, `1` is a pixel and `1.0` is everything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum CropSize {
    /// Written as an integer.
    Pixels(usize),
    /// Written with a decimal point.
    Fraction(f64),
}

impl JsonSchema for CropSize {
    fn schema_name() -> Cow<'static, str> {
        "CropSize".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "number", "exclusiveMinimum": 0, "maximum": limits::SIDE, "rounding": "pixels"})
    }
}
