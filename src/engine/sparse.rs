//! Resampling that picks its few source pixels in place.

use super::batch::Sample;
use super::reader::Emit;
use super::render::view_of;
use crate::kernels::dtype::DType;
use crate::kernels::resample::{Span, Taps};
use crate::kernels::row::Row;
use crate::kernels::simd::Isa;
use crate::kernels::sparse::{Across, Ends, blend_row};
use crate::plan::filter::Filter;
use crate::plan::fuse::Pass;
use crate::plan::image::{Image, Primitive};
use crate::plan::selection::{Axis, Selection};

pub struct Sparse<'a> {
    tiles: Vec<&'a [u8]>,
    tile: &'a Image,
    tiles_across: usize,
    down: Vec<Ends>,
    across: Across,
}

fn ends(taps: &Taps, axis: &Axis, tile: usize) -> Vec<Ends> {
    let of_span = |&span: &Span| {
        let (mut at, weights) =
            ([axis.get(span.inputs().start) as u32, axis.get(span.inputs().end - 1) as u32], taps.weights_of(span));
        let mut weights = [weights[0], weights.get(1).copied().unwrap_or(0.0)];
        if at[0] > at[1] {
            (at, weights) = ([at[1], at[0]], [weights[1], weights[0]]);
        }
        let (number, first) = (at[0] / tile as u32, at[0] % tile as u32);
        let second = first + at[1] - at[0];
        let (next, second) = if second == tile as u32 { (number + 1, 0) } else { (number, second) };
        Ends { tiles: [number, next], at: [first, second], weights }
    };
    taps.spans.iter().map(of_span).collect()
}

impl<'a> Sparse<'a> {
    /// `None` where filtering whole rows is faster, or the only way. `input` is the pass of the resample's whole input.
    pub fn new(
        input: &Pass<'a>,
        filters: &[Filter; 2],
        wanted: &Selection,
        samples: &'a [Sample],
    ) -> Option<Sparse<'a>> {
        let Pass { head, selection, maps } = input;
        let (tiles, tiles_across) = match &head.primitive {
            Primitive::Grid { tiles, columns } => (&tiles[..], *columns),
            _ => (std::slice::from_ref(*head), 1),
        };
        let is_plain = maps.is_empty()
            && !selection.transposed
            && !wanted.transposed
            && matches!(selection.columns, Axis::Run { .. });
        let is_sparse = tiles.len() > 1 || selection.columns.len() >= 3 * filters[1].len() / 2;
        let has_pairs = filters.iter().all(Filter::has_two_taps) && matches!(selection.rows, Axis::Run { .. });
        if !(is_plain && is_sparse && has_pairs && head.dtype == DType::U8 && head.channels() <= 4) {
            return None;
        }
        let (tile, tiles) =
            (&tiles[0], tiles.iter().map(|tile| Some(view_of(tile, samples)?.bytes)).collect::<Option<_>>()?);
        let down = ends(&filters[0].taps(wanted.rows.iter()), &selection.rows, tile.shape.height);
        let across = ends(&filters[1].taps(wanted.columns.iter()), &selection.columns, tile.shape.width);
        Some(Sparse { tiles, tile, tiles_across, down, across: Across::new(&across, head.channels()) })
    }

    pub fn rows(&mut self, isa: Isa, row: &mut Row, emit: Emit) {
        let (channels, len) = (self.tile.channels(), self.tiles_across);
        for (y, Ends { tiles, at, weights }) in self.down.iter().enumerate() {
            let starts = [0, 1].map(|side| at[side] as usize * self.tile.shape.width * channels);
            self.across.fetch([&self.tiles[tiles[0] as usize * len..], &self.tiles[tiles[1] as usize * len..]], starts);
            for (next, side) in self.down.get(y + 2).into_iter().flat_map(|next| [(next, 0), (next, 1)]) {
                self.across.request(
                    &self.tiles[next.tiles[side] as usize * len..],
                    next.at[side] as usize * self.tile.shape.width * channels,
                );
            }
            blend_row(isa, &self.across, *weights, row.reset(channels, true));
            emit(y, row);
        }
    }
}
