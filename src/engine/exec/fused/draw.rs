//! The fused executor: each pass goes from memory to memory once, a row at a time.

use super::chain::Chain;
use super::in_place::InPlace;
use super::reader::{Blend, Reader};
use super::streams::noise_row;
use crate::array::buffer::Buffer;
use crate::array::dtype::DType;
use crate::array::view::{Format, Shape, View, ViewMut};
use crate::engine::batch::Sample;
use crate::engine::exec::render::{Render, Rendered, view_of};
use crate::graph::limits;
use crate::kernels::pixel::convert::store_row;
use crate::kernels::pixel::levels::LevelTable;
use crate::kernels::pixel::reduce::{Moments, add_row, add_values};
use crate::kernels::pixel::row::Row;
use crate::kernels::resample::windows::Target;
use crate::kernels::simd::Isa;
use crate::plan::image::filter::Filter;
use crate::plan::image::map::Map;
use crate::plan::image::selection::Selection;
use crate::plan::image::{Image, Primitive};
use crate::plan::rewrite::fuse::{Pass, fuse, narrow_resample, push_map, worth_keeping};
use std::rc::Rc;

#[derive(Clone)]
pub enum Pixels<'a> {
    Borrowed(View<'a>),
    Computed(Rc<Buffer>, Format),
}

impl Pixels<'_> {
    pub fn reader<'r>(&'r self, isa: Isa, selection: &'r Selection) -> Reader<'r> {
        Reader::new(isa, self.view(), selection, matches!(self, Pixels::Borrowed(_)))
    }

    pub fn view(&self) -> View<'_> {
        match self {
            Pixels::Borrowed(view) => *view,
            Pixels::Computed(buffer, format) => View { bytes: buffer.bytes(), format: *format },
        }
    }
}

/// An image's identity, and whether only its mean is wanted.
type Reduction = (usize, bool);

pub struct Fused<'a> {
    pub isa: Isa,
    pub samples: &'a [Sample<'a>],
    /// Identities of the images that are computed once and then read from memory.
    to_keep: Vec<usize>,
    kept: Vec<(usize, Pixels<'a>)>,
    moments: Vec<(Reduction, Rc<[Moments]>)>,
}

/// Room for a shape, with a vector to spare.
pub fn scratch(shape: Shape, dtype: DType) -> Rendered<Buffer> {
    Ok(Buffer::scratch(limits::IMAGE.admit(&[shape.elements(), dtype.size()])? + 64))
}

impl<'a> Render<'a> for Fused<'a> {
    fn render(&mut self, image: &'a Image, out: ViewMut) -> Rendered {
        self.draw(image, Selection::whole(image.size()), &[], out)
    }
}

impl<'a> Fused<'a> {
    pub fn new(isa: Isa, samples: &'a [Sample<'a>], outputs: impl Iterator<Item = &'a Image>) -> Fused<'a> {
        Fused { isa, samples, to_keep: worth_keeping(outputs), kept: Vec::new(), moments: Vec::new() }
    }

    pub fn is_kept(&self, image: &Image) -> bool {
        self.to_keep.contains(&image.identity())
    }

