//! What a field holds while a sample is being planned.

use super::annotations::{Boxes, Keypoints};
use crate::array::dtype::DType;
use crate::array::tensor::Tensor;
use crate::plan::image::Image;
use crate::plan::image::filter::Interpolation;
use std::sync::Arc;

/// An image, a map or a mask, with its rules for following geometry.
#[derive(Clone)]
pub struct Raster {
    pub image: Image,
    /// Used in place of a step's own.
    pub interpolation: Option<Interpolation>,
    /// Used in place of a step's own: one value for each channel.
    pub fill: Option<Vec<f32>>,
    /// Its pixels for each pixel of the grid on which draws are made.
    pub scale: usize,
}

impl Raster {
    pub fn new(image: Image) -> Raster {
        Raster { image, interpolation: None, fill: None, scale: 1 }
    }

    /// A mask is an image whose channels are the bytes of its ids. Floats hold bytes exactly, so ids of any
    /// width pass through every primitive unharmed.
    pub fn mask(image: Image, dtype: DType, fill: f64) -> Raster {
        let mut bytes = vec![0; dtype.size()];
        dtype.write(&mut bytes, 0, fill);
        let fill = Some(bytes.into_iter().map(f32::from).collect());
        Raster { image, interpolation: Some(Interpolation::Nearest), fill, scale: 1 }
    }
}

#[derive(Clone)]
pub enum Value {
    Raster(Raster),
    /// A mask for each box. `blank` is never output: it gives the size and rules when there is no box.
    Instances {
        masks: Vec<Image>,
        blank: Raster,
        /// Until the next geometry: where each mask lies in the mirrored plane, if copies were just made.
        origins: Vec<[isize; 2]>,
    },
    Boxes(Boxes),
    Keypoints(Keypoints),
    /// `[N, 2]`: `(x, y)` in 0..1.
    Positions(Arc<Tensor>),
    /// One row of pixels that have no place: values at points, or statistics.
    Values(Image),
    /// `(dy, dx)` pairs at points.
    Gradients(Image),
    Array(Arc<Tensor>),
    /// Independent draws, on a new axis.
    Views(Vec<Value>),
}

impl Value {
    pub fn image(image: Image) -> Value {
        Value::Raster(Raster::new(image))
    }

    /// The size of the grid on which draws are made, if the value lies on one.
    pub fn frame(&self) -> Option<[usize; 2]> {
        match self {
            Value::Raster(raster) | Value::Instances { blank: raster, .. } => {
                Some(raster.image.size().map(|side| side / raster.scale))
            }
            Value::Boxes(boxes) => Some(boxes.frame),
            Value::Keypoints(keypoints) => Some(keypoints.frame),
            Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Array(_) | Value::Views(_) => None,
        }
    }

    /// Its boxes or keypoints, with those that are lost.
    pub fn objects(&self) -> usize {
        match self {
            Value::Boxes(boxes) => boxes.items.len(),
            Value::Keypoints(points) => points.items.len(),
            Value::Instances { masks, .. } => masks.len(),
            Value::Views(views) => views.iter().map(Value::objects).sum(),
            Value::Raster(_) | Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Array(_) => 0,
        }
    }

    /// Visits the value, or each of its views.
    pub fn try_each<E>(&mut self, visit: &mut impl FnMut(&mut Value) -> Result<(), E>) -> Result<(), E> {
        match self {
            Value::Views(views) => views.iter_mut().try_for_each(|view| view.try_each(visit)),
            single => visit(single),
        }
    }

    /// The value, or each of its views.
    pub fn leaves(&self) -> Vec<&Value> {
        match self {
            Value::Views(views) => views.iter().flat_map(Value::leaves).collect(),
            single => vec![single],
        }
    }

    pub fn for_each_image(&mut self, visit: &mut impl FnMut(&mut Image)) {
        match self {
            Value::Raster(Raster { image, .. }) | Value::Values(image) | Value::Gradients(image) => visit(image),
            Value::Instances { masks, .. } => masks.iter_mut().for_each(visit),
            Value::Views(views) => views.iter_mut().for_each(|view| view.for_each_image(visit)),
            Value::Boxes(_) | Value::Keypoints(_) | Value::Positions(_) | Value::Array(_) => {}
        }
    }
}

/// A sample's fields, in order.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<(Arc<str>, Value)>);

impl Fields {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.0.iter_mut().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: Value) {
        match self.get_mut(name) {
            Some(slot) => *slot = value,
            None => self.0.push((name.into(), value)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| **key != *name);
    }
}
