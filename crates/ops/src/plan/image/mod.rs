//! An image as a recipe: a graph of primitives, computed only where an output needs it.

pub mod carry;
pub mod channels;
pub mod colour;
pub mod filter;
pub mod formulas;
pub mod layers;
pub mod local;
pub mod map;
pub mod matrix;
mod needs;
pub mod nodata;
pub mod selection;
pub mod spaces;
pub mod stencil;
mod support;
pub mod warp;

use crate::array::{Cuboid, DType, Fault, Shape, Tensor};
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::simd::Isa;
use crate::plan::volume::sampler::Sampler;
use filter::{Filter, Interpolation};
use map::Map;
use selection::{Axis, Selection};
use std::any::Any;
use std::sync::{Arc, OnceLock};
use stencil::Stencil;
use warp::{Sampling, Warp};

/// The maps that follow from each channel's statistics.
pub type FromMoments = Arc<dyn Fn(&[Moments]) -> Vec<Map> + Send + Sync>;

/// An operator's own function of a finished image. Both images are packed and interleaved, in the node's dtype.
pub type Opaque = Arc<dyn Fn(Isa, &[u8], &mut [u8]) -> Result<(), Fault> + Send + Sync>;

/// Independent values, each fixed by the seed and its place: standard normal, or else even in 0..1.
#[derive(Clone, Copy)]
pub struct Noise {
    pub seed: u64,
    pub normal: bool,
}

#[derive(Clone)]
pub enum Combination {
    /// With a weight for each term.
    Sum(Vec<f32>),
    Product,
    /// The terms' channels, one after another.
    Stack,
}

pub enum Primitive {
    /// An array of the caller's: `field` of the batch's `sample`, from a byte `offset`.
    Input {
        sample: usize,
        field: usize,
        offset: usize,
    },
    /// A box of a volume that is still in its file, with its slices one below the other.
    Unread {
        sample: usize,
        field: usize,
        part: Cuboid,
    },
    /// What planning computed or a step of the user's gave, from a byte offset.
    Stored(Arc<Tensor>, usize),
    /// An image of `sample` that others read too. It is computed once for the batch, in an earlier stage.
    Shared {
        input: Image,
        sample: usize,
    },
    Fill(Vec<f32>),
    Select(Image, Selection),
    /// The filters go down and across.
    Resample(Image, [Filter; 2]),
    Warp(Image, Warp),
    /// A volume's geometry. Both images have their slices one below the other.
    Voxels(Image, Arc<Sampler>),
    /// The input is larger by the stencil's margins.
    Convolve(Image, Stencil),
    Noise(Noise),
    /// Images of one size, pixel by pixel.
    Combine(Vec<Image>, Combination),
    /// The input is first rounded to the node's dtype.
    Opaque(Image, Opaque),
    Map(Image, Map),
    /// Maps `input` by the statistics of all of `of`.
    Reduce {
        input: Image,
        of: Image,
        mean_only: bool,
        maps: FromMoments,
    },
    /// Images at `[top, left]`, later ones on top. Together they cover everything.
    Paste(Vec<([usize; 2], Image)>),
    /// `under`, but `over` at `corner` wherever the one byte of `stencil`, which has its size, is not zero.
    Overlay {
        under: Image,
        over: Image,
        stencil: Image,
        corner: [usize; 2],
    },
    /// Tiles of one size, row by row.
    Grid {
        tiles: Vec<Image>,
        columns: usize,
    },
    /// One row, with a pixel for each `(x, y)` in 0..1.
    Gather {
        input: Image,
        positions: Arc<Tensor>,
        reading: Reading,
    },
}

