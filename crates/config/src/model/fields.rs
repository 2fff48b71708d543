//! The `inputs` section.

use crate::array::DType;
use crate::graph::{ANY_LENGTH, FieldType, Form, Holds, Kind, Nodata, Sides, Size, Spacing, VolumeType, limits};
use crate::ops::OneOrMany;
use crate::plan::field::annotations::Outside;
use crate::plan::field::palette::Palette;
use crate::plan::{BoxFormat, Fit, Interpolation, Mirrored, Rules};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

/// What happens to a file with other channels than the input's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OtherChannels {
    /// Grey, palette, alpha and CMYK files are converted as Pillow does it.
    #[default]
    Convert,
    /// The file is an error, and follows `on error`.
    Reject,
}

/// What the full-size pages of a TIFF are. Overviews and masks are no pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Pages {
    /// The channels of one picture, in order.
    Channels,
    /// Only the first counts. A volume is then a folder of such files.
    First,
    /// The frames of a clip, or the slices of a volume, in order.
    Frames,
}

/// How many frames a clip has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Frames {
    /// Each sample has its own number.
    Any,
    /// So many, in every sample.
    #[serde(untagged)]
    Count(#[schemars(range(min = 1, max = limits::FRAMES))] usize),
}

/// One field of a sample.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["kind"]))]
#[non_exhaustive]
pub struct Input {
    /// What the field holds.
    pub kind: Kind,
    /// Images (default 3) and maps (default 1, 2 for flow, or 3 for normals): the channel count.
    #[schemars(range(min = 1, max = limits::CHANNELS))]
    pub channels: Option<usize>,
    /// Images and maps: uint8, uint16, int16 or float32. Masks: any integer type. Default: uint8; float32 for maps.
    #[schemars(schema_with = "dtype_schema")]
    pub dtype: Option<DType>,
    /// Images, maps and masks: 3 for a volume, which is `[D, H, W, C]`. Default: 2.
    #[schemars(range(min = 2, max = 3))]
    pub dimensions: Option<usize>,
    /// Volumes: `[z, y, x]` from one voxel to the next, or the label that has them. Default: what the file says.
    pub spacing: Option<Spacing>,
    /// `[height, width]` in pixels, or one number, if every sample has it. A volume's has its depth first. It lets
    /// more be checked before a run.
    #[schemars(with = "Option<Sides>")]
    pub size: Option<Size>,
    /// Images and maps: `[black, white]`. Default: all of uint8, and none for other dtypes.
    pub range: Option<[f64; 2]>,
    /// Images: what a grey, palette, alpha or CMYK file gets. Default: convert.
    #[serde(rename = "other channels")]
    pub other_channels: Option<OtherChannels>,
    /// Images: the colour under transparent pixels, as one level or as `[red, green, blue]`. Left unsaid, alpha is
    /// dropped, as in Pillow.
    pub background: Option<OneOrMany<u16>>,
    /// Images, maps and masks: what the pages of a TIFF are. Default: its channels if they add up to `channels`
    /// and are no document's; otherwise the first counts, with a warning.
    pub pages: Option<Pages>,
    /// Images, maps and masks: the level of a TIFF's pyramid, or a GeoTIFF's overview. Default: 0, the full size.
    #[schemars(range(max = 64))]
    pub level: Option<usize>,
    /// Spatial fields and labels: a clip or time series, with its frames on a first axis. All frames get the same draws. Fields `of`
    /// a clip are clips too.
    pub frames: Option<Frames>,
    /// Images and maps: the value of missing pixels. They are NaN between steps, and this number again in an integer
    /// output. Left unsaid, a GeoTIFF that names one other than 0 is an error.
    pub nodata: Option<Nodata>,
    /// Maps: vectors, which turn and flip with the picture. An image that holds normals is a map of uint8.
    pub holds: Option<Holds>,
    /// Masks and maps: the value outside the picture. A mask needs it once a step can expose the outside. Default
    /// for maps: 0, NaN for flow and disparity, or the middle of the range for normals.
    pub fill: Option<f64>,
    /// Masks: 1 from this value on, and otherwise 0. A mask that was saved as JPEG needs it.
    #[schemars(range(min = 1))]
    pub threshold: Option<u16>,
    /// Masks: `[red, green, blue]` for each id, from 0, for pictures that show their ids as colours. A colour
    /// that comes twice has its first id.
    #[schemars(length(min = 1))]
    pub colors: Option<Vec<[u8; 3]>>,
    /// Maps: how they are resampled. Default: nearest. In a warp, `bicubic` and `lanczos` are bicubic if the step
    /// is, and otherwise bilinear. The mask of a volume may be `smooth`.
    #[schemars(schema_with = "interpolation_schema")]
    pub interpolation: Option<Interpolation>,
    /// Masks, labels, polygons and keypoints: the objects that their rows belong to, and are dropped with.
    pub of: Option<String>,
    /// The field whose size, times `scale`, is this one's. A volume that tells no orientation lies as that one does.
    pub like: Option<String>,
    /// With `like`: this field's pixels along a side for each of the other's.
    #[schemars(range(min = 1, max = 1024))]
    pub scale: Option<usize>,
    /// Boxes: the meaning of the numbers, in and out. Default: xyxy.
    pub format: Option<BoxFormat>,
    /// Boxes, polygons and intrinsics: whether coordinates are fractions of the image's sides, in and out. Default: false.
    pub normalized: Option<bool>,
    /// Intrinsics: the camera turns and flips with the picture, as normals do, so its focal lengths stay positive.
    /// Otherwise it keeps its axes, and poses stay true. Default: false; beside normals it must be said.
    pub upright: Option<bool>,
    /// Intrinsics: the picture was cut from a larger one, so its principal point may lie anywhere. Default: false.
    pub cropped: Option<bool>,
    /// Boxes and polygons: those with a shorter side, in output pixels, are dropped.
    #[schemars(range(min = 0))]
    #[serde(rename = "min size")]
    pub min_size: Option<f64>,
    /// Boxes and polygons: those with less of their area left are dropped.
    #[schemars(range(min = 0, max = 1))]
    #[serde(rename = "min visibility")]
    pub min_visibility: Option<f64>,
    /// Boxes and polygons: what happens to one that is given partly outside its picture. Images and maps: to values
    /// outside their `range`. Default: error.
    pub outside: Option<Outside>,
    /// Boxes and polygons: whether objects that a mirrored border shows again get them too. Default: copy.
    pub mirrored: Option<Mirrored>,
    /// Boxes: what sets their edges. Default: their corners follow the picture.
    pub fit: Option<Fit>,
    /// Keypoints: rows that swap when the picture is mirrored, as in `[[1, 2], [3, 4]]`.
    #[serde(rename = "flip pairs")]
    pub flip_pairs: Option<Vec<[usize; 2]>>,
    /// Labels: the number of classes, for steps that mix labels.
    #[schemars(range(min = 1, max = 1 << 24))]
    pub classes: Option<usize>,
}

