//! What the compiler knows about a field.

use super::params::{show_sides, show_size};
use super::problem::{Outcome, Problem};
use crate::array::{DType, Fault, Tensor, TensorView};
use crate::plan::field::annotations::Change;
pub use crate::plan::field::kind::{Form, Kind};
use crate::plan::field::normals::Normals;
use crate::plan::field::palette::Palette;
use crate::plan::{Interpolation, Rules};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

pub const RESERVED_NAMES: [&str; 3] = ["index", "epoch", "seed"];

/// The length of an axis that differs between samples.
pub const ANY_LENGTH: usize = 0;

/// What a map's values are, if they move with the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Holds {
    /// `(dx, dy)` in pixels.
    Flow,
    /// `dx` in pixels. No step may turn the rows.
    Disparity,
    /// Directions: x to the right, y down, and z along the line of sight. The middle of the `range` stands for 0.
    Normals,
    /// The same with y up, as in OpenGL.
    #[serde(rename = "normals y up")]
    NormalsYUp,
}

#[doc(hidden)]
impl Holds {
    pub fn name(self) -> &'static str {
        match self {
            Holds::Flow => "flow",
            Holds::Disparity => "disparity",
            Holds::Normals | Holds::NormalsYUp => "normals",
        }
    }

    pub fn channels(self) -> usize {
        match self {
            Holds::Disparity => 1,
            Holds::Flow => 2,
            Holds::Normals | Holds::NormalsYUp => 3,
        }
    }

    pub fn is_normals(self) -> bool {
        matches!(self, Holds::Normals | Holds::NormalsYUp)
    }
}

/// The value that marks missing pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Nodata {
    /// The one that each GeoTIFF names, and what its mask or alpha band hides.
    Tag,
    /// None is missing: the value that a GeoTIFF names is a number like any other.
    Ignore,
    /// This number.
    #[serde(untagged)]
    Value(f64),
}

/// The size of a field's canvas, as far as the config tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Open,
    Known([usize; 2]),
    /// Samples of one batch can take either of these, and maybe others.
    Mixed([[usize; 2]; 2]),
}

impl Extent {
    pub fn known(self) -> Option<[usize; 2]> {
        match self {
            Extent::Known(size) => Some(size),
            _ => None,
        }
    }

    /// After one of two branches. With `shared`, a whole batch takes the same one.
    pub fn either(self, other: Extent, shared: bool) -> Extent {
        match (self, other) {
            (mixed @ Extent::Mixed(_), _) | (_, mixed @ Extent::Mixed(_)) => mixed,
            (Extent::Known(a), Extent::Known(b)) if a == b => self,
            (Extent::Known(a), Extent::Known(b)) if !shared => Extent::Mixed([a, b]),
            _ => Extent::Open,
        }
    }
}

/// How far apart a volume's voxels lie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Spacing {
    /// `[z, y, x]`, for every sample.
    Given(#[schemars(inner(range(min = 0)))] [f64; 3]),
    /// A label that has those three numbers for each sample, such as a table's column.
    Field(String),
}

/// What the compiler knows about a volume. Its `extent` stays open.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VolumeType {
    pub size: Option<[usize; 3]>,
    /// An input's, in place of its file's.
    pub spacing: Option<Spacing>,
    /// The config says that this input lies as another does, whatever its file tells.
    pub is_like_another: bool,
}

/// The fields that values at points go with.
#[derive(Clone, Debug, PartialEq)]
pub struct PointOrigin {
    pub positions: String,
    /// The picture that they stand for, and whose statistics they follow.
    pub image: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    pub kind: Kind,
    /// The dtype in which it leaves, unless `outputs` says otherwise. Labels may leave it open.
    pub dtype: Option<DType>,
    pub channels: usize,
    /// Of the canvas: the field has `scale` times as many pixels along each side.
    pub extent: Extent,
    pub scale: usize,
    /// The values of black and white.
    pub range: Option<[f64; 2]>,
    pub normalized: bool,
    /// What each channel's black and white have become, for previews.
    pub before_normalising: Vec<[f64; 2]>,
    pub fill: Option<f64>,
    /// An input mask is 1 from this value on, and otherwise 0.
    pub threshold: Option<u16>,
    /// An input mask may have these colours in place of its ids.
    pub palette: Option<Palette>,
    /// The coordinates that its rows belong to.
    pub of: Option<String>,
    /// The lengths of the axes before its own: views, then frames or points.
    pub axes: Vec<usize>,
    /// The last of its `axes` counts frames.
    pub is_clip: bool,
    pub volume: Option<VolumeType>,
    pub holds: Option<Holds>,
    pub nodata: Option<Nodata>,
    /// A label that is mixed leaves as a row of class weights.
    pub soft: bool,
    /// A label's count of classes.
    pub classes: Option<usize>,
    /// A map's, which is used in place of a step's.
    pub interpolation: Option<Interpolation>,
    /// For coordinates.
    pub rules: Rules,
    pub points: Option<PointOrigin>,
    /// How the step that made it can give it one size in all samples.
    pub size_advice: Option<&'static str>,
}

