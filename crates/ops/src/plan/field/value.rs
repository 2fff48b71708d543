//! What a field holds while a sample is being planned.

use super::annotations::{Annotation, Coordinates};
use super::history::History;
use super::normals::Normals;
use crate::array::census::KeptCensus;
use crate::array::{DType, Tensor};
use crate::plan::image::Image;
use crate::plan::image::filter::Interpolation;
use crate::plan::volume::grid::{Grid, Volume};
use std::sync::Arc;

/// A mask of ids as it was before any step.
pub struct GivenMask {
    pub image: Image,
    pub census: Option<Arc<dyn KeptCensus>>,
}

/// An image, a map or a mask, with its rules for following geometry.
#[derive(Clone)]
pub struct Raster {
    pub image: Image,
    /// Used in place of a step's own.
    pub interpolation: Option<Interpolation>,
    /// Used in place of a step's own: one value for each channel.
    pub fill: Option<Vec<f32>>,
    /// Its pixels for each pixel of the canvas.
    pub scale: usize,
    /// Its values are shifts in its own pixels.
    pub holds_vectors: bool,
    /// Its values are directions.
    pub normals: Option<Normals>,
    /// The number that NaN stands for.
    pub nodata: Option<f32>,
    pub history: History,
    /// If it is one, its image has the slices one below the other.
    pub volume: Option<Arc<Volume>>,
    pub given: Option<Arc<GivenMask>>,
}

impl Raster {
    pub fn new(image: Image) -> Raster {
        Raster {
            image,
            interpolation: None,
            fill: None,
            scale: 1,
            holds_vectors: false,
            normals: None,
            nodata: None,
            history: History::Unrecorded,
            volume: None,
            given: None,
        }
    }

    /// Where the census of `image` is kept, if that is this mask as its file has it.
    pub fn kept_census(&self, image: &Image) -> Option<&dyn KeptCensus> {
        self.given.as_ref().filter(|given| given.image.identity() == image.identity())?.census.as_deref()
    }

    /// What lies outside it, where a step would put `fill`. The default of 0 must not pass for data.
    pub fn outside<'a>(&'a self, fill: &'a [f32]) -> &'a [f32] {
        let fill = self.fill.as_deref().unwrap_or(fill);
        match self.nodata {
            Some(nodata) if fill.iter().all(|&value| value == 0.0 || value == nodata) => &[f32::NAN],
            _ => fill,
        }
    }

    /// A mask is an image whose channels are the bytes of its ids. Floats hold bytes exactly, so ids of any
    /// width pass through every primitive unharmed.
    pub fn mask(image: Image, dtype: DType, fill: f64) -> Raster {
        let mut bytes = vec![0; dtype.size()];
        dtype.write(&mut bytes, 0, fill);
        let fill = Some(bytes.into_iter().map(f32::from).collect());
        Raster { interpolation: Some(Interpolation::Nearest), fill, ..Raster::new(image) }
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
    /// Boxes, keypoints, or any other kind that is made of coordinates.
    Annotation(Annotation),
    /// `[N, 2]`: `(x, y)` in 0..1.
    Positions(Arc<Tensor>),
    /// One row of pixels that have no place: values at points, or statistics.
    Values(Image),
    /// `(dy, dx)` pairs at points.
    Gradients(Image),
    Array(Arc<Tensor>),
    /// Views or the frames of a clip, on a leading axis.
    Views(Vec<Value>),
}

impl Value {
    /// The size that coordinates and draws count in, if the value has a place.
    pub fn canvas(&self) -> Option<[usize; 2]> {
        match self {
            Value::Raster(raster) | Value::Instances { blank: raster, .. } => {
                Some(raster.image.size().map(|side| side / raster.scale))
            }
            Value::Annotation(annotation) => Some(annotation.canvas),
            Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Array(_) => None,
            Value::Views(views) => views.first()?.canvas(),
        }
    }

    /// For a volume.
    pub fn grid(&self) -> Option<Grid> {
        if let Value::Raster(Raster { volume: Some(volume), .. }) = self { Some(volume.grid) } else { None }
    }

    /// `None` for a value that lies on no canvas, and for views.
    pub fn history_mut(&mut self) -> Option<&mut History> {
        match self {
            Value::Raster(Raster { history, .. })
            | Value::Instances { blank: Raster { history, .. }, .. }
            | Value::Annotation(Annotation { history, .. }) => Some(history),
            Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Array(_) | Value::Views(_) => None,
        }
    }

    pub fn history(&self) -> History {
        self.clone().history_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn for_each_history(&mut self, visit: &mut impl FnMut(&mut History)) {
        self.leaves_mut().into_iter().filter_map(Value::history_mut).for_each(visit);
    }

    pub fn leaves_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Value::Views(views) => views.iter_mut().flat_map(Value::leaves_mut).collect(),
            single => vec![single],
        }
    }

    pub fn coordinates(&self) -> Option<&dyn Coordinates> {
        if let Value::Annotation(annotation) = self { Some(&*annotation.coordinates) } else { None }
    }

    pub fn coordinates_mut(&mut self) -> Option<&mut dyn Coordinates> {
        if let Value::Annotation(annotation) = self { Some(&mut *annotation.coordinates) } else { None }
    }

    /// Its coordinates or instance masks, with those that are lost.
    pub fn objects(&self) -> usize {
        match self {
            Value::Annotation(annotation) => annotation.coordinates.count(),
            Value::Instances { masks, .. } => masks.len(),
            Value::Views(views) => views.iter().map(Value::objects).sum(),
            Value::Raster(_) | Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Array(_) => 0,
        }
    }

    /// As `objects`, with a large one counted several times.
    pub fn bulk(&self) -> usize {
        self.leaves().into_iter().map(|leaf| leaf.coordinates().map_or(leaf.objects(), Coordinates::bulk)).sum()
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
            Value::Annotation(_) | Value::Positions(_) | Value::Array(_) => {}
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

    /// A field's value, or each of its views.
    pub fn leaves(&self, name: &str) -> Vec<&Value> {
        self.get(name).map(Value::leaves).unwrap_or_default()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// A copy of those with these names.
    pub fn only(&self, names: &[String]) -> Fields {
        Fields(self.0.iter().filter(|(name, _)| names.iter().any(|other| **other == **name)).cloned().collect())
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
