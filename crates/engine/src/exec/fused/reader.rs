//! Rows of a selection of pixels in memory.

use crate::array::{Buffer, View, ViewMut};
use crate::kernels::memory::prefetch_all;
use crate::kernels::pixel::bytes::ByteMap;
use crate::kernels::pixel::convert::widen;
use crate::kernels::pixel::levels::LevelTable;
use crate::kernels::pixel::pick::{Columns, Offsets, pick, reverse};
use crate::kernels::pixel::row::Row;
use crate::kernels::resample::ring::Ring;
use crate::kernels::resample::taps::Taps;
use crate::kernels::resample::transposer::Transposer;
use crate::kernels::simd::{Isa, LANES, Lanes};
use crate::plan::{Axis, Selection};
use std::ops::Range;

/// Takes each finished row with its number.
pub type Emit<'e> = &'e mut dyn FnMut(usize, &mut Row);

/// Takes an output row's number, and the ring, first row and weights that make it.
pub type Blend<'e> = &'e mut dyn FnMut(usize, &Ring, usize, &[f32]);

/// Rows are requested this far ahead. The processor does not foresee the jump from one short row to the next.
const ROWS_AHEAD: usize = 4;
/// For fewer bytes than this, the requests cost more than they save.
const SMALLEST_REQUESTED: usize = 16 << 10;

pub struct Reader<'a> {
    isa: Isa,
    view: View<'a>,
    rows: &'a Axis,
    row_stride: usize,
    first_column: usize,
    columns: Columns,
    /// The bytes of one selected row, or of one plane of it.
    row_len: usize,
    /// The bytes from a row's start that are worth requesting ahead.
    dense: Range<usize>,
    /// For a cold image that is read down its columns: so many rows share their cache lines.
    rows_in_a_line: Option<usize>,
    /// Room for a row whose pixels are not adjacent, once one is read.
    picked: Option<Buffer>,
}

