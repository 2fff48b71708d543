//! Resampling that reads the bytes of an image, or of a grid of them, where they lie.

use super::reader::Blend;
use crate::array::dtype::DType;
use crate::engine::batch::Sample;
use crate::engine::exec::render::view_of;
use crate::kernels::resample::ring::Ring;
use crate::kernels::resample::taps::Taps;
use crate::kernels::resample::windows::{Target, Tiles, Windows};
use crate::kernels::simd::Isa;
use crate::plan::image::Primitive;
use crate::plan::image::selection::Axis;
use crate::plan::rewrite::fuse::Pass;

/// The source rows of the output this far ahead are requested.
const OUTPUTS_AHEAD: usize = 3;

pub struct InPlace<'a> {
    tiles: Tiles<'a>,
    rows: Axis,
    /// The first column, their count, and whether they run backwards.
    columns: (usize, usize, bool),
}

impl<'a> InPlace<'a> {
    /// `input` is the pass of the resample's whole input. `None` where that is not plain bytes.
    pub fn new(input: Pass<'a>, samples: &'a [Sample]) -> Option<InPlace<'a>> {
        let Pass { head, selection, maps } = input;
        let Axis::Run { start, len, reversed } = selection.columns else { return None };
        if !maps.is_empty() || selection.transposed || head.dtype != DType::U8 || head.channels() > 4 {
            return None;
        }
        let (tiles, across) = match &head.primitive {
            Primitive::Grid { tiles, columns } => (&tiles[..], *columns),
            _ => (std::slice::from_ref(head), 1),
        };
        let bytes = tiles.iter().map(|tile| Some(view_of(tile, samples)?.bytes)).collect::<Option<_>>()?;
        let tiles = Tiles { bytes, shape: tiles[0].shape, across };
        Some(InPlace { tiles, rows: selection.rows, columns: (start, len, reversed) })
    }

    /// Whether this beats the transposing filter, which converts each source pixel once however many taps share it.
    pub fn pays(&self, across: &Taps) -> bool {
        self.tiles.bytes.len() > 1 || across.longest() as f32 <= 2.0 * across.step().max(1.0) + 2.0
    }

    pub fn resample(self, isa: Isa, [down, mut across]: [Taps; 2], planar: bool, target: Target, emit: Blend) {
        let InPlace { tiles, rows, columns: (start, len, reversed) } = self;
        if reversed {
            across.mirror(len);
        }
        across.spans.iter_mut().for_each(|span| span.start += start as u32);
        let planar = planar || matches!(tiles.shape.channels, 2 | 4);
        let mut ring = Ring::new(down.longest(), across.spans.len(), tiles.shape.channels, planar);
        let (mut windows, order, mut filtered) = (Windows::new(tiles, across), down.rising_order(), 0);
        for (i, &y) in order.iter().enumerate() {
            let (span, later) = (down.spans[y], down.spans[order[(i + OUTPUTS_AHEAD).min(order.len() - 1)]]);
            for row in filtered.max(span.inputs().start)..span.inputs().end {
                let later = (later.inputs().end + row).saturating_sub(span.inputs().end);
                windows.filter(isa, [rows.get(row), rows.get(later)], target.row(y + 1), planar, ring.rows_from(row).0);
                filtered = row + 1;
            }
            emit(y, &ring, span.inputs().start, down.weights_of(span));
        }
    }
}
