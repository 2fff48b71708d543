//! Resampling that picks its few source pixels in place.

use super::batch::Sample;
use super::reader::Emit;
use super::render::view_of;
use crate::kernels::resample::Taps;
use crate::kernels::row::Row;
use crate::kernels::simd::Isa;
use crate::kernels::sparse::{Pair, blend_row, stretches};
use crate::kernels::view::View;
use crate::plan::fuse::Pass;
use crate::plan::image::Primitive;
use crate::plan::selection::Axis;

/// Along one axis, an output's two tiles, its two indices in them, and their weights.
type Ends = ([usize; 2], [usize; 2], [f32; 2]);

pub struct Sparse<'a> {
    tiles: Vec<View<'a>>,
    tiles_across: usize,
    down: Vec<Ends>,
    across: Vec<Ends>,
}

fn ends(taps: &Taps, axis: &Axis, tile: usize) -> Vec<Ends> {
    let of_span = |&span: &crate::kernels::resample::Span| {
        let (at, weights) =
            ([span.inputs().start, span.inputs().end - 1].map(|i| axis.get(i) as u32), taps.weights_of(span));
        let tiles = at.map(|at| at / tile as u32);
        (
            tiles.map(|number| number as usize),
            [0, 1].map(|i| at[i] as usize - tiles[i] as usize * tile),
            [weights[0], weights.get(1).copied().unwrap_or(0.0)],
        )
    };
    taps.spans.iter().map(of_span).collect()
}

impl<'a> Sparse<'a> {
    /// `None` where filtering whole rows is faster, or the only way. `input` selects the pixels that the taps count.
    pub fn new(input: &Pass<'a>, [down, across]: &[Taps; 2], samples: &'a [Sample]) -> Option<Sparse<'a>> {
        let Pass { head, selection, maps } = input;
        let is_simple = maps.is_empty() && !selection.transposed && !head.dtype.is_float() && head.channels() <= 4;
        if !is_simple || down.longest() > 2 || across.longest() > 2 || selection.columns.len() < 2 * across.spans.len()
        {
            return None;
        }
        let (tiles, tiles_across) = match &head.primitive {
            Primitive::Grid { tiles, columns } => (&tiles[..], *columns),
            _ => (std::slice::from_ref(*head), 1),
        };
        let ([height, width], tiles) =
            (tiles[0].size(), tiles.iter().map(|tile| view_of(tile, samples)).collect::<Option<_>>()?);
        Some(Sparse {
            tiles,
            tiles_across,
            down: ends(down, &selection.rows, height),
            across: ends(across, &selection.columns, width),
        })
    }

    pub fn rows(&self, isa: Isa, row: &mut Row, emit: Emit) {
        let (format, len) = (self.tiles[0].format, self.tiles_across);
        let pair = |&(tiles, at, weights): &Ends| {
            (tiles, Pair { offsets: at.map(|x| (x * format.pixel_stride()) as u32), weights })
        };
        let (stretches, mut rows) = (stretches(self.across.iter().map(pair)), vec![&[][..]; 4 * len]);
        let find = |y: usize, rows: &mut [&'a [u8]]| {
            let (tiles, at, _) = self.down[y.min(self.down.len() - 1)];
            for side in 0..2 {
                let starts = self.tiles[tiles[side] * len..][..len]
                    .iter()
                    .map(|tile| &tile.bytes[at[side] * format.row_stride..]);
                rows[side * len..].iter_mut().zip(starts).for_each(|(slot, start)| *slot = start);
            }
        };
        let (mut now, mut next) = rows.split_at_mut(2 * len);
        find(0, next);
        for (y, (_, _, weights)) in self.down.iter().enumerate() {
            std::mem::swap(&mut now, &mut next);
            find(y + 1, next);
            row.reset(format.channels, false);
            blend_row(
                isa,
                format.dtype,
                &stretches,
                [now, &now[len..], next, &next[len..]],
                *weights,
                format.channels,
                row.with_spare(),
            );
            emit(y, row);
        }
    }
}