pub(super) fn dtype_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": DType::ALL})
}

fn interpolation_schema(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = Interpolation::json_schema(generator);
    let smooth = "For the mask of a volume: the id with the most trilinear weight.";
    if let Some(choices) = schema.get_mut("oneOf").and_then(|choices| choices.as_array_mut()) {
        choices.push(json_schema!({"description": smooth, "type": "string", "const": "smooth"}).into());
    }
    schema
}

impl Input {
    /// Writes in the defaults that depend on the kind.
    pub(crate) fn fill_defaults(&mut self) {
        fn fill<T>(key: &mut Option<T>, default: T) {
            key.get_or_insert(default);
        }
        // No colour step may touch normals.
        if self.kind == Kind::Image && self.holds.is_some_and(Holds::is_normals) {
            self.kind = Kind::Map;
            fill(&mut self.dtype, DType::U8);
        }
        match self.kind.form() {
            Form::Image => {
                fill(&mut self.channels, 3);
                fill(&mut self.dtype, DType::U8);
                fill(&mut self.other_channels, OtherChannels::Convert);
            }
            Form::Mask => fill(&mut self.dtype, DType::U8),
            Form::Map => {
                fill(&mut self.channels, self.holds.map_or(1, Holds::channels));
                fill(&mut self.dtype, DType::F32);
                fill(&mut self.interpolation, Interpolation::Nearest);
            }
            Form::Coordinates(_) => {
                self.format = self.format.or(self.taken("format", Some(BoxFormat::Xyxy)));
                self.normalized = self.normalized.or(self.taken("normalized", Some(false)));
                self.min_size = self.min_size.or(self.taken("min size", Some(0.0)));
                self.min_visibility = self.min_visibility.or(self.taken("min visibility", Some(0.0)));
            }
            Form::Label | Form::Text | Form::Made(_) => {}
        }
    }

