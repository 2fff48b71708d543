//! Rows of a selection of pixels in memory.

use crate::kernels::buffer::Buffer;
use crate::kernels::convert::widen;
use crate::kernels::pick::{Columns, pick};
use crate::kernels::resample::{Resampler, Taps};
use crate::kernels::row::Row;
use crate::kernels::simd::{Isa, LANES};
use crate::kernels::view::{View, ViewMut};
use crate::plan::selection::{Axis, Selection};

/// Takes each finished row with its number.
pub type Emit<'e> = &'e mut dyn FnMut(usize, &mut Row);

pub struct Reader<'a> {
    isa: Isa,
    view: View<'a>,
    rows: &'a Axis,
    row_stride: usize,
    first_column: usize,
    columns: Columns,
    /// The bytes of one selected row, or of one plane of it.
    row_len: usize,
}

impl<'a> Reader<'a> {
    pub fn new(isa: Isa, view: View<'a>, selection: &'a Selection) -> Reader<'a> {
        let [row_stride, column_stride] = selection.orient([view.format.row_stride, view.format.pixel_stride()]);
        let (first_column, columns) = match selection.columns {
            Axis::Run { start, reversed, .. } if !selection.transposed => {
                (start * column_stride, if reversed { Columns::Reversed } else { Columns::Adjacent })
            }
            ref columns => (0, Columns::At(columns.iter().map(|column| column * column_stride).collect())),
        };
        let row_len = selection.columns.len() * view.format.pixel_stride();
        Reader { isa, view, rows: &selection.rows, row_stride, first_column, columns, row_len }
    }

    fn start_of(&self, y: usize, plane: usize) -> &'a [u8] {
        &self.view.bytes[self.rows.get(y) * self.row_stride
            + self.first_column
            + plane * self.view.format.plane_stride.unwrap_or(0)..]
    }

    fn pick(&self, y: usize, plane: usize, out: &mut [u8]) {
        pick(
            self.isa,
            self.start_of(y, plane),
            &self.columns,
            self.view.format.pixel_stride(),
            &mut out[..self.row_len],
        );
    }

    fn planes(&self) -> usize {
        if self.view.format.is_planar() { self.view.format.channels } else { 1 }
    }

    /// Copies the bytes as they are. `out` has this view's dtype and layout.
    pub fn copy(&self, out: ViewMut) {
        let stride = out.format.row_stride;
        for plane in 0..self.planes() {
            let bytes = &mut out.bytes[plane * out.format.plane_stride.unwrap_or(0)..];
            for y in 0..self.rows.len() {
                if y > 0 && self.rows.get(y) == self.rows.get(y - 1) {
                    bytes.copy_within((y - 1) * stride..(y - 1) * stride + self.row_len, y * stride);
                } else {
                    self.pick(y, plane, &mut bytes[y * stride..]);
                }
            }
        }
    }

    pub fn rows(&self, row: &mut Row, emit: Emit) {
        let format = self.view.format;
        let mut picked = (!matches!(self.columns, Columns::Adjacent)).then(|| Buffer::scratch(self.row_len + 64));
        for y in 0..self.rows.len() {
            let vectors = row.reset(format.channels, format.is_planar());
            for (plane, out) in vectors.chunks_exact_mut(vectors.len() / self.planes()).enumerate() {
                let bytes = picked.as_mut().map_or(self.start_of(y, plane), |picked| {
                    self.pick(y, plane, picked.bytes_mut());
                    picked.bytes()
                });
                widen(self.isa, format.dtype, bytes, out);
            }
            emit(y, row);
        }
    }

    /// The view must be interleaved.
    pub fn resample(&self, [down, mut across]: [Taps; 2], planar: bool, row: &mut Row, emit: Emit) {
        let format = self.view.format;
        if matches!(self.columns, Columns::Reversed) {
            across.mirror(self.row_len / format.pixel_stride());
        }
        let stride = self.row_len.next_multiple_of(64);
        let mut picked = matches!(self.columns, Columns::At(_)).then(|| Buffer::scratch(LANES * stride + 64));
        let mut resampler = Resampler::new(&across, down.longest(), format.dtype, format.channels, planar);
        let mut order: Vec<usize> = (0..down.spans.len()).collect();
        order.sort_by_key(|&y| down.spans[y].start);
        let mut pushed = 0;
        for y in order {
            let span = down.spans[y];
            while pushed < span.inputs().end {
                let last = (self.rows.len() - 1 - pushed).min(LANES - 1);
                let band = match &mut picked {
                    None => std::array::from_fn(|i| self.start_of(pushed + i.min(last), 0)),
                    Some(picked) => {
                        (0..=last).for_each(|i| self.pick(pushed + i, 0, &mut picked.bytes_mut()[i * stride..]));
                        std::array::from_fn(|i| &picked.bytes()[i.min(last) * stride..])
                    }
                };
                resampler.push_band(self.isa, pushed, &band);
                pushed += LANES;
            }
            resampler.blend_rows(self.isa, span.inputs().start, down.weights_of(span), row);
            emit(y, row);
        }
    }
}
