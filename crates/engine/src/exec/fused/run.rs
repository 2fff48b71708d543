//! Runs a pass by the route that was chosen for it.

use super::chain::{Chain, stream};
use super::combine::combine;
use super::convolve::{convolve, convolve_by_columns};
use super::pass::{Conversion, Pass, Pixels, Resampled, Route, Source, Statistics, Window};
use super::reader::Blend;
use super::state::Fused;
use super::voxels::resample_voxels;
use super::warp::{tiles, warp_rows};
use crate::array::{Format, Shape, View, ViewMut};
use crate::exec::render::{Rendered, noise_row, scratch};
use crate::kernels::pixel::convert::store_row;
use crate::kernels::pixel::levels::LevelTable;
use crate::kernels::pixel::reduce::{Moments, add_row, add_values};
use crate::kernels::resample::taps::Taps;
use crate::kernels::resample::windows::Target;
use crate::kernels::simd::Isa;
use crate::plan::Map;
use crate::plan::field::foreground::runs_of;

impl<'a> Fused<'a> {
    pub fn run(&mut self, Pass { shape, route, maps, .. }: Pass<'a>, mut out: ViewMut) -> Rendered {
        let isa = self.isa;
        match route {
            Route::Read(source, conversion) => read(isa, &source, conversion, shape, &maps, out),
            Route::Fill(colour) => fill(isa, colour, shape, &maps, out),
            Route::Noise(noise, [top, left]) => stream(isa, shape, &maps, out, |row, emit| {
                for y in 0..shape.height {
                    noise_row(isa, noise, [top + y, left], shape.channels, row);
                    emit(y, row);
                }
            }),
            Route::Resample { input, taps, stores_from_ring } => {
                resample(isa, input, taps, stores_from_ring, shape, &maps, out)
            }
            Route::ResizeLinearly(source, _, taps) => source.resize_linearly(isa, taps, out),
            Route::Warp(source, window, warping) => warp_rows(isa, &source, window, warping, &maps, out),
            Route::WarpInTiles { input, warp, window, tile } => {
                // The tiles' sources are parts of this pass.
                let log = self.log.take();
                for region in tiles(window.region, tile) {
                    let [y, x] = region.relative_to(window.region.corner).corner;
                    let x = if window.is_mirrored { shape.width - region.size[1] - x } else { x };
                    let (source, warping) = self.warp_at_once(input, warp, region)?;
                    warp_rows(isa, &source, Window { region, ..window }, warping, &maps, out.at(y, x));
                }
                self.log = log;
            }
            Route::Voxels(source, sampler, region) => resample_voxels(isa, &source, sampler, region, &maps, out)?,
            Route::Convolve(source, stencil) => convolve(isa, &source, stencil, shape, &maps, out)?,
            Route::ConvolveByColumns(source, weights, size) => {
                convolve_by_columns(isa, &source, weights, size, shape, &maps, out)?
            }
            Route::Combine(terms, how) => combine(isa, &terms, how, shape, &maps, out),
            Route::Pieces(pieces) => {
                pieces.into_iter().try_for_each(|([y, x], piece)| self.run(piece, out.at(y, x)))?
            }
            Route::Overlay(ground, patches) => {
                self.run(*ground, out.at(0, 0))?;
                for ([y, x], holes, patch) in patches {
                    let shape = Shape::new(patch.shape.size(), out.format.channels);
                    let format = Format::packed(shape, out.format.dtype, out.format.is_planar());
                    let mut buffer = scratch(shape, format.dtype)?;
                    self.run(patch, ViewMut { bytes: buffer.bytes_mut(), format })?;
                    let patch = View { bytes: buffer.bytes(), format };
                    copy_through(holes.pixels.view().bytes, shape, patch, out.at(y, x));
                }
            }
            Route::Gather(image, positions, gathering) => {
                let values = bytemuck::cast_slice_mut(&mut out.bytes[..shape.elements() * size_of::<f32>()]);
                self.gather(image, positions, gathering, values)?
            }
            Route::Opaque(source, function) => {
                let shapes = [source.steps.last.shape, shape];
                let [read, written] = shapes.map(|shape| shape.elements() * out.format.dtype.size());
                function(isa, &source.pixels.view().bytes[..read], &mut out.bytes[..written])?
            }
        }
        Ok(())
    }

