//! The pass of a convolution.

use super::chain::stream;
use super::pass::Source;
use crate::array::{Buffer, Shape, ViewMut};
use crate::exec::render::Rendered;
use crate::graph::limits;
use crate::kernels::filter::columns::{Columns, column_sums};
use crate::kernels::filter::sums::weighted_sum;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::{Isa, LANES, Lanes};
use crate::plan::{Map, Stencil};

fn room(rows: usize, stride: usize) -> Rendered<Buffer> {
    Ok(Buffer::scratch(limits::IMAGE.admit(&[rows, stride, size_of::<Lanes>()])?))
}

pub fn convolve(isa: Isa, source: &Source, stencil: &Stencil, shape: Shape, maps: &[Map], out: ViewMut) -> Rendered {
    let rows = stencil.size()[0];
    let channels = shape.channels;
    let [height, width] = source.selection.size();
    let stride = (width.div_ceil(LANES) * channels + 1) | 1;
    let len = (shape.width * channels).div_ceil(LANES);
    let mut ring = room(rows, stride)?;
    let mut unfiltered = Row::new(width, channels);
    let mut reader = source.reader(isa);
    let mut terms = Vec::new();
    let (across, weights): (Vec<_>, Vec<_>) = match stencil {
        Stencil::Separable([down, across]) => {
            ((0..).step_by(channels).zip(across.clone()).collect(), (0..).map(|y| [y, 0]).zip(down.clone()).collect())
        }
        Stencil::Scattered(..) | Stencil::Dense(..) => (Vec::new(), stencil.weights()),
    };
    stream(isa, shape, maps, out, |row, emit| {
        for y in 0..height {
            let slot = &mut ring.elements_mut::<Lanes>()[y % rows * stride..][..stride];
            if across.is_empty() {
                reader.read_into(y, slot);
            } else {
                reader.read(y, &mut unfiltered);
                weighted_sum(isa, unfiltered.with_spare(), &across, true, &mut slot[..len]);
            }
            let Some(top) = (y + 1).checked_sub(rows) else { continue };
            let place = |[dy, dx]: [usize; 2]| (top + dy) % rows * stride * LANES + dx * channels;
            terms.clear();
            terms.extend(weights.iter().map(|&(at, weight)| (place(at), weight)));
            weighted_sum(isa, ring.elements(), &terms, true, &mut row.reset(channels, false)[..len]);
            emit(top, row);
        }
    });
    Ok(())
}

pub fn convolve_by_columns(
    isa: Isa,
    source: &Source,
    weights: &[f32],
    size: [usize; 2],
    shape: Shape,
    maps: &[Map],
    out: ViewMut,
) -> Rendered {
    let columns = Columns::new(weights, size);
    let rows = size[0];
    let [height, width] = source.selection.size();
    let read = ((width * shape.channels).div_ceil(LANES) + 1).next_multiple_of(2);
    // An odd stride keeps the rows out of each other's places in the cache.
    let stride = read + 1;
    let len = (shape.width * shape.channels).div_ceil(LANES);
    let mut ring = room(rows, stride)?;
    let mut lines = room(columns.line_count(), stride)?;
    let mut reader = source.reader(isa);
    let term = |(dx, line): (usize, &usize)| (line * stride * LANES + dx * shape.channels, 1.0);
    let terms: Vec<_> = columns.lines.iter().enumerate().map(term).collect();
    stream(isa, shape, maps, out, |row, emit| {
        for y in 0..height {
            reader.read_into(y, &mut ring.elements_mut()[y % rows * stride..][..read]);
            let Some(top) = (y + 1).checked_sub(rows) else { continue };
            let window: Vec<_> = (top..=y).map(|y| &ring.elements()[y % rows * stride..][..read]).collect();
            column_sums(isa, &columns, &window, stride, lines.elements_mut());
            weighted_sum(isa, lines.elements(), &terms, true, &mut row.reset(shape.channels, false)[..len]);
            emit(top, row);
        }
    });
    Ok(())
}
