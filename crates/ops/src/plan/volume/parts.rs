//! Demand in three dimensions: a box of a volume, planned so that only what reaches it is read and computed.

use super::affine::{Affine, Point, bounds_of};
use super::sampler::{Leg, Sampler, Sampling};
use super::stage::Stage;
use crate::array::{Cuboid, DType, Shape, stacked};
use crate::kernels::sample::points::mirror;
use crate::kernels::sample::warp::Border;
use crate::plan::image::map::{Level, Map};
use crate::plan::image::selection::{Axis, Selection};
use crate::plan::image::{Image, Primitive};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Each step of a large volume is planned whole before a crop narrows it, so a list of its rows must stay short.
const MOST_LISTED_ROWS: usize = 1 << 18;

/// A volume's voxels.
#[derive(Clone)]
pub struct Solid {
    /// Its slices, one below the other.
    pub image: Image,
    pub size: [usize; 3],
}

/// Steps of geometry, as one reading of `source`.
#[derive(Clone)]
pub struct Resampling {
    pub source: Solid,
    /// The box of it that is the first stage's input.
    pub window: Cuboid,
    pub stages: Vec<Stage>,
    /// Of the result.
    pub size: [usize; 3],
    pub sampling: Sampling,
    /// As for [`Sampler::new`].
    pub blends: bool,
    /// It thins out a volume that is likely to be output too, as for deep supervision, and so is computed anyway.
    pub picks: bool,
}

/// How to make a box of an image that knows where its voxels lie.
struct InParts(Box<dyn Fn(Cuboid) -> Image + Send + Sync>);

impl Solid {
    /// `make` gives a new image for any box.
    pub fn in_parts(size: [usize; 3], make: impl Fn(Cuboid) -> Image + Send + Sync + 'static) -> Solid {
        let image = make(Cuboid::whole(size));
        _ = image.recipe.set(Arc::new(InParts(Box::new(make))));
        Solid { image, size }
    }

    /// If the last thing that happened to it was geometry.
    pub fn resampling(&self) -> Option<&Resampling> {
        self.image.recipe.get()?.downcast_ref()
    }

    pub fn part(&self, wanted: Cuboid) -> Image {
        if wanted.size == self.size {
            return self.image.clone();
        }
        Narrowing { height: self.size[1], wanted, done: FxHashMap::default() }.of(&self.image)
    }
}

struct Narrowing {
    height: usize,
    wanted: Cuboid,
    /// By the whole images' identities, so that what several read stays one image.
    done: FxHashMap<usize, Image>,
}

impl Narrowing {
    fn of(&mut self, image: &Image) -> Image {
        if let Some(part) = self.done.get(&image.identity()) {
            return part.clone();
        }
        let part = self.anew(image);
        if let Some(step) = image.origin.get() {
            _ = part.origin.set(step.clone());
        }
        self.done.insert(image.identity(), part.clone());
        part
    }

    fn anew(&mut self, image: &Image) -> Image {
        let wanted = self.wanted;
        let recipe = image.recipe.get();
        if let Some(resampling) = recipe.and_then(|recipe| recipe.downcast_ref::<Resampling>()) {
            return resampling.cropped(wanted).solid().image;
        } else if let Some(InParts(make)) = recipe.and_then(|recipe| recipe.downcast_ref()) {
            return make(wanted);
        }
        let primitive = match &image.primitive {
            &Primitive::Unread { sample, field, part } => Primitive::Unread { sample, field, part: part.part(wanted) },
            Primitive::Fill(colour) => Primitive::Fill(colour.clone()),
            Primitive::Map(input, map) => Primitive::Map(self.of(input), map.clone()),
            Primitive::Combine(terms, how) => {
                Primitive::Combine(terms.iter().map(|term| self.of(term)).collect(), how.clone())
            }
            // Anything else is in memory, or is needed whole, as for statistics.
            _ => {
                let columns = Axis::run(wanted.corner[2], wanted.size[2]);
                Primitive::Select(image.clone(), Selection::new(Axis::of(wanted.rows(self.height)), columns))
            }
        };
        Image::new(Shape::new(stacked(wanted.size), image.channels()), image.dtype, primitive)
    }
}

impl Resampling {
    fn cropped(&self, wanted: Cuboid) -> Resampling {
        let back = Affine::shift(wanted.corner.map(|at| at as f64));
        let crop = Stage { shifts: None, back, from: self.size, border: Border::Edge, fill: Vec::new() };
        Resampling { stages: [&self.stages[..], &[crop]].concat(), size: wanted.size, ..self.clone() }
    }

