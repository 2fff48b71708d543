//! What the kinds that are made of coordinates have in common. They count in continuous pixels of a canvas.
//!
//! An object that leaves the picture is only marked. It goes, with whatever belongs to it, when the batch is written.

use super::cover::Cover;
use super::foreground::FindForeground;
use super::geometry::Geometry;
use super::history::{History, Inverse};
pub use super::kind::boxes::format::BoxFormat;
use super::reflections::Reflection;
use crate::array::{DType, Fault, Tensor, TensorView};
use crate::plan::image::Image;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::any::Any;

/// Coordinates may overshoot the picture by this share of its side, as rounded label files do.
pub const SLACK: f64 = 1e-3;

/// A kind, as configs and arrays have it.
pub trait CoordinateKind {
    /// The keys that `inputs` allows. Only these reach its [`Rules`].
    fn keys(&self) -> &'static [&'static str];
    /// The fewest numbers on the last axis.
    fn columns(&self, rules: &Rules) -> usize;
    /// Checks an array, and reads it.
    fn read(&self, given: &GivenArray) -> Result<Box<dyn Coordinates>, Fault>;
    /// An array for a built-in scene, whose discs count in `unit` pixels.
    fn example<'a>(&self, discs: &'a [Disc], unit: f64, canvas: [usize; 2], rules: &'a Rules) -> Example<'a>;
    /// What a preview paints for an output, each with the number of its colour.
    fn marks(&self, array: &TensorView, canvas: [usize; 2], rules: &Rules) -> Vec<(usize, Mark)>;

    /// Whether it has a row for each object. If not, it describes the whole picture, and no field can be `of` it.
    fn has_rows(&self) -> bool {
        true
    }

    /// Whether its objects have an area, so that other coordinates may be `of` them.
    fn can_own(&self) -> bool {
        false
    }

    /// Whether its rows differ in length. Lists of them are then filled up with NaN, and so are batches.
    fn is_ragged(&self) -> bool {
        false
    }

    /// What stands for the result of a user's step, where that is explained and not called.
    fn blank(&self, rows: usize, rules: &Rules) -> Tensor {
        Tensor::zeros(DType::F32, vec![rows, self.columns(rules)])
    }

    /// Suits the rules to a model's prediction of this shape, which no config describes.
    fn adapt(&self, _rules: &mut Rules, _shape: &[usize]) {}

    /// The axes of one row, as a type shows them.
    fn axes(&self, rules: &Rules) -> Vec<String> {
        vec![self.columns(rules).to_string()]
    }

    /// The rows that an array of this shape has, for the fields that belong to them.
    fn rows_in(&self, shape: &[usize]) -> usize {
        if let [rows, _, ..] = shape { *rows } else { 0 }
    }

    /// Whether a table's cell of this shape is one row, and no list of rows.
    fn is_one_row(&self, shape: &[usize]) -> bool {
        shape == [self.columns(&Rules::default())]
    }

    /// What an annotation file must tell, to fill it.
    fn detail(&self) -> Detail {
        Detail::Extent
    }

    /// What to do if its rows differ in shape between samples.
    fn shape_advice(&self) -> Option<&'static str> {
        None
    }

    /// A step that makes a change which it cannot follow is a type error.
    fn can_follow(&self, change: Change) -> bool {
        change != Change::Tear
    }
}

/// What a step may do to a picture, beyond an affine move.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Perspective,
    Bend,
    /// Its parts go different ways, and coordinates follow by [`Coordinates::tear`].
    Tear,
    /// It shows other samples too.
    Mix,
}

impl Change {
    /// As in "this step …".
    pub fn words(self) -> &'static str {
        match self {
            Change::Perspective => "turns each part of the picture differently",
            Change::Bend => "bends straight lines",
            Change::Tear => "tears the picture apart",
            Change::Mix => "mixes the pictures of several samples",
        }
    }
}

/// One sample's coordinates of some kind. `canvas` is always the one that they count in before the call.
pub trait Coordinates: Any + Send + Sync {
    fn copied(&self) -> Box<dyn Coordinates>;
    /// Its boxes, points or the like, with those that are lost.
    fn count(&self) -> usize;
    /// Whether steps should still heed the object of a row, and what belongs to it.
    fn is_left(&self, row: usize) -> bool;
    /// `[x0, y0, x1, y1]` of all that is not wholly lost, each with its row.
    fn extents(&self) -> Vec<(usize, [f64; 4])>;
    /// Moves with the picture.
    fn follow(&mut self, geometry: &Geometry, canvas: [usize; 2]);
    /// Adds the copies that a mirrored border is about to show.
    fn reflect(&mut self, copies: &[Reflection]);
    /// Goes back to the input.
    fn undo(&mut self, inverse: &Inverse);
    /// With `shrink`, what has an area becomes the part of it that shows.
    fn hide(&mut self, cover: &Cover, canvas: [usize; 2], shrink: bool);
    /// Adds the rows of another sample. `None` if they do not go with its own.
    fn append(&mut self, more: &dyn Any) -> Option<()>;
    fn keep_rows(&mut self, kept: &[usize]);
    /// These rows, as float32.
    fn write(&self, rows: &[usize], canvas: [usize; 2], rules: &Rules) -> Result<Tensor, Fault>;

