//! Resampling that reads the bytes of an image, or of a grid of them, where they lie.

use super::reader::Blend;
use crate::array::{DType, Shape, ViewMut};
use crate::exec::pixel_cache::{PixelCache, not_asked_for};
use crate::exec::render::Rendered;
use crate::kernels::resample::linear::resize_linearly;
use crate::kernels::resample::ring::Ring;
use crate::kernels::resample::taps::{Span, Taps};
use crate::kernels::resample::windows::{Target, Tiles, Windows};
use crate::kernels::simd::Isa;
use crate::plan::{Axis, Folded, Image, Selection};

/// The source rows of the output row this far ahead are requested. Short rows pass sooner.
fn outputs_ahead(width: usize) -> usize {
    if width < 128 { 6 } else { 3 }
}

pub struct InPlace<'a> {
    tiles: Tiles<'a>,
    rows: Axis,
    /// The first column, their count, and whether they run backwards.
    columns: (usize, usize, bool),
}

impl<'a> InPlace<'a> {
    /// `input` is what the taps read. `None` where that is not plain bytes, or the transposing filter
    /// is faster: it converts each source pixel once, however many taps share it.
    pub fn new(input: &Folded<'a>, cache: &'a PixelCache, across: &Taps) -> Rendered<Option<InPlace<'a>>> {
        let &Folded { head, ref selection, ref maps } = input;
        let (tiles, tiles_across) = head.tiles();
        let is_plain = maps.is_empty() && !selection.transposed && head.dtype == DType::U8 && head.channels() <= 4;
        let pays = tiles.len() > 1 || across.longest() as f32 <= 2.0 * across.step().max(1.0) + 2.0;
        if !(is_plain && pays && tiles.iter().all(Image::is_in_memory)) {
            return Ok(None);
        }
        let held = cache.view_of(&tiles[0])?.1;
        if tiles.len() == 1 && held.size != head.size() && !held.contains(selection.hull()) {
            return Err(not_asked_for());
        }
        let Selection { rows, columns: Axis::Run { start, len, reversed }, .. } = selection.relative_to(held.corner)
        else {
            return Ok(None);
        };
        let mut bytes = Vec::with_capacity(tiles.len());
        for tile in tiles {
            bytes.push(cache.view_of(tile)?.0.bytes);
        }
        let tiles = Tiles { bytes, shape: Shape::new(held.size, head.channels()), across: tiles_across };
        Ok(Some(InPlace { tiles, rows, columns: (start, len, reversed) }))
    }

    /// Makes the taps count columns of the whole grid.
    fn place(&self, across: &mut Taps) {
        let (start, len, reversed) = self.columns;
        if reversed {
            across.mirror(len);
        }
        across.spans.iter_mut().for_each(|span| span.start += start as u32);
    }

    pub fn resize_linearly(self, isa: Isa, [down, mut across]: [Taps; 2], out: ViewMut) {
        self.place(&mut across);
        resize_linearly(isa, &self.tiles, [&down, &across], |input| self.rows.get(input), out);
    }

    pub fn resample(self, isa: Isa, [down, mut across]: [Taps; 2], planar: bool, target: Target, emit: Blend) {
        self.place(&mut across);
        let InPlace { tiles, rows, .. } = self;
        let planar = planar || matches!(tiles.shape.channels, 2 | 4);
        let mut ring = Ring::new(down.longest(), across.spans.len(), tiles.shape.channels, planar);
        let ahead = outputs_ahead(across.spans.len());
        let mut windows = Windows::new(tiles, across);
        let order = down.rising_order();
        let mut filtered = 0;
        let ends = |span: Span| [rows.get(span.inputs().start), rows.get(span.inputs().end - 1)];
        for (i, &y) in order.iter().enumerate() {
            let span = down.spans[y];
            let later = down.spans[order[(i + ahead).min(order.len() - 1)]];
            // Two rows that no other output reads need not wait in the ring.
            if let &[upper, lower] = down.weights_of(span)
                && let first = span.inputs().start
                && filtered <= first
                && order.get(i + 1).is_none_or(|&next| down.spans[next].inputs().start >= first + 2)
                && let pairs = [ends(span), ends(later)]
                && windows.can_blend(pairs[0])
            {
                let blended = ring.rows_from(first).0;
                windows.filter_and_blend(isa, pairs, [upper, lower], target.row(y + 1), planar, blended);
                emit(y, &ring, first, &[1.0]);
                continue;
            }
            for row in filtered.max(span.inputs().start)..span.inputs().end {
                let later = (later.inputs().end + row).saturating_sub(span.inputs().end);
                windows.filter(isa, [rows.get(row), rows.get(later)], target.row(y + 1), planar, ring.rows_from(row).0);
                filtered = row + 1;
            }
            emit(y, &ring, span.inputs().start, down.weights_of(span));
        }
    }
}