impl Primitive {
    fn for_each_input<'a>(&'a self, mut visit: impl FnMut(&'a Image)) {
        match self {
            Primitive::Input { .. } | Primitive::Stored(..) | Primitive::Fill(_) | Primitive::Noise(_) => {}
            Primitive::Unread { .. } => {}
            Primitive::Voxels(input, _) => visit(input),
            Primitive::Warp(input, _) | Primitive::Convolve(input, _) | Primitive::Opaque(input, _) => visit(input),
            Primitive::Combine(terms, _) => terms.iter().for_each(visit),
            Primitive::Select(input, _) | Primitive::Resample(input, _) | Primitive::Map(input, _) => visit(input),
            Primitive::Gather { input, .. } | Primitive::Shared { input, .. } => visit(input),
            Primitive::Reduce { input, of, .. } => [input, of].into_iter().for_each(visit),
            Primitive::Paste(pieces) => pieces.iter().for_each(|(_, piece)| visit(piece)),
            Primitive::Grid { tiles, .. } => tiles.iter().for_each(visit),
            Primitive::Overlay { under, over, stencil, .. } => [under, over, stencil].into_iter().for_each(visit),
        }
    }
}

/// What is read at a point. Outside the image everything is zero.
pub enum Reading {
    Value,
    Sobel,
    /// Point `i` uses `kernels[levels[i]]` along both axes.
    Blur {
        kernels: Arc<[Vec<f32>]>,
        levels: Arc<[u32]>,
    },
}

/// How an executor gets at a primitive's pixels.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// They lie in memory when a sample's passes begin.
    Memory,
    /// Those of its tiles are read where they lie.
    Tiles,
    /// They come from no other image.
    Generated,
    /// Any rectangle can be computed by itself.
    Computed,
    /// It is computed all at once.
    Whole,
}

pub struct Node {
    pub shape: Shape,
    /// A dtype that holds every value exactly.
    pub dtype: DType,
    pub primitive: Primitive,
    /// It is made from floats of the user's, or has `nodata`.
    pub may_be_nan: bool,
    /// It may have NaN that no `nodata` value stood for: from floats that were read, or from a fill.
    pub has_own_nan: bool,
    /// The step that made it, when a plan is being explained.
    pub origin: OnceLock<String>,
    /// For a volume: how it was made, so that a box of it can be made alone.
    pub recipe: OnceLock<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone)]
pub struct Image(Arc<Node>);

impl std::ops::Deref for Image {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Image {
    pub fn new(shape: Shape, dtype: DType, primitive: Primitive) -> Image {
        let mut may_be_nan =
            matches!(primitive, Primitive::Input { .. } | Primitive::Unread { .. } | Primitive::Stored(..));
        primitive.for_each_input(|input| may_be_nan |= input.may_be_nan);
        may_be_nan |= matches!(&primitive, Primitive::Map(_, Map::Function(function)) if function.makes_nan());
        may_be_nan &= dtype == DType::F32;
        let mut has_own_nan = match &primitive {
            Primitive::Fill(fill) | Primitive::Warp(_, Warp { fill, .. }) => fill.iter().any(|value| value.is_nan()),
            Primitive::Voxels(_, sampler) => sampler.fills().any(f32::is_nan),
            Primitive::Input { .. } | Primitive::Unread { .. } => dtype == DType::F32,
            _ => false,
        };
        primitive.for_each_input(|input| has_own_nan |= input.has_own_nan);
        Image(Arc::new(Node {
            shape,
            dtype,
            primitive,
            may_be_nan,
            has_own_nan,
            origin: OnceLock::new(),
            recipe: OnceLock::new(),
        }))
    }

    /// The same for clones, and different for all other living images.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn size(&self) -> [usize; 2] {
        self.shape.size()
    }

    pub fn channels(&self) -> usize {
        self.shape.channels
    }

    fn shape_at(&self, size: [usize; 2]) -> Shape {
        Shape::new(size, self.channels())
    }

    pub fn storage(&self) -> Storage {
        match self.primitive {
            Primitive::Input { .. } | Primitive::Unread { .. } | Primitive::Stored(..) | Primitive::Shared { .. } => {
                Storage::Memory
            }
            Primitive::Grid { .. } => Storage::Tiles,
            Primitive::Fill(_) | Primitive::Noise(_) => Storage::Generated,
            Primitive::Gather { .. } | Primitive::Opaque(..) => Storage::Whole,
            Primitive::Select(..)
            | Primitive::Resample(..)
            | Primitive::Warp(..)
            | Primitive::Voxels(..)
            | Primitive::Convolve(..)
            | Primitive::Combine(..)
            | Primitive::Map(..)
            | Primitive::Reduce { .. }
            | Primitive::Overlay { .. }
            | Primitive::Paste(_) => Storage::Computed,
        }
    }