    /// Fewer than its `count` if several belong to one object.
    fn rows(&self) -> usize {
        self.count()
    }

    /// So many boxes would take as much memory. The limits on objects go by it.
    fn bulk(&self) -> usize {
        self.count()
    }

    /// The rows that are output.
    fn survivors(&self) -> Vec<usize> {
        (0..self.count()).filter(|&row| self.is_left(row)).collect()
    }

    /// Marks an object as lost, whatever is left of it.
    fn lose(&mut self, _row: usize) {}

    /// Moves each point by itself.
    fn tear(&mut self, _moved: &dyn Fn([f64; 2]) -> [f64; 2], _canvas: [usize; 2]) {}

    /// For `fit: mask`: goes to where each row's mask is. A mask that had to be computed is replaced by its pixels.
    fn fit(&mut self, _masks: &mut [Image], _foreground: FindForeground) -> Result<(), Fault> {
        Ok(())
    }

    /// After a step of the user's own has replaced `_old`: takes from it what no array holds.
    fn inherit(&mut self, _old: &dyn Any) {}
}

impl Clone for Box<dyn Coordinates> {
    fn clone(&self) -> Self {
        self.copied()
    }
}

/// The value of a field of any such kind.
#[derive(Clone)]
pub struct Annotation {
    pub canvas: [usize; 2],
    pub history: History,
    pub coordinates: Box<dyn Coordinates>,
}

/// The keys of `inputs` that are about coordinates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub format: BoxFormat,
    pub normalized: bool,
    pub min_size: f64,
    pub min_visibility: f64,
    pub outside: Option<Outside>,
    pub mirrored: Option<Mirrored>,
    pub fit: Option<Fit>,
    /// The rows of an object that swap in a mirror.
    pub flip_pairs: Vec<[usize; 2]>,
    /// A camera turns and flips with its picture.
    pub upright: Option<bool>,
    /// A camera's principal point may lie anywhere.
    pub is_cropped: bool,
    /// It is `of` another field.
    pub is_owned: bool,
}

impl Rules {
    /// The pixels across and down that its numbers count in.
    pub fn unit(&self, canvas: [usize; 2]) -> [f64; 2] {
        if self.normalized { [canvas[1] as f64, canvas[0] as f64] } else { [1.0; 2] }
    }

    /// The fewest rows that `flip_pairs` allows.
    pub fn paired_rows(&self) -> usize {
        self.flip_pairs.as_flattened().iter().max().map_or(0, |row| row.saturating_add(1))
    }
}

/// What sets a box's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fit {
    /// After each step the box is the extent of its instance mask. An object whose mask is empty goes.
    Mask,
}

/// What happens to a box or a polygon that is given partly outside its picture, or to a value outside its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outside {
    /// The sample is refused.
    Error,
    /// It is cut to the picture. One that lies wholly outside goes. A value becomes the range's nearer end.
    Clip,
}

/// What happens to objects that a mirrored border shows again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mirrored {
    /// Each copy gets a box or a polygon, with its label, mask and keypoints.
    Copy,
    /// The copies get none.
    Ignore,
}

/// An array that is to be read.
pub struct GivenArray<'a> {
    pub name: &'a str,
    pub array: &'a TensorView<'a>,
    pub canvas: [usize; 2],
    pub rules: &'a Rules,
    /// Makes the error for a wrong shape, from its fix.
    pub mismatch: &'a dyn Fn(&str) -> Fault,
}

impl GivenArray<'_> {
    /// Its numbers, if the shape `fits`. An empty list always does.
    pub fn numbers(&self, fits: bool) -> Result<Vec<f64>, Fault> {
        if fits || self.array.shape == [0] {
            return Ok(self.array.values().collect());
        }
        Err((self.mismatch)("give one row for each, and put their classes in a field of kind `label`"))
    }
}

/// What an annotation file must tell of each object.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Its class and its box, which every file has.
    Extent,
    Outline,
    Keypoints,
}

/// An object of the built-in scenes.
#[derive(Clone, Copy)]
pub struct Disc {
    pub centre: [f64; 2],
    pub radius: f64,
    pub colour: [f64; 3],
}

/// A shape, and the number at each index. It is not made before its size is known to be allowed.
pub type Example<'a> = (Vec<usize>, Box<dyn Fn(usize) -> f64 + 'a>);

/// What a preview paints, in pixels of the canvas.
pub enum Mark {
    /// The corners of a closed line.
    Outline(Vec<[f64; 2]>),
    Dot([f64; 2]),
}
