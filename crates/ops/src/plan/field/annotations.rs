//! Boxes and keypoints, in continuous pixel coordinates.
//!
//! One that leaves the picture is only marked. It goes, with whatever belongs to it, when the batch is written.

use super::geometry::Geometry;
use super::history::History;
use super::oriented::Rectangle;
use crate::array::{Fault, Tensor};
use crate::plan::image::Image;
use crate::plan::image::warp::bounds_of;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The numbers of a box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BoxFormat {
    /// Left, top, right, bottom.
    #[default]
    Xyxy,
    /// Left, top, width, height.
    Xywh,
    /// Centre, width, height.
    Cxcywh,
    /// Oriented: centre, width, height, and the angle in degrees, anticlockwise.
    Cxcywhr,
    /// Oriented: `x, y` of the four corners, in turn.
    Xyxyxyxy,
}

impl BoxFormat {
    #[doc(hidden)]
    pub fn columns(self) -> usize {
        match self {
            BoxFormat::Xyxy | BoxFormat::Xywh | BoxFormat::Cxcywh => 4,
            BoxFormat::Cxcywhr => 5,
            BoxFormat::Xyxyxyxy => 8,
        }
    }

    #[doc(hidden)]
    pub fn is_oriented(self) -> bool {
        self.columns() > 4
    }

    /// `row` has its columns, whose lengths count in `unit` pixels across and down.
    #[doc(hidden)]
    pub fn read(self, row: &[f64], unit: [f64; 2]) -> BoundingBox {
        let [a, b, c, d] = std::array::from_fn(|k| row[k]);
        let scaled = |k: usize| row[k] * unit[k % 2];
        let corners = match self {
            BoxFormat::Xyxy => [a, b, c, d],
            BoxFormat::Xywh => [a, b, a + c, b + d],
            BoxFormat::Cxcywh => [a - c / 2.0, b - d / 2.0, a + c / 2.0, b + d / 2.0],
            BoxFormat::Cxcywhr => return Rectangle::turned([0, 1].map(scaled), [2, 3].map(scaled), row[4]).into(),
            BoxFormat::Xyxyxyxy => {
                let shape = [0, 2, 4, 6].map(|k| [k, k + 1].map(scaled));
                return Rectangle::fitted(shape, shape).into();
            }
        };
        BoundingBox::upright(std::array::from_fn(|k| corners[k] * unit[k % 2]))
    }

    /// The other way.
    #[doc(hidden)]
    pub fn write(self, item: &BoundingBox, unit: [f64; 2]) -> impl Iterator<Item = f64> + use<> {
        let [x0, y0, x1, y1] = std::array::from_fn(|k| item.corners[k] / unit[k % 2]);
        let rectangle = item.outline();
        let scaled = |[x, y]: [f64; 2]| [x / unit[0], y / unit[1]];
        let pairs = match self {
            BoxFormat::Xyxy => [[x0, y0], [x1, y1], [0.0; 2], [0.0; 2]],
            BoxFormat::Xywh => [[x0, y0], [x1 - x0, y1 - y0], [0.0; 2], [0.0; 2]],
            BoxFormat::Cxcywh => [[(x0 + x1) / 2.0, (y0 + y1) / 2.0], [x1 - x0, y1 - y0], [0.0; 2], [0.0; 2]],
            BoxFormat::Cxcywhr => {
                [scaled(rectangle.centre()), scaled(rectangle.sides()), [rectangle.angle(); 2], [0.0; 2]]
            }
            BoxFormat::Xyxyxyxy => rectangle.0.map(scaled),
        };
        pairs.into_iter().flatten().take(self.columns())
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

/// What happens to a box that is given partly outside its picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outside {
    /// The sample is refused.
    Error,
    /// The box is cut to the picture. One that lies wholly outside goes.
    Clip,
}

/// What happens to objects that a mirrored border shows again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mirrored {
    /// Each copy gets a box, with its label, mask and keypoints.
    Copy,
    /// The copies get no boxes.
    Ignore,
}

#[derive(Clone, Copy)]
pub struct BoundingBox {
    /// `[x0, y0, x1, y1]`. For an oriented box, around its rectangle.
    pub corners: [f64; 4],
    pub rectangle: Option<Rectangle>,
    /// The share of its area that has not been cut off.
    pub visibility: f64,
}

impl From<Rectangle> for BoundingBox {
    fn from(rectangle: Rectangle) -> BoundingBox {
        BoundingBox { corners: bounds_of(rectangle.0), rectangle: Some(rectangle), visibility: 1.0 }
    }
}

impl BoundingBox {
    pub fn upright(corners: [f64; 4]) -> BoundingBox {
        BoundingBox { corners, rectangle: None, visibility: 1.0 }
    }