    pub fn is_in_memory(&self) -> bool {
        self.storage() == Storage::Memory
    }

    /// Its tiles and how many lie in a row. Any image but a grid is one tile.
    pub fn tiles(&self) -> (&[Image], usize) {
        if let Primitive::Grid { tiles, columns } = &self.primitive {
            (tiles, *columns)
        } else {
            (std::slice::from_ref(self), 1)
        }
    }

    /// What lies under its selections.
    pub fn unselected(&self) -> &Image {
        if let Primitive::Select(input, _) = &self.primitive { input.unselected() } else { self }
    }

    /// Its pixels can be read with no computation.
    pub fn is_view(&self) -> bool {
        self.unselected().is_in_memory() || matches!(self.unselected().primitive, Primitive::Fill(_))
    }

    /// It is a view, perhaps resized and padded.
    pub fn is_resized_view(&self) -> bool {
        let is_resized = matches!(&self.unselected().primitive, Primitive::Resample(input, _) if input.is_view());
        self.is_view() || is_resized || self.unselected().lone_piece().is_some_and(|(_, piece)| piece.is_resized_view())
    }

    /// For a padded picture: the one piece that is no constant, with its corner.
    fn lone_piece(&self) -> Option<&([usize; 2], Image)> {
        let Primitive::Paste(pieces) = &self.primitive else { return None };
        let mut pictures = pieces.iter().filter(|(_, piece)| !matches!(piece.primitive, Primitive::Fill(_)));
        pictures.next().filter(|_| pictures.next().is_none())
    }

    pub fn for_each_input<'a>(&'a self, visit: impl FnMut(&'a Image)) {
        self.primitive.for_each_input(visit)
    }

    /// One colour everywhere, kept in `dtype` if that holds it.
    pub fn filled(size: [usize; 2], colour: Vec<f32>, dtype: DType) -> Image {
        let dtype = if colour.iter().all(|&value| dtype.holds(value.into())) { dtype } else { DType::F32 };
        Image::new(Shape::new(size, colour.len()), dtype, Primitive::Fill(colour))
    }

    pub fn select(&self, selection: Selection) -> Image {
        if selection == Selection::whole(self.size()) {
            return self.clone();
        }
        Image::new(self.shape_at(selection.size()), self.dtype, Primitive::Select(self.clone(), selection))
    }

    pub fn window(&self, corner: [usize; 2], size: [usize; 2]) -> Image {
        self.select(Selection::window(corner, size))
    }

    pub fn resize(&self, size: [usize; 2], interpolation: Interpolation, antialias: bool) -> Image {
        let from = self.size();
        if size == from {
            return self.clone();
        }
        if interpolation == Interpolation::Nearest {
            return self.select(Selection::new(Axis::nearest(from[0], size[0]), Axis::nearest(from[1], size[1])));
        }
        let filters = [0, 1].map(|axis| Filter { from: from[axis], to: size[axis], interpolation, antialias });
        Image::new(self.shape_at(size), DType::F32, Primitive::Resample(self.clone(), filters))
    }

    pub fn map(&self, map: Map) -> Image {
        let shape = Shape::new(self.size(), map.channels_after(self.channels()));
        Image::new(shape, DType::F32, Primitive::Map(self.clone(), map))
    }

    /// Maps this image by the statistics of `of`. The maps must keep the channel count.
    pub fn map_by(
        &self,
        of: &Image,
        mean_only: bool,
        maps: impl Fn(&[Moments]) -> Vec<Map> + Send + Sync + 'static,
    ) -> Image {
        let primitive = Primitive::Reduce { input: self.clone(), of: of.clone(), mean_only, maps: Arc::new(maps) };
        Image::new(self.shape, DType::F32, primitive)
    }

    /// The pieces must have one channel count, lie inside `size` and cover it. Empty ones are left out.
    pub fn paste(size: [usize; 2], mut pieces: Vec<([usize; 2], Image)>) -> Image {
        pieces.retain(|(_, piece)| piece.shape.elements() > 0);
        if let [(_, only)] = &pieces[..] {
            return only.clone();
        }
        let shape = Shape::new(size, pieces[0].1.channels());
        Image::new(shape, common_dtype(pieces.iter().map(|(_, piece)| piece)), Primitive::Paste(pieces))
    }

