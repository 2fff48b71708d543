//! Reading at points, without computing the pixels between them.

use super::pixels::Pixels;
use super::state::{Destination, Fused, Job};
use crate::array::{DType, Fault, Format, Region, Shape, ViewMut};
use crate::exec::render::{Rendered, scratch};
use crate::kernels::sample::point_blur::{Padded, blur, mirror_margin};
use crate::kernels::sample::point_sobel::sobel;
use crate::kernels::sample::points::filter_pixels;
use crate::kernels::sample::tile_grid::{Awkward, TileGrid, read_awkward, read_points};
use crate::plan::{Axis, Image, Primitive, Reading, Rewrite, Selection, Storage};

/// Float32 holds every coordinate, and half a pixel more, up to this side.
const LONGEST_CANVAS: usize = 1 << 22;

/// The first index and the step along each axis, if both are runs.
fn runs(selection: &Selection) -> Option<[[f32; 2]; 2]> {
    let run = |axis: &Axis| match axis {
        Axis::Run { reversed, .. } => Some([axis.get(0) as f32, if *reversed { -1.0 } else { 1.0 }]),
        Axis::List(_) => None,
    };
    Some([run(&selection.rows)?, run(&selection.columns)?])
}

fn floats<'o>(out: ViewMut<'o>, count: usize) -> &'o mut [f32] {
    bytemuck::cast_slice_mut(&mut out.bytes[..count * size_of::<f32>()])
}

impl<'a> Fused<'a> {
    pub fn gather(&mut self, image: &'a Image, positions: &'a [[f32; 2]], reading: &'a Reading) -> Rendered<Job<'a>> {
        match reading {
            Reading::Value => self.gather_values(image, positions),
            Reading::Sobel => self.gather_gradients(image, positions),
            Reading::Blur { kernels, levels } => self.gather_blurred(image, positions, kernels, levels),
        }
    }

    fn gather_gradients(&mut self, image: &'a Image, positions: &'a [[f32; 2]]) -> Rendered<Job<'a>> {
        let kept = (self.is_kept(image) && image.dtype == DType::F32).then(|| self.pixels(image, false)).transpose()?;
        let pixels = match kept {
            Some((pixels @ Pixels::Computed(..), held))
                if held.size == image.size() && !pixels.view().format.is_planar() =>
            {
                pixels
            }
            _ => self.compute(image, Selection::whole(image.size()), DType::F32)?,
        };
        Ok(Box::new(move |fused, out| {
            let out = floats(out, 2 * positions.len() * image.channels());
            sobel(fused.isa, bytemuck::cast_slice(pixels.view().bytes), image.shape, positions, out);
            Ok(())
        }))
    }

