//! What the compiler knows about a field.

use super::params::show_size;
use super::problem::{Outcome, Problem};
use crate::array::dtype::DType;
use crate::plan::field::annotations::BoxFormat;
use crate::plan::image::filter::Interpolation;
use indexmap::IndexMap;
use std::fmt;

pub const RESERVED_NAMES: [&str; 3] = ["index", "epoch", "seed"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoxRules {
    pub format: BoxFormat,
    pub normalized: bool,
    pub min_size: f64,
    pub min_visibility: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Image,
    Mask,
    Map(Interpolation),
    Boxes(BoxRules),
    Keypoints {
        flip_pairs: Vec<[usize; 2]>,
    },
    Label {
        classes: Option<usize>,
    },
    Positions,
    /// Colours at points.
    Sampled,
    /// Gradients of colours at points.
    Gradients,
    /// One number for each channel.
    Statistics,
    /// Made by a step, and left alone by later ones.
    Array,
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Kind::Image => "image",
            Kind::Mask => "mask",
            Kind::Map(_) => "map",
            Kind::Boxes(_) => "boxes",
            Kind::Keypoints { .. } => "keypoints",
            Kind::Label { .. } => "label",
            Kind::Positions => "positions",
            Kind::Sampled => "colours at points",
            Kind::Gradients => "gradients at points",
            Kind::Statistics => "statistics",
            Kind::Array => "array",
        }
    }

    pub fn is_raster(&self) -> bool {
        matches!(self, Kind::Image | Kind::Mask | Kind::Map(_))
    }

    /// It lies on a grid of pixels.
    pub fn is_spatial(&self) -> bool {
        self.is_raster() || self.is_annotation()
    }

    pub fn is_annotation(&self) -> bool {
        matches!(self, Kind::Boxes(_) | Kind::Keypoints { .. })
    }
}

/// The size of a field's grid, as far as the config tells.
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

#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    pub kind: Kind,
    /// The dtype in which it leaves, unless `outputs` says otherwise. Labels may leave it open.
    pub dtype: Option<DType>,
    pub channels: usize,
    /// Of the coarse grid: the field has `scale` times as many pixels along each side.
    pub extent: Extent,
    pub scale: usize,
    /// The values of black and white.
    pub range: Option<[f64; 2]>,
    pub normalized: bool,
    /// What each channel's black and white have become, for previews.
    pub before_normalising: Vec<[f64; 2]>,
    pub fill: Option<f64>,
    /// The boxes or keypoints that its rows belong to.
    pub of: Option<String>,
    /// The lengths of the axes before its own: views, then points.
    pub axes: Vec<usize>,
    /// A label that is mixed leaves as a row of class weights.
    pub soft: bool,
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
            of: None,
            axes: Vec::new(),
            soft: false,
        }
    }

    /// For steps that have checked that there is a range.
    pub fn black_and_white(&self) -> [f64; 2] {
        self.range.unwrap_or([0.0, 1.0])
    }

    pub fn size(&self) -> Option<[usize; 2]> {
        self.extent.known().map(|size| size.map(|side| side * self.scale))
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut axes: Vec<String> = self.axes.iter().map(usize::to_string).collect();
        axes.extend((self.of.is_some() || self.kind.is_annotation()).then(|| "K".to_string()));
        let size = self.size().map_or("H×W".to_string(), show_size);
        match &self.kind {
            Kind::Image | Kind::Map(_) => axes.extend([size, self.channels.to_string()]),
            Kind::Mask => axes.push(size),
            Kind::Label { classes } => axes.extend(classes.filter(|_| self.soft).map(|classes| classes.to_string())),
            Kind::Keypoints { .. } if self.of.is_some() => axes.push("points×(2 or 3)".to_string()),
            Kind::Keypoints { .. } => axes.push("(2 or 3)".to_string()),
            _ => axes.push(self.channels.to_string()),
        }
        write!(out, "{}", self.kind.name())?;
        if !axes.is_empty() {
            write!(out, " {}", axes.join("×"))?;
        }
        if let Some(dtype) = self.dtype {
            write!(out, " {dtype}")?;
        }
        match self.range {
            Some([low, high]) => write!(out, " {low}..{high}"),
            None if self.normalized => write!(out, " normalised"),
            None => Ok(()),
        }
    }
}

pub type Types = IndexMap<String, FieldType>;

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
        let merged = FieldType {
            extent: first.extent.either(second.extent, shared),
            soft: first.soft || second.soft,
            dtype,
            ..first.clone()
        };
        let dtype = if merged.soft { dtype } else { second.dtype };
        if merged
            != (FieldType {
                extent: merged.extent,
                soft: merged.soft,
                dtype,
                before_normalising: merged.before_normalising.clone(),
                ..second.clone()
            })
        {
            return Err(differ(format!("`{name}` is {first} in one and {second} in another")));
        }
        Ok((name.clone(), merged))
    };
    a.iter().map(merge).collect()
}