    pub fn measure(&self, &Statistics { ref source, ref maps, mean_only, reads_planes }: &Statistics) -> Vec<Moments> {
        let isa = self.isa;
        let shape = source.steps.last.shape;
        let mut totals = vec![Moments::EMPTY; shape.channels];
        if reads_planes && let Pixels::Computed(computed) = &source.pixels {
            let len = shape.height * shape.width;
            for (channel, total) in totals.iter_mut().enumerate() {
                add_values(isa, &computed.buffer.elements()[channel * len..], len, mean_only, total);
            }
        } else {
            let chain = Chain::new(isa, maps, source.format().channels, true);
            source.reader(isa).rows(&mut chain.new_row(shape.width), &mut |_, row| {
                chain.apply(row);
                add_row(isa, row, mean_only, &mut totals);
            });
        }
        totals
    }
}

fn read(isa: Isa, source: &Source, conversion: Conversion, shape: Shape, maps: &[Map], out: ViewMut) {
    let mut reader = source.reader(isa);
    match (conversion, maps) {
        (Conversion::CopyBytes, _) => reader.copy(out),
        (Conversion::LevelsFromStored, [Map::Levels(levels)]) => {
            reader.apply_levels(&LevelTable::new(levels, false), out)
        }
        (Conversion::MapBytes, _) => reader.map_bytes(&Chain::new(isa, maps, shape.channels, false).on_bytes(), out),
        _ => stream(isa, shape, maps, out, |row, emit| reader.rows(row, emit)),
    }
}

fn fill(isa: Isa, colour: &[f32], shape: Shape, maps: &[Map], mut out: ViewMut) {
    let chain = Chain::new(isa, maps, colour.len(), true);
    let mut row = chain.new_row(shape.width);
    let plane_len = row.plane_len();
    for (plane, &value) in row.reset(colour.len(), true).chunks_exact_mut(plane_len).zip(colour) {
        plane.fill([value; 16]);
    }
    chain.apply(&mut row);
    store_row(isa, &mut row, &mut out, 0);
    let format = out.format;
    let len = shape.width * format.pixel_stride();
    for plane in 0..if format.is_planar() { format.channels } else { 1 } {
        let first = plane * format.plane_stride.unwrap_or(0);
        (1..shape.height).for_each(|y| out.bytes.copy_within(first..first + len, first + y * format.row_stride));
    }
}

fn resample(
    isa: Isa,
    input: Resampled,
    taps: [Taps; 2],
    stores_from_ring: bool,
    shape: Shape,
    maps: &[Map],
    mut out: ViewMut,
) {
    let chain = Chain::new(isa, maps, shape.channels, out.format.is_planar());
    let levels = chain.only_levels();
    let mut row = chain.new_row(shape.width);
    let target = Target::of(&out);
    let emit: Blend = &mut |y, ring, first, weights| {
        if stores_from_ring && weights.len() <= 4 && ring.is_planar() == chain.planar {
            return ring.store(isa, first, weights, levels, shape.width, out.at(y, 0));
        }
        ring.blend(isa, first, weights, &mut row);
        chain.apply(&mut row);
        store_row(isa, &mut row, &mut out, y);
    };
    match input {
        Resampled::InPlace(source, _) => source.resample(isa, taps, chain.planar, target, emit),
        Resampled::Transposing(source) => source.reader(isa).resample(taps, chain.planar, emit),
    }
}

fn copy_through(stencil: &[u8], shape: Shape, from: View, out: ViewMut) {
    let planes = if from.format.is_planar() { shape.channels } else { 1 };
    let size = from.format.pixel_stride();
    for (y, row) in stencil.chunks_exact(shape.width).take(shape.height).enumerate() {
        for (columns, _) in runs_of(row, 1).filter(|(_, byte)| byte[0] != 0) {
            for plane in 0..planes {
                let [source, target] = [from.format, out.format]
                    .map(|format| format.offset(y, columns.start) + plane * format.plane_stride.unwrap_or(0));
                out.bytes[target..][..columns.len() * size]
                    .copy_from_slice(&from.bytes[source..][..columns.len() * size]);
            }
        }
    }
}
