//! Reading at points, without computing the pixels between them.

use super::fused::{Fused, scratch};
use super::render::{Rendered, view_of};
use crate::kernels::dtype::DType;
use crate::kernels::memory::prefetch;
use crate::kernels::points::{Between, Corners, Padded, blend_corners, blur, filter_pixels, mirror, sobel};
use crate::kernels::view::{Format, Shape, View, ViewMut};
use crate::plan::image::{Image, Primitive, Reading};
use crate::plan::selection::{Axis, Selection};

/// Points are located this many at a time, so that their pixels arrive before they are blended.
const POINTS_AHEAD: usize = 64;

/// Equal tiles. Those that are not in memory have no view.
struct Tiles<'v> {
    views: Vec<Option<View<'v>>>,
    size: [u32; 2],
    across: u32,
}

impl Tiles<'_> {
    /// Where the corners of a point lie, if all are in one tile that is in memory.
    #[inline]
    fn corners(&self, [ys, xs]: [[usize; 2]; 2], weights: [f32; 4]) -> Option<Corners<'_>> {
        let (down, across) = (ys[0] as u32 / self.size[0], xs[0] as u32 / self.size[1]);
        let inside = |pair: [usize; 2], tile: u32, len: u32| {
            let pair = pair.map(|at| at.wrapping_sub((tile * len) as usize));
            (pair[1] < len as usize).then_some(pair)
        };
        let ([y0, y1], [x0, x1]) = (inside(ys, down, self.size[0])?, inside(xs, across, self.size[1])?);
        let view = self.views[(down * self.across + across) as usize].as_ref()?;
        let offsets = [(y0, x0), (y0, x1), (y1, x0), (y1, x1)].map(|(y, x)| view.format.offset(y, x));
        prefetch(view.bytes, offsets[0]);
        prefetch(view.bytes, offsets[3]);
        Some(Corners { view, offsets, weights })
    }
}

impl<'a> Fused<'a> {
    pub fn gather(&mut self, image: &'a Image, positions: &[[f32; 2]], reading: &Reading, out: &mut [f32]) -> Rendered {
        let margin = match reading {
            Reading::Value => return self.gather_values(image, positions, out),
            Reading::Sobel => 2,
            Reading::Blur { kernels, levels } => {
                levels.iter().map(|&level| kernels[level as usize].len() / 2).max().unwrap_or(0) + 1
            }
        };
        let [rows, columns] =
            image.size().map(|len| Axis::of((0..len + 2 * margin).map(|i| mirror(i as isize - margin as isize, len))));
        let selection = Selection::new(rows, columns);
        let shape = Shape::new(selection.size(), image.channels());
        let mut buffer = scratch(shape, DType::F32)?;
        self.draw(
            image,
            selection,
            &[],
            ViewMut { bytes: buffer.bytes_mut(), format: Format::packed(shape, DType::F32, false) },
        )?;
        let padded = Padded { values: buffer.elements(), shape: image.shape, margin };
        match reading {
            Reading::Blur { kernels, levels } => blur(self.isa, &padded, positions, kernels, levels, out),
            _ => sobel(self.isa, &padded, positions, out),
        }
        Ok(())
    }

    fn gather_values(&mut self, image: &'a Image, positions: &[[f32; 2]], out: &mut [f32]) -> Rendered {
        let whole = Selection::whole(image.size());
        let pass = self.fuse(image, whole.clone());
        let pixels;
        let (tiles, selection) = match &pass.head.primitive {
            Primitive::Grid { tiles, columns } if pass.maps.is_empty() => {
                let views = tiles.iter().map(|tile| view_of(tile, self.samples)).collect();
                (
                    Tiles { views, size: tiles[0].size().map(|side| side as u32), across: *columns as u32 },
                    pass.selection,
                )
            }
            _ => {
                let selection;
                (pixels, selection) = self.source(image, whole)?;
                (Tiles { views: vec![Some(pixels.view())], size: [u32::MAX; 2], across: 1 }, selection)
            }
        };
        let (Shape { height, width, channels }, zeros) = (image.shape, vec![0; 4 * image.channels()]);
        let nothing = View { bytes: &zeros, format: Format::packed(image.shape, DType::U8, false) };
        let mut awkward = Vec::new();
        let mut points = Vec::with_capacity(POINTS_AHEAD);
        for (chunk, (positions, out)) in
            positions.chunks(POINTS_AHEAD).zip(out.chunks_mut(POINTS_AHEAD * channels)).enumerate()
        {
            points.clear();
            points.extend(positions.iter().enumerate().map(|(i, &[x, y])| {
                let (y, x) = (Between::new(y, height), Between::new(x, width));
                let (ys, xs) = (
                    y.indices(height).map(|y| selection.rows.get(y)),
                    x.indices(width).map(|x| selection.columns.get(x)),
                );
                let (at, [[top, bottom], [left, right]]) =
                    (selection.orient([ys, xs]), selection.orient([y.weights, x.weights]));
                let weights = [top * left, top * right, bottom * left, bottom * right];
                tiles.corners(at, weights).unwrap_or_else(|| {
                    awkward.push((chunk * POINTS_AHEAD + i, at, weights));
                    Corners { view: &nothing, offsets: [0; 4], weights }
                })
            }));
            blend_corners(self.isa, &points, channels, out);
        }
        if awkward.is_empty() {
            return Ok(());
        }
        let corners = awkward.iter().flat_map(|&(_, [[y0, y1], [x0, x1]], _)| [[y0, x0], [y0, x1], [y1, x0], [y1, x1]]);
        let values = self.pixels_at(pass.head, corners.collect())?;
        for ((point, _, weights), corners) in awkward.iter().zip(values.chunks_exact(4 * channels)) {
            for (channel, sum) in out[point * channels..][..channels].iter_mut().enumerate() {
                *sum = (0..4).map(|corner| corners[corner * channels + channel] * weights[corner]).sum();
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
            Primitive::Resample(input, filters) if input.is_in_memory() => {
                let taps = [0, 1].map(|axis| filters[axis].taps(at.iter().map(|at| at[axis])));
                filter_pixels(self.isa, &self.pixels(input, false)?.view(), &taps, &mut values);
            }
            _ => {
                let pixels = self.pixels(image, false)?;
                for (pixel, &[y, x]) in values.chunks_exact_mut(channels).zip(&at) {
                    pixel
                        .iter_mut()
                        .enumerate()
                        .for_each(|(channel, value)| *value = pixels.view().value(y, x, channel));
                }
            }
        }
        Ok(values)
    }
}