    pub fn fuse(&self, image: &'a Image, selection: Selection) -> Pass<'a> {
        fuse(image, selection, |image| self.is_kept(image))
    }

    /// All of an image, in memory. `planar` is a wish, which the first to ask gets.
    pub fn pixels(&mut self, image: &'a Image, planar: bool) -> Rendered<Pixels<'a>> {
        if let Some(view) = view_of(image, self.samples) {
            return Ok(Pixels::Borrowed(view));
        }
        let identity = image.identity();
        if let Some((_, pixels)) = self.kept.iter().find(|(other, _)| *other == identity) {
            return Ok(pixels.clone());
        }
        self.to_keep.retain(|other| *other != identity);
        let planar = planar && !image.is_computed_whole();
        let pixels = self.compute(image, Selection::whole(image.size()), image.dtype, planar)?;
        self.to_keep.push(identity);
        self.kept.push((identity, pixels.clone()));
        Ok(pixels)
    }

    pub fn compute(
        &mut self,
        image: &'a Image,
        selection: Selection,
        dtype: DType,
        planar: bool,
    ) -> Rendered<Pixels<'a>> {
        let shape = Shape::new(selection.size(), image.channels());
        let (mut buffer, format) = (scratch(shape, dtype)?, Format::packed(shape, dtype, planar));
        self.draw(image, selection, &[], ViewMut { bytes: buffer.bytes_mut(), format })?;
        Ok(Pixels::Computed(Rc::new(buffer), format))
    }

    /// Interleaved memory, and the selection of it that is this selection of the image.
    pub fn source(&mut self, image: &'a Image, selection: Selection) -> Rendered<(Pixels<'a>, Selection)> {
        let pass = self.fuse(image, selection.clone());
        if pass.maps.is_empty() && (pass.head.is_in_memory() || self.is_kept(pass.head)) {
            let pixels = self.pixels(pass.head, false)?;
            if !pixels.view().format.is_planar() {
                return Ok((pixels, pass.selection));
            }
        }
        let whole = Selection::whole(selection.size());
        Ok((self.compute(image, selection, image.dtype, false)?, whole))
    }

    /// The pass's maps in order, with reduces resolved and levels merged, then those of `tail`.
    pub fn maps(&mut self, pass: &Pass<'a>, tail: &[Map]) -> Rendered<Vec<Map>> {
        let mut maps = Vec::new();
        for &node in pass.maps.iter().rev() {
            match &node.primitive {
                Primitive::Reduce { of, mean_only, maps: from_moments, .. } => {
                    from_moments(&self.reduce(of, *mean_only)?).iter().for_each(|map| push_map(&mut maps, map));
                }
                Primitive::Map(_, map) => push_map(&mut maps, map),
                _ => {}
            }
        }
        tail.iter().for_each(|map| push_map(&mut maps, map));
        Ok(maps)
    }

    fn reduce(&mut self, image: &'a Image, mean_only: bool) -> Rendered<Rc<[Moments]>> {
        let key = (image.identity(), mean_only);
        if let Some((_, moments)) = self.moments.iter().find(|(other, _)| *other == key) {
            return Ok(moments.clone());
        }
        let mut pass = self.fuse(image, Selection::whole(image.size()));
        if !pass.head.is_in_memory() && !self.is_kept(pass.head) {
            pass = fuse(image, Selection::whole(image.size()), |_| true);
        }
        let (pixels, maps, isa) = (self.pixels(pass.head, true)?, self.maps(&pass, &[])?, self.isa);
        let mut totals = vec![Moments::EMPTY; image.channels()];
        if let Pixels::Computed(buffer, Format { dtype: DType::F32, plane_stride: Some(stride), .. }) = &pixels
            && maps.is_empty()
            && pass.selection == Selection::whole(pass.head.size())
        {
            for (channel, total) in totals.iter_mut().enumerate() {
                add_values(isa, &buffer.elements()[channel * stride / 4..], stride / 4, mean_only, total);
            }
        } else {
            let chain = Chain::new(isa, &maps, pass.head.channels(), true);
            pixels.reader(isa, &pass.selection).rows(&mut chain.new_row(image.shape.width), &mut |_, row| {
                chain.apply(row);
                add_row(isa, row, mean_only, &mut totals);
            });
        }
        self.moments.push((key, totals.as_slice().into()));
        Ok(totals.into())
    }

    /// Writes a selection of an image, after the maps of `tail`.
    pub fn draw(&mut self, image: &'a Image, selection: Selection, tail: &[Map], mut out: ViewMut) -> Rendered {
        let pass = self.fuse(image, selection);
        let maps = self.maps(&pass, tail)?;
        let Pass { head, selection, .. } = pass;
        if self.is_kept(head) {
            return self.copy(head, &selection, &maps, out);
        }
        match &head.primitive {
            Primitive::Resample(input, filters) => self.resample(input, filters, &selection, &maps, out),
            Primitive::Combine(terms, how) => self.combine(terms, how, &selection, &maps, out),
            Primitive::Warp(..) | Primitive::Convolve(..) | Primitive::Noise(_) => {
                self.draw_windowed(head, &selection, &maps, out)
            }
            Primitive::Fill(colour) => {
                self.fill(colour, selection.size(), &maps, out);
                Ok(())
            }
            Primitive::Paste(pieces) => pieces.iter().try_for_each(|(corner, piece)| {
                let [down, across] =
                    selection.orient([0, 1].map(|axis| corner[axis]..corner[axis] + piece.size()[axis]));
                let columns = selection.columns.within(across);
                for (y, rows) in selection.rows.within(down) {
                    for (x, columns) in &columns {
                        let part = Selection { rows: rows.clone(), columns: columns.clone(), ..selection };
                        self.draw(piece, part, &maps, out.at(y, *x))?;
                    }
                }
                Ok(())
            }),
            Primitive::Grid { tiles, columns: tiles_across } => {
                let [height, width] = selection.orient(tiles[0].size());
                let columns = selection.columns.by_tile(width);
                for (y, down, rows) in selection.rows.by_tile(height) {
                    for (x, across, columns) in &columns {
                        let [down, across] = selection.orient([down, *across]);
                        let part = Selection { rows: rows.clone(), columns: columns.clone(), ..selection };
                        self.draw(&tiles[down * tiles_across + across], part, &maps, out.at(y, *x))?;
                    }
                }
                Ok(())
            }
            _ if head.is_computed_whole() && maps.is_empty() && is_exactly(head, &selection, out.format) => {
                self.compute_whole(head, &mut out.bytes[..head.shape.elements() * head.dtype.size()])
            }
            _ => self.copy(head, &selection, &maps, out),
        }
    }

    /// For primitives that compute plain windows only. Any other selection is read from the window around it.
    fn draw_windowed(&mut self, image: &'a Image, selection: &Selection, maps: &[Map], out: ViewMut) -> Rendered {
        let Some(corner) = selection.corner() else {
            let (window, inner) = selection.within_window();
            let pixels = self.compute(image, window, image.dtype, false)?;
            self.copy_pixels(&pixels, &inner, maps, out);
            return Ok(());
        };
        let shape = Shape::new(selection.size(), image.channels());
        match &image.primitive {
            Primitive::Warp(input, warp) => return self.warp(input, warp, (corner, shape), maps, out),
            Primitive::Convolve(input, stencil) => return self.convolve(input, stencil, (corner, shape), maps, out),
            Primitive::Noise(noise) => self.stream(shape, maps, out, |row, emit| {
                for y in 0..shape.height {
                    noise_row(self.isa, *noise, [corner[0] + y, corner[1]], shape.channels, row);
                    emit(y, row);
                }
            }),
            _ => {}
        }
        Ok(())
    }

    fn compute_whole(&mut self, image: &'a Image, out: &mut [u8]) -> Rendered {
        match &image.primitive {
            Primitive::Gather { input, positions, reading } => {
                self.gather(input, positions.buffer.elements(), reading, bytemuck::cast_slice_mut(out))
            }
            Primitive::Opaque(input, function) => {
                let pixels = self.packed(input, image.dtype)?;
                function(self.isa, &pixels.view().bytes[..input.shape.elements() * image.dtype.size()], out)
            }
            _ => Ok(()),
        }
    }

    /// Runs `rows` with a function that maps each row and stores it.
    pub fn stream(
        &self,
        shape: Shape,
        maps: &[Map],
        mut out: ViewMut,
        rows: impl FnOnce(&mut Row, super::reader::Emit),
    ) {
        let chain = Chain::new(self.isa, maps, shape.channels, out.format.is_planar());
        rows(&mut chain.new_row(shape.width), &mut |y, row| {
            chain.apply(row);
            store_row(self.isa, row, &mut out, y);
        });
    }

    fn copy(&mut self, image: &'a Image, selection: &Selection, maps: &[Map], out: ViewMut) -> Rendered {
        let pixels = self.pixels(image, out.format.is_planar())?;
        self.copy_pixels(&pixels, selection, maps, out);
        Ok(())
    }

    fn copy_pixels(&self, pixels: &Pixels, selection: &Selection, maps: &[Map], out: ViewMut) {
        let (format, mut reader) = (pixels.view().format, pixels.reader(self.isa, selection));
        if maps.is_empty() && format.dtype == out.format.dtype && format.is_planar() == out.format.is_planar() {
            return reader.copy(out);
        }
        if let ([Map::Levels(levels)], DType::F32) = (maps, out.format.dtype)
            && !format.is_planar()
            && !out.format.is_planar()
        {
            return reader.apply_levels(&LevelTable::new(levels, false), out);
        }
        let is_bytes = [format, out.format].iter().all(|format| format.dtype == DType::U8 && !format.is_planar());
        let chain =
            (is_bytes && selection.corner().is_some()).then(|| Chain::new(self.isa, maps, format.channels, false));
        if let Some(map) = chain.as_ref().and_then(|chain| chain.on_bytes(maps)) {
            reader.map_bytes(&map, out);
        } else {
            self.stream(Shape::new(selection.size(), format.channels), maps, out, |row, emit| reader.rows(row, emit));
        }
    }

    fn resample(
        &mut self,
        input: &'a Image,
        filters: &[Filter; 2],
        wanted: &Selection,
        maps: &[Map],
        mut out: ViewMut,
    ) -> Rendered {
        let (shape, isa) = (Shape::new(wanted.size(), input.channels()), self.isa);
        let [down, across] = wanted.orient([&filters[0], &filters[1]]);
        let mut taps = [down.taps(wanted.rows.iter()), across.taps(wanted.columns.iter())];
        // The resampler's rows.
        limits::IMAGE.admit(&[2 * taps[0].longest() + 32, shape.width, shape.channels, 4])?;
        let chain = Chain::new(isa, maps, shape.channels, out.format.is_planar());
        let (mut row, store) = (chain.new_row(shape.width), chain.as_store(out.format));
        let target = Target::of(&out);
        let emit: Blend = &mut |y, ring, first, weights| match store {
            Some(levels) if weights.len() <= 4 && ring.is_planar() == chain.planar => {
                ring.store(isa, first, weights, levels, shape.width, out.at(y, 0))
            }
            _ => {
                ring.blend(isa, first, weights, &mut row);
                chain.apply(&mut row);
                store_row(isa, &mut row, &mut out, y);
            }
        };
        if let Some(source) = InPlace::new(self.fuse(input, Selection::whole(input.size())), self.samples)
            && !wanted.transposed
            && source.pays(&taps[1])
        {
            limits::IMAGE.admit(&[taps[1].longest() + 16, shape.width + 16, 8])?;
            source.resample(isa, taps, chain.planar, target, emit);
            return Ok(());
        }
        let needed = narrow_resample(&mut taps, wanted.transposed);
        // Its columns for sixteen outputs.
        limits::IMAGE.admit(&[needed.columns.len(), shape.channels, 64])?;
        let (pixels, selection) = self.source(input, needed)?;
        pixels.reader(isa, &selection).resample(taps, chain.planar, emit);
        Ok(())
    }

    fn fill(&self, colour: &[f32], [height, width]: [usize; 2], maps: &[Map], mut out: ViewMut) {
        let chain = Chain::new(self.isa, maps, colour.len(), true);
        let mut row = chain.new_row(width);
        let len = row.plane_len();
        row.reset(colour.len(), true)
            .chunks_exact_mut(len)
            .zip(colour)
            .for_each(|(plane, &value)| plane.fill([value; 16]));
        chain.apply(&mut row);
        (0..height).for_each(|y| store_row(self.isa, &mut row, &mut out, y));
    }
}

/// Whether `format` is the image's own, packed and interleaved, and all of it is selected.
fn is_exactly(image: &Image, selection: &Selection, format: Format) -> bool {
    let packed = Format::packed(image.shape, image.dtype, false);
    *selection == Selection::whole(image.size())
        && (format.dtype, format.row_stride, format.plane_stride) == (packed.dtype, packed.row_stride, None)
}
