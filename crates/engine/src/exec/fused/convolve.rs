//! The pass of a convolution.

use super::chain::stream;
use super::state::{Fused, Job};
use crate::array::{Buffer, Region, Shape};
use crate::exec::render::Rendered;
use crate::graph::limits;
use crate::kernels::filter::columns::{Columns, column_sums};
use crate::kernels::filter::sums::weighted_sum;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::{LANES, Lanes};
use crate::plan::{Image, Map, Rewrite, Selection, Stencil};

impl<'a> Fused<'a> {
    pub fn convolve(
        &mut self,
        input: &'a Image,
        stencil: &'a Stencil,
        wanted: Region,
        maps: Vec<Map>,
    ) -> Rendered<Job<'a>> {
        if let Stencil::Dense(size, weights) = stencil
            && self.rewrites.allow(Rewrite::ConvolveByColumns)
        {
            return self.convolve_by_columns(
                input,
                Columns::new(weights, *size),
                stencil.reach(wanted),
                wanted.size,
                maps,
            );
        }
        let rows = stencil.size()[0];
        let channels = input.channels();
        let needed = stencil.reach(wanted);
        let shape = Shape::new(wanted.size, channels);
        let stride = (needed.size[1].div_ceil(LANES) * channels + 1) | 1;
        let len = (shape.width * channels).div_ceil(LANES);
        let ring_bytes = limits::IMAGE.admit(&[rows, stride, size_of::<Lanes>()])?;
        let (pixels, selection) = self.source(input, Selection::of(needed))?;
        Ok(Box::new(move |&mut Fused { isa, .. }, out| {
            let mut source = Row::new(needed.size[1], channels);
            let mut ring = Buffer::scratch(ring_bytes);
            let mut reader = pixels.reader(isa, &selection);
            let mut terms = Vec::new();
            let (across, weights): (Vec<_>, Vec<_>) = match stencil {
                Stencil::Separable([down, across]) => (
                    (0..).step_by(channels).zip(across.clone()).collect(),
                    (0..).map(|y| [y, 0]).zip(down.clone()).collect(),
                ),
                Stencil::Scattered(..) | Stencil::Dense(..) => (Vec::new(), stencil.weights()),
            };
            stream(isa, shape, &maps, out, |row, emit| {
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
        }))
    }

    fn convolve_by_columns(
        &mut self,
        input: &'a Image,
        columns: Columns,
        needed: Region,
        size: [usize; 2],
        maps: Vec<Map>,
    ) -> Rendered<Job<'a>> {
        let shape = Shape::new(size, input.channels());
        let rows = needed.size[0] - size[0] + 1;
        let read = ((needed.size[1] * shape.channels).div_ceil(LANES) + 1).next_multiple_of(2);
        // An odd stride keeps the rows out of each other's places in the cache.
        let stride = read + 1;
        let len = (shape.width * shape.channels).div_ceil(LANES);
        let ring_bytes = limits::IMAGE.admit(&[rows, stride, size_of::<Lanes>()])?;
        let line_bytes = limits::IMAGE.admit(&[columns.line_count(), stride, size_of::<Lanes>()])?;
        let (pixels, selection) = self.source(input, Selection::of(needed))?;
        Ok(Box::new(move |&mut Fused { isa, .. }, out| {
            let mut ring = Buffer::scratch(ring_bytes);
            let mut lines = Buffer::scratch(line_bytes);
            let mut reader = pixels.reader(isa, &selection);
            let term = |(dx, line): (usize, &usize)| (line * stride * LANES + dx * shape.channels, 1.0);
            let terms: Vec<_> = columns.lines.iter().enumerate().map(term).collect();
            stream(isa, shape, &maps, out, |row, emit| {
                for y in 0..needed.size[0] {
                    reader.read_into(y, &mut ring.elements_mut()[y % rows * stride..][..read]);
                    let Some(top) = (y + 1).checked_sub(rows) else { continue };
                    let window: Vec<_> = (top..=y).map(|y| &ring.elements()[y % rows * stride..][..read]).collect();
                    column_sums(isa, &columns, &window, stride, lines.elements_mut());
                    weighted_sum(isa, lines.elements(), &terms, true, &mut row.reset(shape.channels, false)[..len]);
                    emit(top, row);
                }
            });
            Ok(())
        }))
    }
}