    pub fn overlaid(&self, over: Image, stencil: Image, corner: [usize; 2]) -> Image {
        let dtype = common_dtype([self, &over].into_iter());
        Image::new(self.shape, dtype, Primitive::Overlay { under: self.clone(), over, stencil, corner })
    }

    /// `pixels` are `[H, W, C]`.
    pub fn stored(pixels: Tensor) -> Image {
        let shape = Shape::new([pixels.shape[0], pixels.shape[1]], pixels.shape[2]);
        Image::new(shape, pixels.dtype, Primitive::Stored(Arc::new(pixels), 0))
    }

    pub fn warp(&self, size: [usize; 2], mut warp: Warp) -> Image {
        let is_exact =
            warp.sampling == Sampling::Nearest && warp.fill.iter().all(|&value| self.dtype.holds(value.into()));
        warp.fill = warp.fill.iter().cycle().take(self.channels()).copied().collect();
        let dtype = if is_exact { self.dtype } else { DType::F32 };
        Image::new(self.shape_at(size), dtype, Primitive::Warp(self.clone(), warp))
    }

    pub fn noise(shape: Shape, seed: u64, normal: bool) -> Image {
        Image::new(shape, DType::F32, Primitive::Noise(Noise { seed, normal }))
    }

    /// Noise of this image's shape.
    pub fn noise_like(&self, seed: u64, normal: bool, per_channel: bool) -> Image {
        if per_channel {
            return Image::noise(self.shape, seed, normal);
        }
        Image::noise(Shape::new(self.size(), 1), seed, normal)
            .map(Map::picking(std::iter::repeat_n(0, self.channels()), 1))
    }

    pub fn sum<const N: usize>(terms: [(f64, &Image); N]) -> Image {
        let weights = terms.iter().map(|(weight, _)| *weight as f32).collect();
        let images = terms.map(|(_, term)| term.clone());
        Image::new(images[0].shape, DType::F32, Primitive::Combine(images.into(), Combination::Sum(weights)))
    }

    pub fn times(&self, other: &Image) -> Image {
        Image::new(self.shape, DType::F32, Primitive::Combine(vec![self.clone(), other.clone()], Combination::Product))
    }

    /// `function` gets this image as `dtype`, and fills one of `size` in the same dtype.
    pub fn opaque(
        &self,
        size: [usize; 2],
        dtype: DType,
        function: impl Fn(Isa, &[u8], &mut [u8]) + Send + Sync + 'static,
    ) -> Image {
        let never_refuses: Opaque = Arc::new(move |isa, input, out| {
            function(isa, input, out);
            Ok(())
        });
        self.try_opaque(size, dtype, never_refuses)
    }

    /// For a function that may refuse the pixels.
    pub fn try_opaque(&self, size: [usize; 2], dtype: DType, function: Opaque) -> Image {
        Image::new(self.shape_at(size), dtype, Primitive::Opaque(self.clone(), function))
    }

    pub fn grid(tiles: Vec<Image>, columns: usize) -> Image {
        let Shape { height, width, channels } = tiles[0].shape;
        let shape = Shape::new([height * (tiles.len() / columns), width * columns], channels);
        Image::new(shape, common_dtype(tiles.iter()), Primitive::Grid { tiles, columns })
    }

    pub fn gather(&self, positions: &Arc<Tensor>, reading: Reading) -> Image {
        let channels = self.channels() * if matches!(reading, Reading::Sobel) { 2 } else { 1 };
        let primitive = Primitive::Gather { input: self.clone(), positions: positions.clone(), reading };
        Image::new(Shape::new([1, positions.shape[0]], channels), DType::F32, primitive)
    }
}

fn common_dtype<'a>(images: impl Iterator<Item = &'a Image>) -> DType {
    images.map(|image| image.dtype).reduce(|a, b| if a == b { a } else { DType::F32 }).unwrap_or(DType::F32)
}
