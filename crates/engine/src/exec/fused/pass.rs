//! A pass as a value: what it reads, by which route it makes rows, and the maps that change them.

use super::in_place::InPlace;
use super::reader::Reader;
use crate::array::{Buffer, DType, Format, Region, Shape, View};
use crate::kernels::resample::taps::Taps;
use crate::kernels::sample::warp::WarpInput;
use crate::kernels::simd::Isa;
use crate::plan::volume::Sampler;
use crate::plan::{Combination, Image, Map, Noise, Opaque, Selection, Stencil, Warp};
use std::rc::Rc;

/// One trip over pixels. It holds its inputs, and waits for a place to write. That place is taken only now, so a
/// long chain of passes has two images in memory, and not one for each.
pub struct Pass<'a> {
    pub steps: Steps<'a>,
    /// Of what the route makes.
    pub shape: Shape,
    pub route: Route<'a>,
    pub maps: Vec<Map>,
}

/// The images from `head` to `last` are folded into one. Their origins name the steps.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub head: &'a Image,
    pub last: &'a Image,
}

pub enum Route<'a> {
    Read(Source<'a>, Conversion),
    Fill(&'a [f32]),
    /// With its `[top, left]`.
    Noise(Noise, [usize; 2]),
    Resample {
        input: Resampled<'a>,
        taps: [Taps; 2],
        stores_from_ring: bool,
    },
    /// Two taps each way, with no ring and no maps.
    ResizeLinearly(InPlace<'a>, Steps<'a>, [Taps; 2]),
    Warp(WarpSource<'a>, Window, Warping),
    /// Each tile's source is computed just before it is read.
    WarpInTiles {
        input: &'a Image,
        warp: &'a Warp,
        window: Window,
        tile: [usize; 2],
    },
    /// A volume's geometry, for a rectangle of its stacked slices.
    Voxels(Source<'a>, &'a Sampler, Region),
    Convolve(Source<'a>, &'a Stencil),
    /// The weights and their rectangle.
    ConvolveByColumns(Source<'a>, &'a [f32], [usize; 2]),
    /// Each term's route is `Read`, `Noise` or a separable `Warp`. Its maps run on its rows as they are made.
    Combine(Vec<Pass<'a>>, &'a Combination),
    /// Each at its `[top, left]`. They apply the maps.
    Pieces(Vec<([usize; 2], Pass<'a>)>),
    /// The ground, and patches with their corners and stencils. They apply the maps.
    Overlay(Box<Pass<'a>>, Vec<([usize; 2], Source<'a>, Pass<'a>)>),
    /// Of this image, at these positions.
    Gather(&'a Image, &'a [[f32; 2]], Gathering<'a>),
    Opaque(Source<'a>, &'a Opaque),
}

/// How pixels in memory get to their place.
#[derive(Clone, Copy)]
pub enum Conversion {
    CopyBytes,
    LevelsFromStored,
    MapBytes,
    ThroughRows,
}

pub enum Resampled<'a> {
    InPlace(InPlace<'a>, Steps<'a>),
    Transposing(Source<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Warping {
    Nearest,
    Separable,
    General,
}

pub enum Gathering<'a> {
    Values(Source<'a>, [usize; 2]),
    /// From the grid at the head of the steps. A resized tile is computed, unless it is filtered at the points alone.
    Tiles {
        steps: Steps<'a>,
        selection: Selection,
        filters_points: bool,
    },
    Sobel(Source<'a>),
    Blur {
        inside: Box<Pass<'a>>,
        kernels: &'a [Vec<f32>],
        levels: &'a [u32],
    },
}

/// A pass that gives each channel's moments, and no pixels.
pub struct Statistics<'a> {
    pub source: Source<'a>,
    pub maps: Vec<Map>,
    pub mean_only: bool,
    /// The source is whole planes of float32, which are summed where they lie.
    pub reads_planes: bool,
}

/// What is known beforehand of the place that a pass will write.
#[derive(Clone, Copy)]
pub struct Destination {
    pub dtype: DType,
    pub channels: usize,
    pub wants_planes: bool,
    /// The pass fills all of it, so its rows are adjacent.
    pub is_packed: bool,
}

impl Destination {
    pub fn packed(image: &Image, dtype: DType, wants_planes: bool) -> Destination {
        Destination { dtype, channels: image.channels(), wants_planes, is_packed: true }
    }

    pub fn is_planar(self) -> bool {
        self.wants_planes && self.channels > 1
    }
}

/// An earlier pass's result. It is freed with the last pass that holds it.
pub struct Computed {
    pub buffer: Buffer,
    pub format: Format,
    /// That pass's number in the log.
    pub number: usize,
}

pub enum Pixels<'a> {
    Borrowed(View<'a>),
    Computed(Rc<Computed>),
}

impl Pixels<'_> {
    pub fn view(&self) -> View<'_> {
        match self {
            Pixels::Borrowed(view) => *view,
            Pixels::Computed(computed) => View { bytes: computed.buffer.bytes(), format: computed.format },
        }
    }
}

/// The pixels in memory that a pass reads.
pub struct Source<'a> {
    pub pixels: Pixels<'a>,
    pub selection: Selection,
    pub steps: Steps<'a>,
}

impl<'a> Source<'a> {
    pub fn of(image: &'a Image, pixels: Pixels<'a>, selection: Selection) -> Source<'a> {
        Source { pixels, selection, steps: Steps { head: image, last: image } }
    }

    pub fn format(&self) -> Format {
        self.pixels.view().format
    }

    pub fn reader(&self, isa: Isa) -> Reader<'_> {
        Reader::new(isa, self.pixels.view(), &self.selection, matches!(self.pixels, Pixels::Borrowed(_)))
    }
}

/// A rectangle of a warp's result.
#[derive(Clone, Copy)]
pub struct Window {
    pub region: Region,
    /// Its columns go from right to left.
    pub is_mirrored: bool,
}

/// A plain window of pixels, which is `region` of a warp's input of this `size`.
pub struct WarpSource<'a> {
    pub source: Source<'a>,
    pub region: Region,
    pub size: [usize; 2],
    pub warp: &'a Warp,
}

impl WarpSource<'_> {
    pub fn input(&self) -> WarpInput<'_> {
        let mut view = self.source.pixels.view();
        let [top, left] = self.source.selection.source_of(0, 0);
        let Warp { sampling, border, fill, .. } = self.warp;
        view.bytes = &view.bytes[view.format.offset(top, left)..];
        WarpInput { view, region: self.region, size: self.size, sampling: *sampling, border: *border, fill }
    }
}