    fn gather_blurred(
        &mut self,
        image: &'a Image,
        positions: &'a [[f32; 2]],
        kernels: &'a [Vec<f32>],
        levels: &'a [u32],
    ) -> Rendered<Job<'a>> {
        // Kernels grow with the level.
        let margin = levels.iter().copied().max().map_or(0, |level| kernels[level as usize].len() / 2) + 1;
        let destination = Destination { dtype: DType::F32, planar: false, is_packed: false };
        let inside = self.job(self.fuse(image, Selection::whole(image.size())), &[], destination)?;
        Ok(Box::new(move |fused, out| {
            let shape = Shape::new(image.size().map(|len| len + 2 * margin), image.channels());
            let mut buffer = scratch(shape, DType::F32)?;
            let mut whole = ViewMut { bytes: buffer.bytes_mut(), format: Format::packed(shape, DType::F32, false) };
            inside(fused, whole.at(margin, margin))?;
            mirror_margin(buffer.elements_mut(), image.shape, margin);
            let padded = Padded { values: buffer.elements(), shape: image.shape, margin };
            blur(fused.isa, &padded, positions, kernels, levels, floats(out, positions.len() * shape.channels));
            Ok(())
        }))
    }

    fn gather_values(&mut self, image: &'a Image, positions: &'a [[f32; 2]]) -> Rendered<Job<'a>> {
        let whole = Selection::whole(image.size());
        let pass = self.fuse(image, whole.clone());
        let is_in_place = matches!(pass.head.storage(), Storage::Memory | Storage::Tiles)
            && pass.maps.is_empty()
            && runs(&pass.selection).is_some()
            && pass.head.size().iter().all(|&side| side <= LONGEST_CANVAS)
            && self.rewrites.allow(Rewrite::GatherInPlace);
        let (single, selection) = match pass.head.storage() {
            _ if !is_in_place => (Some((self.compute(image, whole.clone(), image.dtype)?, image.size())), whole),
            Storage::Tiles => (None, pass.selection),
            Storage::Memory | Storage::Generated | Storage::Computed | Storage::Whole => {
                let (pixels, selection) = self.selected(pass.head, pass.selection, false)?;
                (Some((pixels, self.cache.view_of(pass.head)?.1.size)), selection)
            }
        };
        Ok(Box::new(move |fused, out| {
            let cache = fused.cache;
            let (tiles, tiles_across) = pass.head.tiles();
            let (tiles, tile_size, tiles_across) = match &single {
                Some((pixels, size)) => (vec![pixels.view().bytes], *size, 1),
                None => {
                    let mut bytes = Vec::with_capacity(tiles.len());
                    for tile in tiles {
                        let is_there = tile.is_in_memory() && tile.dtype == image.dtype;
                        bytes.push(if is_there { cache.view_of(tile)?.0.bytes } else { &[] });
                    }
                    (bytes, tiles[0].size(), tiles_across)
                }
            };
            let format = Format::packed(Shape::new(tile_size, image.channels()), image.dtype, false);
            let runs = runs(&selection).unwrap_or_default();
            let transposed = selection.transposed;
            let tile_grid = TileGrid { tiles, format, tile_size, tiles_across, window: image.shape, runs, transposed };
            fused.read_canvas(&tile_grid, pass.head, positions, floats(out, positions.len() * image.channels()))
        }))
    }

    /// `whole` is the image whose tiles the grid has, or lacks.
    fn read_canvas(
        &mut self,
        tile_grid: &TileGrid,
        whole: &'a Image,
        positions: &[[f32; 2]],
        out: &mut [f32],
    ) -> Rendered {
        if tile_grid.tile_size[0] * tile_grid.format.row_stride > u32::MAX as usize {
            return Err(Fault::limit(
                "points cannot be read from an image of more than 4 GiB; crop or resize it first",
            ));
        }
        let channels = tile_grid.format.channels;
        let awkward = read_points(self.isa, tile_grid, positions, out);
        if tile_grid.has_all_tiles() {
            read_awkward(self.isa, tile_grid, &awkward, out);
            return Ok(());
        }
        let corners = awkward
            .iter()
            .flat_map(|&Awkward { at: [[y0, y1], [x0, x1]], .. }| [[y0, x0], [y0, x1], [y1, x0], [y1, x1]]);
        let values = self.pixels_at(whole, corners.collect())?;
        for (Awkward { point, weights, .. }, corners) in awkward.iter().zip(values.chunks_exact(4 * channels)) {
            for (channel, sum) in out[point * channels..][..channels].iter_mut().enumerate() {
                let weighty = (0..4).filter(|&corner| weights[corner] != 0.0);
                *sum = weighty.fold(0.0, |sum, corner| sum + corners[corner * channels + channel] * weights[corner]);
            }
        }
        Ok(())
    }

    /// Single pixels, each at `[y, x]`.
    fn pixels_at(&mut self, image: &'a Image, mut at: Vec<[usize; 2]>) -> Rendered<Vec<f32>> {
        let channels = image.channels();
        let mut values = vec![0.0; at.len() * channels];
        match &image.primitive {
            Primitive::Select(input, selection) => {
                at.iter_mut().for_each(|at| *at = selection.source_of(at[0], at[1]));
                return self.pixels_at(input, at);
            }
            Primitive::Grid { tiles, columns } => {
                let [height, width] = tiles[0].size();
                let mut by_tile: Vec<(usize, usize)> =
                    at.iter().enumerate().map(|(i, [y, x])| (y / height * columns + x / width, i)).collect();
                by_tile.sort_unstable();
                for group in by_tile.chunk_by(|a, b| a.0 == b.0) {
                    let inside = group.iter().map(|&(_, i)| [at[i][0] % height, at[i][1] % width]).collect();
                    for (&(_, i), pixel) in
                        group.iter().zip(self.pixels_at(&tiles[group[0].0], inside)?.chunks_exact(channels))
                    {
                        values[i * channels..][..channels].copy_from_slice(pixel);
                    }
                }
            }
            Primitive::Resample(input, filters)
                if input.is_in_memory() && self.rewrites.allow(Rewrite::GatherResampled) =>
            {
                let (view, held) = self.cache.view_of(input)?;
                let mut taps = [0, 1].map(|axis| filters[axis].taps(at.iter().map(|at| at[axis])));
                for (taps, origin) in taps.iter_mut().zip(held.corner) {
                    taps.spans.iter_mut().for_each(|span| span.start -= origin as u32);
                }
                filter_pixels(self.isa, &view, &taps, &mut values);
            }
            _ => {
                let (pixels, Region { corner: [top, left], .. }) = self.pixels(image, false)?;
                let view = pixels.view();
                for (pixel, &[y, x]) in values.chunks_exact_mut(channels).zip(&at) {
                    pixel
                        .iter_mut()
                        .enumerate()
                        .for_each(|(channel, value)| *value = view.value(y - top, x - left, channel));
                }
            }
        }
        Ok(values)
    }
}
