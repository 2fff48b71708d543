//! The pass of a convolution.

use super::chain::stream;
use super::state::{Fused, Job};
use crate::array::buffer::Buffer;
use crate::array::region::Region;
use crate::array::view::Shape;
use crate::engine::exec::render::Rendered;
use crate::graph::limits;
use crate::kernels::filter::sums::weighted_sum;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::{LANES, Lanes};
use crate::plan::image::Image;
use crate::plan::image::map::Map;
use crate::plan::image::selection::Selection;
use crate::plan::image::stencil::Stencil;

impl<'a> Fused<'a> {
    pub fn convolve(
        &mut self,
        input: &'a Image,
        stencil: &'a Stencil,
        wanted: Region,
        maps: Vec<Map>,
    ) -> Rendered<Job<'a>> {
        let (rows, channels, needed) = (stencil.size()[0], input.channels(), stencil.reach(wanted));
        let shape = Shape::new(wanted.size, channels);
        let (stride, len) =
            ((needed.size[1].div_ceil(LANES) * channels + 1) | 1, (shape.width * channels).div_ceil(LANES));
        let ring_bytes = limits::IMAGE.admit(&[rows, stride, size_of::<Lanes>()])?;
        let (pixels, selection) = self.source(input, Selection::of(needed))?;
        Ok(Box::new(move |&mut Fused { isa, .. }, out| {
            let (mut source, mut ring) = (Row::new(needed.size[1], channels), Buffer::scratch(ring_bytes));
            let (mut reader, mut terms) = (pixels.reader(isa, &selection), Vec::new());
            let (across, weights): (Vec<_>, Vec<_>) = match stencil {
                Stencil::Separable([down, across]) => (
                    (0..).step_by(channels).zip(across.clone()).collect(),
                    (0..).map(|y| [y, 0]).zip(down.clone()).collect(),
                ),
                Stencil::Scattered(_, weights) => (Vec::new(), weights.clone()),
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
}