impl<'a> Reader<'a> {
    /// Pixels that are not `cold` were just computed, and are in the cache.
    pub fn new(isa: Isa, view: View<'a>, selection: &'a Selection, cold: bool) -> Reader<'a> {
        let size = view.format.pixel_stride();
        let [row_stride, column_stride] = selection.orient([view.format.row_stride, size]);
        let row_len = selection.columns.len() * size;
        let cold = cold && row_len * selection.rows.len() > SMALLEST_REQUESTED;
        let (first_column, columns, dense) = match selection.columns {
            Axis::Run { start, reversed, .. } if !selection.transposed => {
                (start * column_stride, if reversed { Columns::Reversed(size) } else { Columns::Adjacent }, 0..row_len)
            }
            ref columns => {
                let offsets = Offsets::new(columns.iter().map(|column| column * column_stride).collect(), size);
                let dense = Some(offsets.hull()).filter(|hull| hull.len() <= 32 * columns.len()).unwrap_or(0..0);
                (0, Columns::At(offsets), dense)
            }
        };
        Reader {
            isa,
            view,
            rows: &selection.rows,
            row_stride,
            first_column,
            columns,
            row_len,
            dense: if cold { dense } else { 0..0 },
            rows_in_a_line: (cold && selection.transposed).then_some((64 / size).max(1)),
            picked: None,
        }
    }

    #[inline]
    fn start_of(&self, y: usize, plane: usize) -> &'a [u8] {
        &self.view.bytes[self.rows.get(y) * self.row_stride
            + self.first_column
            + plane * self.view.format.plane_stride.unwrap_or(0)..]
    }

    #[inline]
    fn request(&self, rows: Range<usize>) {
        (rows.start..rows.end.min(self.rows.len())).for_each(|y| prefetch_all(self.start_of(y, 0), self.dense.clone()));
    }

    #[inline(always)]
    fn request_after(&self, y: usize) {
        if !self.dense.is_empty() {
            self.request(if y == 0 { 0 } else { y + ROWS_AHEAD }..y + ROWS_AHEAD + 1);
        } else if let (Some(shared), Columns::At(offsets)) = (self.rows_in_a_line, &self.columns)
            && y.is_multiple_of(shared)
        {
            offsets.request(self.start_of((y + 2 * shared).min(self.rows.len() - 1), 0));
        }
    }

    #[inline(always)]
    fn pick(&self, y: usize, plane: usize, out: &mut [u8]) {
        pick(self.isa, self.start_of(y, plane), &self.columns, &mut out[..self.row_len]);
    }

    fn planes(&self) -> usize {
        if self.view.format.is_planar() { self.view.format.channels } else { 1 }
    }

    /// Copies the bytes as they are. `out` has this view's dtype and layout.
    pub fn copy(&self, out: ViewMut) {
        let stride = out.format.row_stride;
        let has_adjacent_rows =
            [self.row_stride, stride] == [self.row_len; 2] && matches!(self.rows, Axis::Run { reversed: false, .. });
        let is_one_block = has_adjacent_rows && !matches!(self.columns, Columns::At(_)) && self.dense.is_empty();
        for plane in 0..self.planes() {
            let bytes = &mut out.bytes[plane * out.format.plane_stride.unwrap_or(0)..];
            if is_one_block {
                let from = self.start_of(0, plane);
                let to = &mut bytes[..self.rows.len() * stride];
                match self.columns {
                    Columns::Reversed(size) => reverse(self.isa, from, stride, size, to),
                    _ => to.copy_from_slice(&from[..to.len()]),
                }
                continue;
            }
            for y in 0..self.rows.len() {
                self.request_after(y);
                if !self.dense.is_empty() {
                    prefetch_all(bytes, (y + 2) * stride..(y + 2) * stride + self.row_len);
                }
                if y > 0 && self.rows.get(y) == self.rows.get(y - 1) {
                    bytes.copy_within((y - 1) * stride..(y - 1) * stride + self.row_len, y * stride);
                } else {
                    self.pick(y, plane, &mut bytes[y * stride..]);
                }
            }
        }
    }

    /// The view and `out` are interleaved bytes, and the selection is a plain window.
    pub fn map_bytes(&self, map: &ByteMap, out: ViewMut) {
        for (y, row) in out.bytes.chunks_mut(out.format.row_stride).take(self.rows.len()).enumerate() {
            map.apply(self.isa, self.start_of(y, 0), &mut row[..self.row_len]);
        }
    }

    /// Gives `use_bytes` one plane of row `y` with its pixels adjacent. The bytes may run on past its end.
    #[inline]
    fn with_row(&mut self, y: usize, plane: usize, use_bytes: impl FnOnce(&[u8])) {
        if matches!(self.columns, Columns::Adjacent) {
            return use_bytes(self.start_of(y, plane));
        }
        let mut picked = self.picked.take().unwrap_or_else(|| Buffer::scratch(self.row_len + 64));
        self.pick(y, plane, picked.bytes_mut());
        use_bytes(picked.bytes());
        self.picked = Some(picked);
    }

    /// The view is interleaved, and so is `out`, of float32.
    pub fn apply_levels(&mut self, levels: &LevelTable, out: ViewMut) {
        let isa = self.isa;
        let dtype = self.view.format.dtype;
        let len = self.row_len / dtype.size() * size_of::<f32>();
        for (y, row) in out.bytes.chunks_mut(out.format.row_stride).take(self.rows.len()).enumerate() {
            self.request_after(y);
            self.with_row(y, 0, |bytes| levels.apply_stored(isa, dtype, bytes, &mut row[..len]));
        }
    }

    /// Writes the vectors of row `y`, in the view's layout.
    pub fn read_into(&mut self, y: usize, vectors: &mut [Lanes]) {
        let isa = self.isa;
        let format = self.view.format;
        self.request_after(y);
        let plane_len = if format.is_planar() { vectors.len() / format.channels } else { vectors.len() };
        for plane in 0..self.planes() {
            self.with_row(y, plane, |bytes| {
                widen(isa, format.dtype, bytes, &mut vectors[plane * plane_len..][..plane_len])
            });
        }
    }

    pub fn read(&mut self, y: usize, row: &mut Row) {
        self.read_into(y, row.reset(self.view.format.channels, self.view.format.is_planar()));
    }

    pub fn rows(&mut self, row: &mut Row, emit: Emit) {
        for y in 0..self.rows.len() {
            self.read(y, row);
            emit(y, row);
        }
    }

    /// Filters the 16 rows from `first`. `room` is for pixels that are not adjacent.
    fn filter_band(
        &self,
        first: usize,
        room: Option<&mut Buffer>,
        transposer: &mut Transposer,
        (out, stride): (&mut [Lanes], usize),
    ) {
        let last = (self.rows.len() - 1 - first).min(LANES - 1);
        let len = self.row_len.next_multiple_of(64);
        let band = match room {
            None => std::array::from_fn(|i| self.start_of(first + i.min(last), 0)),
            Some(room) => {
                (0..=last).for_each(|i| self.pick(first + i, 0, &mut room.bytes_mut()[i * len..]));
                std::array::from_fn(|i| &room.bytes()[i.min(last) * len..])
            }
        };
        transposer.filter_band(self.isa, &band, out, stride);
    }

    /// The view must be interleaved.
    pub fn resample(mut self, [down, mut across]: [Taps; 2], planar: bool, emit: Blend) {
        let format = self.view.format;
        if matches!(self.columns, Columns::Reversed(_)) {
            across.mirror(self.row_len / format.pixel_stride());
            self.columns = Columns::Adjacent;
        }
        let mut room = matches!(self.columns, Columns::At(_))
            .then(|| Buffer::scratch(LANES * self.row_len.next_multiple_of(64) + 64));
        let mut transposer = Transposer::new(&across, format.dtype, format.channels, planar);
        let mut ring = Ring::new(down.longest() + LANES - 1, across.spans.len(), format.channels, planar);
        let mut filtered = 0;
        let mut requested = 0;
        for y in down.rising_order() {
            let span = down.spans[y];
            // The next band arrives bit by bit while this one is used.
            self.request(requested..span.inputs().end + LANES);
            requested = requested.max(span.inputs().end + LANES);
            while filtered < span.inputs().end {
                self.filter_band(filtered, room.as_mut(), &mut transposer, ring.rows_from(filtered));
                filtered += LANES;
            }
            emit(y, &ring, span.inputs().start, down.weights_of(span));
        }
    }
}
