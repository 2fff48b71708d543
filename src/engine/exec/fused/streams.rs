//! The fused executor's passes for warps, convolutions, noise and combined images.

use super::chain::Chain;
use super::draw::{Fused, Pixels};
use crate::array::buffer::Buffer;
use crate::array::dtype::DType;
use crate::array::fault::Fault;
use crate::array::view::{Shape, ViewMut};
use crate::engine::exec::render::Rendered;
use crate::graph::limits;
use crate::graph::random::combine;
use crate::kernels::filter::sums::{multiply, weighted_sum};
use crate::kernels::pixel::maths::fill_noise;
use crate::kernels::pixel::row::Row;
use crate::kernels::sample::warp::{Places, WarpInput, read_row};
use crate::kernels::simd::{Isa, LANES, Lanes};
use crate::plan::image::map::Map;
use crate::plan::image::selection::Selection;
use crate::plan::image::stencil::Stencil;
use crate::plan::image::warp::Warp;
use crate::plan::image::{Combination, Image, Noise, Primitive};

/// `[top, left]`, and the shape from there.
pub type Window = ([usize; 2], Shape);

pub fn noise_row(isa: Isa, noise: Noise, [y, x]: [usize; 2], channels: usize, row: &mut Row) {
    fill_noise(isa, combine(noise.seed, y as u64), (x * channels) as u32, noise.normal, row.reset(channels, false));
}

/// Where a term of a combination gets its rows.
enum Origin<'a> {
    Memory(Pixels<'a>, Selection),
    Noise(Noise, [usize; 2]),
}

impl<'a> Fused<'a> {
    pub fn warp(
        &mut self,
        input: &'a Image,
        warp: &Warp,
        ([top, left], shape): Window,
        maps: &[Map],
        out: ViewMut,
    ) -> Rendered {
        let (whole, isa) = (Selection::whole(input.size()), self.isa);
        let (pixels, selection) = self.source(input, whole.clone())?;
        let (pixels, corner) = match selection.corner() {
            Some(corner) => (pixels, corner),
            None => (self.compute(input, whole, input.dtype, false)?, [0, 0]),
        };
        let mut view = pixels.view();
        view.bytes = &view.bytes[view.format.offset(corner[0], corner[1])..];
        if input.shape.height * view.format.row_stride > u32::MAX as usize {
            return Err(Fault::limit("an image of more than 4 GiB cannot be warped; crop or resize it first"));
        }
        let fill: Vec<f32> = warp.fill.iter().cycle().take(shape.channels).copied().collect();
        let source = WarpInput { view, size: input.size(), nearest: warp.nearest, border: warp.border, fill: &fill };
        let mut places = Places::new(&warp.deformation.0, warp.scale, left..left + shape.width);
        self.stream(shape, maps, out, |row, emit| {
            for y in 0..shape.height {
                places.find(isa, top + y);
                read_row(isa, &source, &places.at, row.reset(shape.channels, true));
                emit(y, row);
            }
        });
        Ok(())
    }