impl FieldType {
    pub fn new(kind: Kind, dtype: DType, channels: usize) -> FieldType {
        FieldType {
            kind,
            dtype: Some(dtype),
            channels,
            extent: Extent::Open,
            scale: 1,
            range: None,
            normalized: false,
            before_normalising: Vec::new(),
            fill: None,
            threshold: None,
            palette: None,
            of: None,
            axes: Vec::new(),
            is_clip: false,
            volume: None,
            holds: None,
            nodata: None,
            soft: false,
            classes: None,
            interpolation: None,
            rules: Rules::default(),
            points: None,
            size_advice: None,
        }
    }

    /// The names of the other fields that it refers to.
    pub fn references(&mut self) -> impl Iterator<Item = &mut String> {
        self.of.iter_mut().chain(self.points.iter_mut().flat_map(|origin| [&mut origin.positions, &mut origin.image]))
    }

    /// For a clip. It may be [`ANY_LENGTH`].
    pub fn frames(&self) -> Option<usize> {
        self.axes.last().copied().filter(|_| self.is_clip)
    }

    /// Its array has a first axis of pictures: a clip's frames, or a volume's slices.
    pub fn is_stack(&self) -> bool {
        self.is_clip || self.volume.is_some()
    }

    /// A label becomes a weight for each class.
    pub fn soften(&mut self) {
        self.soft = true;
        self.dtype = Some(DType::F32);
    }

    /// It is one mask for the whole picture, and none for each object.
    pub fn is_mask_of_ids(&self) -> bool {
        self.kind == Kind::Mask && self.of.is_none()
    }

    /// The ids of a mask with `colors`, if the array has those and not ids already.
    pub fn ids_of_colours(&self, array: &TensorView) -> Result<Option<Tensor>, Fault> {
        let leading_axes = self.axes.len() + usize::from(self.volume.is_some());
        let has_colours = array.shape.len() == leading_axes + 3 && array.shape.last() != Some(&1);
        let Some(palette) = self.palette.as_ref().filter(|_| has_colours) else { return Ok(None) };
        let decoded = array.is_deferred().then(|| array.decoded()).transpose()?;
        palette.ids(&decoded.as_ref().map_or(array.clone(), Tensor::view), self.dtype.unwrap_or(DType::U8)).map(Some)
    }

    /// Coordinates may be `of` it.
    pub fn owns_coordinates(&self) -> bool {
        self.kind.owns_coordinates() && self.of.is_none()
    }

    /// It is flow or disparity.
    pub fn holds_shifts(&self) -> bool {
        self.holds.is_some_and(|holds| !holds.is_normals())
    }

    pub fn normals(&self) -> Option<Normals> {
        let holds = self.holds.filter(|holds| holds.is_normals() && self.channels == holds.channels())?;
        let zero = self.range.map_or(0.0, |[low, high]| (low + high) / 2.0);
        Some(Normals { zero, is_y_up: holds == Holds::NormalsYUp })
    }

    pub fn can_follow(&self, change: Change) -> bool {
        match self.kind.coordinates() {
            Some(kind) => kind.can_follow(change),
            None if self.normals().is_some() => matches!(change, Change::Tear | Change::Mix),
            None => !(self.holds_shifts() && change == Change::Tear),
        }
    }

    /// The lengths of its axes of views and frames.
    pub fn views(&self) -> &[usize] {
        &self.axes[..self.axes.len() - usize::from(self.kind.is_at_points() || self.kind == Kind::Patches)]
    }

    /// How many entries its leading axes have together.
    pub fn rows(&self) -> usize {
        self.axes.iter().fold(1, |rows, &axis| axis.saturating_mul(rows))
    }