    /// Whether it is a mask whose ids are the numbers in its file's first page.
    #[doc(hidden)]
    pub fn takes_ids_as_stored(&self) -> bool {
        let Input { dtype, size, fill, scale, .. } = *self;
        *self == Input { kind: Kind::Mask, dtype, size, fill, scale, like: self.like.clone(), ..Input::default() }
    }

    /// A key's value, unless the kind has no such key.
    fn taken<T>(&self, key: &str, value: Option<T>) -> Option<T> {
        value.filter(|_| self.kind.keys().contains(&key))
    }

    fn rules(&self) -> Rules {
        Rules {
            format: self.taken("format", self.format).unwrap_or_default(),
            normalized: self.taken("normalized", self.normalized).unwrap_or_default(),
            min_size: self.taken("min size", self.min_size).unwrap_or_default(),
            min_visibility: self.taken("min visibility", self.min_visibility).unwrap_or_default(),
            outside: self.taken("outside", self.outside),
            mirrored: self.taken("mirrored", self.mirrored),
            fit: self.taken("fit", self.fit),
            flip_pairs: self.taken("flip pairs", self.flip_pairs.clone()).unwrap_or_default(),
            upright: self.taken("upright", self.upright),
            is_cropped: self.taken("cropped", self.cropped).unwrap_or_default(),
            is_owned: self.taken("of", self.of.as_ref()).is_some(),
        }
    }

    /// The defaults must have been filled in.
    pub(super) fn field_type(&self) -> FieldType {
        let dtype = self.dtype.unwrap_or(DType::F32);
        let channels = self.channels.unwrap_or(1);
        let range = self.range.or(dtype.limits().filter(|_| dtype == DType::U8));
        let scale = self.scale.filter(|_| self.like.is_some()).unwrap_or(1);
        let frames = self.taken("frames", self.frames);
        let frames = frames.map(|frames| if let Frames::Count(count) = frames { count } else { ANY_LENGTH });
        let volume = (self.taken("dimensions", self.dimensions) == Some(3)).then(|| VolumeType {
            size: self.size.and_then(|size| size.of_volume().ok()),
            spacing: self.spacing.clone(),
            is_like_another: self.like.is_some(),
        });
        let plain = |dtype, channels| FieldType {
            volume: volume.clone(),
            axes: Vec::from_iter(frames),
            is_clip: frames.is_some(),
            of: self.taken("of", self.of.clone()),
            fill: self.taken("fill", self.fill),
            ..FieldType::new(self.kind, dtype, channels)
        };
        let nodata = self.nodata.filter(|&nodata| nodata != Nodata::Ignore);
        let rules = Rules { outside: self.outside, ..Rules::default() };
        let picture = FieldType { range, scale, nodata, rules, ..plain(dtype, channels) };
        match self.kind.form() {
            Form::Image => picture,
            Form::Map => {
                let has_unit_vectors = self.holds.is_some_and(Holds::is_normals) && dtype.is_float();
                let range = range.or(has_unit_vectors.then_some([-1.0, 1.0]));
                FieldType { interpolation: self.interpolation, holds: self.holds, range, ..picture }
            }
            Form::Mask => FieldType {
                scale,
                threshold: self.threshold,
                palette: self.colors.as_deref().map(Palette::new),
                interpolation: self.interpolation.filter(|_| volume.is_some()),
                ..plain(dtype, 1)
            },
            Form::Coordinates(kind) => {
                FieldType { rules: self.rules(), ..plain(DType::F32, kind.columns(&self.rules())) }
            }
            Form::Label => FieldType { dtype: self.dtype, classes: self.classes, ..plain(dtype, 1) },
            Form::Text => plain(DType::U8, 1),
            Form::Made(_) => plain(dtype, channels),
        }
    }
}
