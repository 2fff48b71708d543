//! Reading at points, without computing the pixels between them.

use super::pass::Gathering;
use super::state::Fused;
use crate::array::{DType, Fault, Format, Region, Shape, ViewMut};
use crate::exec::render::{Rendered, scratch};
use crate::kernels::sample::point_blur::{Padded, blur, mirror_margin};
use crate::kernels::sample::point_sobel::sobel;
use crate::kernels::sample::points::filter_pixels;
use crate::kernels::sample::tile_grid::{Awkward, TileGrid, read_awkward, read_points};
use crate::plan::{Axis, Image, Primitive, Selection};

/// The first index and the step along each axis, if both are runs.
pub fn runs(selection: &Selection) -> Option<[[f32; 2]; 2]> {
    let run = |axis: &Axis| match axis {
        Axis::Run { reversed, .. } => Some([axis.get(0) as f32, if *reversed { -1.0 } else { 1.0 }]),
        Axis::List(_) => None,
    };
    Some([run(&selection.rows)?, run(&selection.columns)?])
}

/// The window that `image` is, of tiles of one size.
fn tile_grid<'t>(
    image: &Image,
    selection: &Selection,
    tiles: Vec<&'t [u8]>,
    tile_size: [usize; 2],
    tiles_across: usize,
) -> Rendered<TileGrid<'t>> {
    let format = Format::packed(Shape::new(tile_size, image.channels()), image.dtype, false);
    if tile_size[0] * format.row_stride > u32::MAX as usize {
        return Err(Fault::limit("points cannot be read from an image of more than 4 GiB; crop or resize it first"));
    }
    let runs = runs(selection).unwrap_or_default();
    let transposed = selection.transposed;
    Ok(TileGrid { tiles, format, tile_size, tiles_across, window: image.shape, runs, transposed })
}

impl<'a> Fused<'a> {
    pub fn gather(&mut self, image: &Image, positions: &[[f32; 2]], how: Gathering<'a>, out: &mut [f32]) -> Rendered {
        let isa = self.isa;
        match how {
            Gathering::Values(source, size) => {
                let grid = tile_grid(image, &source.selection, vec![source.pixels.view().bytes], size, 1)?;
                read_awkward(isa, &grid, &read_points(isa, &grid, positions, out), out);
            }
            Gathering::Tiles { steps, selection, filters_points } => {
                let (tiles, tiles_across) = steps.head.tiles();
                let mut bytes = Vec::with_capacity(tiles.len());
                for tile in tiles {
                    let is_there = tile.is_in_memory() && tile.dtype == image.dtype;
                    bytes.push(if is_there { self.cache.view_of(tile)?.0.bytes } else { &[] });
                }
                let grid = tile_grid(image, &selection, bytes, tiles[0].size(), tiles_across)?;
                let awkward = read_points(isa, &grid, positions, out);
                match grid.has_all_tiles() {
                    true => read_awkward(isa, &grid, &awkward, out),
                    false => self.compute_awkward(steps.head, &awkward, filters_points, out)?,
                }
            }
            Gathering::Sobel(source) => {
                sobel(isa, bytemuck::cast_slice(source.pixels.view().bytes), image.shape, positions, out)
            }
            Gathering::Blur { inside, kernels, levels } => {
                // Kernels grow with the level.
                let margin = levels.iter().copied().max().map_or(0, |level| kernels[level as usize].len() / 2) + 1;
                let shape = Shape::new(image.size().map(|len| len + 2 * margin), image.channels());
                let mut buffer = scratch(shape, DType::F32)?;
                let mut whole = ViewMut { bytes: buffer.bytes_mut(), format: Format::packed(shape, DType::F32, false) };
                self.run(*inside, whole.at(margin, margin))?;
                mirror_margin(buffer.elements_mut(), image.shape, margin);
                let padded = Padded { values: buffer.elements(), shape: image.shape, margin };
                blur(isa, &padded, positions, kernels, levels, out);
            }
        }
        Ok(())
    }

    /// The points that touch a tile which is not in memory.
    fn compute_awkward(&mut self, grid: &'a Image, awkward: &[Awkward], filters: bool, out: &mut [f32]) -> Rendered {
        let channels = grid.channels();
        let corners = awkward
            .iter()
            .flat_map(|&Awkward { at: [[y0, y1], [x0, x1]], .. }| [[y0, x0], [y0, x1], [y1, x0], [y1, x1]]);
        let values = self.pixels_at(grid, corners.collect(), filters)?;
        for (Awkward { point, weights, .. }, corners) in awkward.iter().zip(values.chunks_exact(4 * channels)) {
            for (channel, sum) in out[point * channels..][..channels].iter_mut().enumerate() {
                let weighty = (0..4).filter(|&corner| weights[corner] != 0.0);
                *sum = weighty.fold(0.0, |sum, corner| sum + corners[corner * channels + channel] * weights[corner]);
            }
        }
        Ok(())
    }

    /// Single pixels, each at `[y, x]`. With `filters`, a resample of memory is computed at those alone.
    fn pixels_at(&mut self, image: &'a Image, mut at: Vec<[usize; 2]>, filters: bool) -> Rendered<Vec<f32>> {
        let channels = image.channels();
        let mut values = vec![0.0; at.len() * channels];
        match &image.primitive {
            Primitive::Select(input, selection) => {
                at.iter_mut().for_each(|at| *at = selection.source_of(at[0], at[1]));
                return self.pixels_at(input, at, filters);
            }
            Primitive::Grid { tiles, columns } => {
                let [height, width] = tiles[0].size();
                let mut by_tile: Vec<(usize, usize)> =
                    at.iter().enumerate().map(|(i, [y, x])| (y / height * columns + x / width, i)).collect();
                by_tile.sort_unstable();
                for group in by_tile.chunk_by(|a, b| a.0 == b.0) {
                    let inside = group.iter().map(|&(_, i)| [at[i][0] % height, at[i][1] % width]).collect();
                    let pixels = self.pixels_at(&tiles[group[0].0], inside, filters)?;
                    for (&(_, i), pixel) in group.iter().zip(pixels.chunks_exact(channels)) {
                        values[i * channels..][..channels].copy_from_slice(pixel);
                    }
                }
            }
            Primitive::Resample(input, axes) if filters && input.is_in_memory() => {
                let (view, held) = self.cache.view_of(input)?;
                let mut taps = [0, 1].map(|axis| axes[axis].taps(at.iter().map(|at| at[axis])));
                for (taps, origin) in taps.iter_mut().zip(held.corner) {
                    taps.spans.iter_mut().for_each(|span| span.start -= origin as u32);
                }
                filter_pixels(self.isa, &view, &taps, &mut values);
            }
            _ => {
                let (pixels, Region { corner: [top, left], .. }) = self.pixels(image, false)?;
                let view = pixels.view();
                for (pixel, &[y, x]) in values.chunks_exact_mut(channels).zip(&at) {
                    for (channel, value) in pixel.iter_mut().enumerate() {
                        *value = view.value(y - top, x - left, channel);
                    }
                }
            }
        }
        Ok(values)
    }
}