    pub fn convolve(
        &mut self,
        input: &'a Image,
        stencil: &Stencil,
        (corner, shape): Window,
        maps: &[Map],
        out: ViewMut,
    ) -> Rendered {
        let ([rows, columns], channels, isa) = (stencil.size(), shape.channels, self.isa);
        let needed = Selection::window(corner, [shape.height + rows - 1, shape.width + columns - 1]);
        let mut source = Row::new(needed.size()[1], channels);
        let (stride, len) = ((source.plane_len() * channels + 1) | 1, (shape.width * channels).div_ceil(LANES));
        let mut ring = Buffer::scratch(limits::IMAGE.admit(&[rows, stride, size_of::<Lanes>()])?);
        let (pixels, selection) = self.source(input, needed)?;
        let (mut reader, mut terms) = (pixels.reader(isa, &selection), Vec::new());
        let (across, weights): (Vec<_>, Vec<_>) = match stencil {
            Stencil::Separable([down, across]) => (
                (0..).step_by(channels).zip(across.clone()).collect(),
                (0..).map(|y| [y, 0]).zip(down.clone()).collect(),
            ),
            Stencil::Scattered(_, weights) => (Vec::new(), weights.clone()),
        };
        self.stream(shape, maps, out, |row, emit| {
            for y in 0..shape.height + rows - 1 {
                let slot = &mut ring.elements_mut::<Lanes>()[y % rows * stride..][..stride];
                if across.is_empty() {
                    reader.read_into(y, slot);
                } else {
                    reader.read(y, &mut source);
                    weighted_sum(isa, source.with_spare(), &across, true, &mut slot[..len]);
                }
                let Some(top) = (y + 1).checked_sub(rows) else { continue };
                terms.clear();
                terms.extend(
                    weights
                        .iter()
                        .map(|&([dy, dx], weight)| ((top + dy) % rows * stride * LANES + dx * channels, weight)),
                );
                weighted_sum(isa, ring.elements(), &terms, true, &mut row.reset(channels, false)[..len]);
                emit(top, row);
            }
        });
        Ok(())
    }

    /// Each term's own maps run on its rows as they are read.
    pub fn combine(
        &mut self,
        terms: &'a [Image],
        how: &Combination,
        wanted: &Selection,
        maps: &[Map],
        out: ViewMut,
    ) -> Rendered {
        let (shape, isa, mut prepared) = (Shape::new(wanted.size(), terms[0].channels()), self.isa, Vec::new());
        for term in terms {
            let pass = self.fuse(term, wanted.clone());
            let origin = match (&pass.head.primitive, pass.selection.corner()) {
                (Primitive::Noise(noise), Some(corner)) => Origin::Noise(*noise, corner),
                _ if pass.head.is_in_memory() || self.is_kept(pass.head) => {
                    Origin::Memory(self.pixels(pass.head, false)?, pass.selection.clone())
                }
                _ => Origin::Memory(
                    self.compute(pass.head, pass.selection.clone(), pass.head.dtype, false)?,
                    Selection::whole(shape.size()),
                ),
            };
            prepared.push((origin, self.maps(&pass, &[])?, pass.head.channels()));
        }
        let planar = prepared.iter().any(|(_, maps, _)| maps.iter().any(Map::mixes_channels));
        let mut streams = Vec::new();
        for (origin, maps, channels) in &prepared {
            let chain = Chain::new(isa, maps, *channels, planar);
            let reader =
                if let Origin::Memory(pixels, selection) = origin { Some(pixels.reader(isa, selection)) } else { None };
            streams.push((reader, chain.new_row(shape.width), chain));
        }
        self.stream(shape, maps, out, |row, emit| {
            for y in 0..shape.height {
                for (i, ((reader, term, chain), (origin, _, channels))) in streams.iter_mut().zip(&prepared).enumerate()
                {
                    match (reader, origin) {
                        (Some(reader), _) => reader.read(y, term),
                        (_, Origin::Noise(noise, [top, left])) => {
                            noise_row(isa, *noise, [top + y, *left], *channels, term)
                        }
                        _ => {}
                    }
                    chain.apply(term);
                    let total = row.reset(shape.channels, planar);
                    match how {
                        Combination::Sum(weights) => {
                            weighted_sum(isa, term.with_spare(), &[(0, weights[i])], i == 0, total)
                        }
                        Combination::Product if i == 0 => total.copy_from_slice(term.vectors()),
                        Combination::Product => multiply(isa, term.vectors(), total),
                    }
                }
                emit(y, row);
            }
        });
        Ok(())
    }

    /// All of an image, packed and interleaved, as `dtype`.
    pub fn packed(&mut self, image: &'a Image, dtype: DType) -> Rendered<Pixels<'a>> {
        if image.is_in_memory() && image.dtype == dtype {
            return self.pixels(image, false);
        }
        self.compute(image, Selection::whole(image.size()), dtype, false)
    }
}