    /// Crops, flips and turns as a box of the source, and the way from the result into that box. `None` if the
    /// result shows a border, unless `next` would show the same there.
    pub fn as_window(&self, next: &Stage) -> Option<(Cuboid, Affine)> {
        let mut back = Affine::IDENTITY;
        let mut inside = bounds_of(Cuboid::whole(self.size));
        for stage in self.stages.iter().rev() {
            back = back.then(stage.back);
            let reached = stage.back.bounds(inside);
            inside =
                [0, 1, 2].map(|axis| [reached[axis][0].max(0.0), reached[axis][1].min((stage.from[axis] - 1) as f64)]);
            if (inside != reached && !stage.fills_like(next)) || inside.iter().any(|[low, high]| low > high) {
                return None;
            }
        }
        let window = Cuboid::spanning(inside.map(|[low, high]| low as usize..high as usize + 1));
        Some((self.window.part(window), back.then(Affine::shift(inside.map(|[low, _]| -low)))))
    }

    pub fn solid(self) -> Solid {
        let sampler = Sampler::new(self.stages.clone(), self.size, self.sampling, self.blends);
        let read = self.window.part(sampler.read);
        let shape = Shape::new(stacked(self.size), self.source.image.channels());
        let image = match selection(&sampler) {
            Some(rows) => Image::new(shape, self.source.image.dtype, Primitive::Select(self.source.part(read), rows)),
            None => self.resampled(sampler, read, shape),
        };
        let size = self.size;
        _ = image.recipe.set(Arc::new(self));
        Solid { image, size }
    }

    fn resampled(&self, mut sampler: Sampler, read: Cuboid, shape: Shape) -> Image {
        let source = &self.source.image;
        let blends_values = self.sampling == Sampling::Trilinear;
        let holds_fills = sampler.fills().all(|fill| source.dtype.is_float() || source.dtype.holds(fill.into()));
        let is_at_hand = matches!(source.primitive, Primitive::Input { .. } | Primitive::Stored(..));
        let is_small = source.shape.elements().saturating_mul(source.dtype.size()) <= u32::MAX as usize;
        let is_shared = self.picks && 8 * read.size.iter().product::<usize>() >= self.source.size.iter().product();
        let input = if !blends_values && !holds_fills {
            self.source.part(read).map(Map::uniform(Level::linear(1.0, 0.0), shape.channels))
        } else if (is_at_hand || is_shared) && is_small {
            sampler.held = (self.source.size, read.corner);
            source.clone()
        } else {
            self.source.part(read)
        };
        let dtype = if blends_values { DType::F32 } else { input.dtype };
        Image::new(shape, dtype, Primitive::Voxels(input, Arc::new(sampler)))
    }
}

/// The voxel of `read` that an exact sampler shows at a place, unless that is a fill.
fn voxel_at(sampler: &Sampler, mut at: Point) -> Option<[usize; 3]> {
    let is_inside = |at: Point, size: [usize; 3]| (0..3).all(|axis| (0.0..size[axis] as f64).contains(&at[axis]));
    for leg in &sampler.legs {
        at = match *leg {
            Leg::Transform(matrix) => matrix.point(at),
            Leg::Cut { matrix, size, .. } => Some(at).filter(|&at| is_inside(matrix.point(at), size))?,
            Leg::Fold { size, mirrors: true } => [0, 1, 2].map(|axis| mirror(at[axis] as isize, size[axis]) as f64),
            Leg::Fold { size, .. } => [0, 1, 2].map(|axis| at[axis].clamp(0.0, (size[axis] - 1) as f64)),
            Leg::Shift { .. } => return None,
        };
    }
    let size = sampler.read.size;
    (sampler.clamps || is_inside(at, size)).then(|| [0, 1, 2].map(|axis| (at[axis] as usize).min(size[axis] - 1)))
}

/// Crops and flips that keep the rows whole are a selection, which costs nothing once it is fused.
fn selection(sampler: &Sampler) -> Option<Selection> {
    let keeps_rows =
        sampler.stages.iter().rev().fold(Affine::IDENTITY, |back, stage| back.then(stage.back)).0[2][2] != 0.0;
    let height = sampler.read.size[1];
    let rows = stacked(sampler.size)[0].max(sampler.read.size[0] * height);
    if sampler.sampling != Sampling::Exact || !keeps_rows || rows > MOST_LISTED_ROWS {
        return None;
    }
    let along = |axis: usize| -> Option<Vec<[usize; 3]>> {
        let place = |i: usize| [0, 1, 2].map(|other| if other == axis { i as f64 } else { 0.0 });
        (0..sampler.size[axis]).map(|i| voxel_at(sampler, place(i))).collect()
    };
    let [deep, down, across] = [along(0)?, along(1)?, along(2)?];
    let row = |voxel: &[usize; 3]| voxel[0] * height + voxel[1];
    let first = row(&deep[0]);
    let rows = deep.iter().flat_map(|slice| down.iter().map(move |line| row(slice) + row(line) - first));
    Some(Selection::new(Axis::of(rows), Axis::of(across.iter().map(|voxel| voxel[2]))))
}