    pub fn outline(&self) -> Rectangle {
        self.rectangle.unwrap_or(Rectangle::upright(self.corners))
    }

    /// Its share that lies outside `canvas` comes off its visibility.
    pub fn cut_to(self, canvas: [usize; 2]) -> BoundingBox {
        let inside = |corners: [f64; 4]| std::array::from_fn(|i| corners[i].clamp(0.0, canvas[1 - i % 2] as f64));
        let (left, share) = match self.rectangle.map(|rectangle| rectangle.cut_to(canvas)) {
            Some((rectangle, share)) => (rectangle.into(), share),
            None if area(self.corners) > 0.0 => (self, area(inside(self.corners)) / area(self.corners)),
            None => (self, 0.0),
        };
        BoundingBox { corners: inside(left.corners), visibility: self.visibility * share, ..left }
    }
}

pub fn area([x0, y0, x1, y1]: [f64; 4]) -> f64 {
    (x1 - x0).max(0.0) * (y1 - y0).max(0.0)
}

#[derive(Clone)]
pub struct Boxes {
    pub canvas: [usize; 2],
    pub items: Vec<BoundingBox>,
    pub min_size: f64,
    pub min_visibility: f64,
    /// Under `fit: mask`, the masks that they were last fitted to.
    pub fitted: Vec<Image>,
    pub history: History,
}

impl Boxes {
    pub fn survives(&self, i: usize) -> bool {
        let BoundingBox { corners: [x0, y0, x1, y1], visibility, rectangle } = self.items[i];
        let [width, height] = rectangle.map_or([x1 - x0, y1 - y0], Rectangle::sides);
        let shorter = width.min(height);
        shorter > 1e-6
            && shorter >= self.min_size - 1e-6
            && visibility > 0.0
            && visibility >= self.min_visibility - 1e-9
    }

    pub fn survivors(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.items.len()).filter(|&i| self.survives(i))
    }

    /// Moves each box, and cuts it to the new canvas.
    pub fn follow(&mut self, geometry: &Geometry) {
        let before = self.canvas;
        let after = geometry.size_after(self.canvas);
        for item in &mut self.items {
            let moved = match item.rectangle {
                Some(rectangle) => geometry.rectangle(before, rectangle).into(),
                None => BoundingBox::upright(geometry.bounds(before, item.corners)),
            };
            *item = BoundingBox { visibility: item.visibility, ..moved }.cut_to(after);
        }
        self.canvas = after;
    }
}

#[derive(Clone, Copy)]
pub struct Keypoint {
    /// `[x, y]`.
    pub at: [f64; 2],
    /// The caller's third column.
    pub visibility: f64,
    pub lost: bool,
}

#[derive(Clone)]
pub struct Keypoints {
    pub canvas: [usize; 2],
    pub items: Vec<Keypoint>,
    pub has_visibility: bool,
    pub flip_pairs: Arc<[[usize; 2]]>,
    /// The rows of one object. `flip_pairs` count within each.
    pub per_object: usize,
    pub history: History,
}

impl Keypoints {
    pub fn follow(&mut self, canvas: [usize; 2], mirrored: bool, moved: impl Fn([f64; 2]) -> [f64; 2]) {
        self.canvas = canvas;
        for item in &mut self.items {
            item.at = moved(item.at);
            item.lost |= (0..2).any(|i| !(-1e-9..=canvas[1 - i] as f64 + 1e-9).contains(&item.at[i]));
        }
        if mirrored {
            self.items.chunks_mut(self.per_object.max(1)).for_each(|object| swap_sides(object, &self.flip_pairs));
        }
    }
}

/// For one object's keypoints, seen in a mirror.
pub fn swap_sides(object: &mut [Keypoint], flip_pairs: &[[usize; 2]]) {
    let len = object.len();
    flip_pairs
        .iter()
        .filter(|[left, right]| *left.max(right) < len)
        .for_each(|&[left, right]| object.swap(left, right));
}

/// A label as a weight for each class. It is one class, or such weights already.
pub fn class_weights(label: &Tensor, classes: usize) -> Result<Vec<f32>, Fault> {
    match label.values().collect::<Vec<_>>()[..] {
        [class] if label.shape != [classes] && class.fract() == 0.0 && (0.0..classes as f64).contains(&class) => {
            Ok((0..classes).map(|other| f32::from(other as f64 == class)).collect())
        }
        ref weights if label.shape == [classes] => Ok(weights.iter().map(|&weight| weight as f32).collect()),
        _ => Err(Fault::mismatch(format!(
            "a label that is mixed must be one class below {classes}, or {classes} weights"
        ))),
    }
}
