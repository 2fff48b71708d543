//! Boxes and keypoints, in continuous pixel coordinates.
//!
//! One that leaves the picture is only marked. It goes, with whatever belongs to it, when the batch is written.

use crate::array::fault::Fault;
use crate::array::tensor::Tensor;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The four numbers of a box.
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
}

impl BoxFormat {
    pub(crate) fn corners(self, [a, b, c, d]: [f64; 4]) -> [f64; 4] {
        match self {
            BoxFormat::Xyxy => [a, b, c, d],
            BoxFormat::Xywh => [a, b, a + c, b + d],
            BoxFormat::Cxcywh => [a - c / 2.0, b - d / 2.0, a + c / 2.0, b + d / 2.0],
        }
    }

    pub(crate) fn numbers(self, [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        match self {
            BoxFormat::Xyxy => [x0, y0, x1, y1],
            BoxFormat::Xywh => [x0, y0, x1 - x0, y1 - y0],
            BoxFormat::Cxcywh => [(x0 + x1) / 2.0, (y0 + y1) / 2.0, x1 - x0, y1 - y0],
        }
    }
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
    /// `[x0, y0, x1, y1]`.
    pub corners: [f64; 4],
    /// The share of its area that has not been cut off.
    pub visibility: f64,
}

pub fn area([x0, y0, x1, y1]: [f64; 4]) -> f64 {
    (x1 - x0).max(0.0) * (y1 - y0).max(0.0)
}

#[derive(Clone)]
pub struct Boxes {
    pub frame: [usize; 2],
    pub items: Vec<BoundingBox>,
    pub min_size: f64,
    pub min_visibility: f64,
}

impl Boxes {
    pub fn survives(&self, i: usize) -> bool {
        let BoundingBox { corners: [x0, y0, x1, y1], visibility } = self.items[i];
        let shorter = (x1 - x0).min(y1 - y0);
        shorter > 1e-6
            && shorter >= self.min_size - 1e-6
            && visibility > 0.0
            && visibility >= self.min_visibility - 1e-9
    }

    pub fn survivors(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.items.len()).filter(|&i| self.survives(i))
    }

    /// Moves each box into a new frame, and cuts it to that.
    pub fn follow(&mut self, frame: [usize; 2], moved: impl Fn([f64; 4]) -> [f64; 4]) {
        self.frame = frame;
        for item in &mut self.items {
            let whole = moved(item.corners);
            item.corners = std::array::from_fn(|i| whole[i].clamp(0.0, frame[1 - i % 2] as f64));
            item.visibility *= if area(whole) > 0.0 { area(item.corners) / area(whole) } else { 0.0 };
        }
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
    pub frame: [usize; 2],
    pub items: Vec<Keypoint>,
    pub has_visibility: bool,
    pub flip_pairs: Arc<[[usize; 2]]>,
    /// The rows of one object. `flip_pairs` count within each.
    pub per_object: usize,
}

impl Keypoints {
    pub fn follow(&mut self, frame: [usize; 2], mirrored: bool, moved: impl Fn([f64; 2]) -> [f64; 2]) {
        self.frame = frame;
        for item in &mut self.items {
            item.at = moved(item.at);
            item.lost |= (0..2).any(|i| !(-1e-9..=frame[1 - i] as f64 + 1e-9).contains(&item.at[i]));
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