    /// For steps that have checked that there is a range.
    pub fn black_and_white(&self) -> [f64; 2] {
        self.range.unwrap_or([0.0, 1.0])
    }

    pub fn has_known_size(&self) -> bool {
        self.size().is_some() || self.volume.as_ref().is_some_and(|volume| volume.size.is_some())
    }

    pub fn size(&self) -> Option<[usize; 2]> {
        self.extent.known().map(|size| size.map(|side| side * self.scale))
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut axes: Vec<String> =
            self.axes.iter().map(|&len| if len == ANY_LENGTH { "T".to_string() } else { len.to_string() }).collect();
        axes.extend((self.of.is_some() || self.kind.is_annotation()).then(|| "K".to_string()));
        let size = match &self.volume {
            Some(volume) => volume.size.map_or("D×H×W".to_string(), show_sides),
            None => self.size().map_or("H×W".to_string(), show_size),
        };
        match self.kind.form() {
            Form::Image | Form::Map => axes.extend([size, self.channels.to_string()]),
            Form::Mask => axes.push(size),
            Form::Coordinates(kind) => axes.extend(kind.axes(&self.rules)),
            Form::Label => axes.extend(self.classes.filter(|_| self.soft).map(|classes| classes.to_string())),
            Form::Text => return out.write_str("text"),
            Form::Made(_) => axes.push(self.channels.to_string()),
        }
        let vectors = self.holds.map(Holds::name);
        write!(out, "{}{}", if self.is_clip { "clip of " } else { "" }, vectors.unwrap_or(self.kind.name()))?;
        if !axes.is_empty() {
            write!(out, " {}", axes.join("×"))?;
        }
        if let Some(dtype) = self.dtype {
            write!(out, " {dtype}")?;
        }
        if self.nodata.is_some() {
            write!(out, " with nodata")?;
        }
        match self.range {
            Some([low, high]) => write!(out, " {low}..{high}"),
            None if self.normalized => write!(out, " normalised"),
            None => Ok(()),
        }
    }
}

pub type Types = IndexMap<String, FieldType>;

/// The first mask that has a row for each of the boxes `owner`.
pub fn instance_masks<'t>(types: &'t Types, owner: &str) -> Option<&'t String> {
    types.iter().find(|(_, field)| field.kind == Kind::Mask && field.of.as_deref() == Some(owner)).map(|(name, _)| name)
}

/// `owner`, and the fields that are `of` it.
pub fn with_dependants<'t>(types: &'t Types, owner: &'t String) -> impl Iterator<Item = &'t String> {
    types.iter().filter(move |(name, field)| *name == owner || field.of.as_ref() == Some(owner)).map(|(name, _)| name)
}

/// The types after either of two branches.
pub fn either(a: &Types, b: &Types, shared: bool) -> Outcome<Types> {
    let fix = "move the step that changes the type out, so that it always runs";
    let differ = |message: String| Problem::new(format!("branches end in different types: {message}"), fix).inferred();
    if let Some(name) = a.keys().chain(b.keys()).find(|name| a.contains_key(*name) != b.contains_key(*name)) {
        return Err(differ(format!("only one has the field `{name}`")));
    }
    let merge = |(name, first): (&String, &FieldType)| {
        let second = &b[name];
        let dtype = if second.soft { second.dtype } else { first.dtype };
        let [size, other_size] = [first, second].map(|field| field.volume.as_ref().and_then(|volume| volume.size));
        let either_size = |volume: VolumeType| VolumeType { size: size.filter(|_| size == other_size), ..volume };
        let second = &FieldType { volume: second.volume.clone().map(either_size), ..second.clone() };
        let merged = FieldType {
            volume: first.volume.clone().map(either_size),
            extent: first.extent.either(second.extent, shared),
            soft: first.soft || second.soft,
            dtype,
            ..first.clone()
        };
        let dtype = if merged.soft { dtype } else { second.dtype };
        // These may differ between the branches.
        let FieldType { extent, soft, size_advice, before_normalising, .. } = merged.clone();
        if merged != (FieldType { extent, soft, dtype, size_advice, before_normalising, ..second.clone() }) {
            return Err(differ(format!("`{name}` is {first} in one and {second} in another")));
        }
        Ok((name.clone(), merged))
    };
    a.iter().map(merge).collect()
}
