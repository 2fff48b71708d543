//! Turns a picture as its EXIF orientation says, whole or in the part that is asked for.

use crate::array::{Alignment, DType, Decoded, Deferred, Fault, Pool, Region, Tensor, TensorView};
use crate::plan::Selection;
use crate::plan::field::geometry::Orientation;
use std::sync::Arc;

/// A quarter turn reads down the columns. So many stay in the cache until the next row needs them.
const TILE: [usize; 2] = [64, 128];

/// `starts` are the bytes at which the rows and the columns begin. Inlined, `size` may be a constant.
#[inline(always)]
fn gather(from: &[u8], [rows, columns]: &[Vec<usize>; 2], size: usize, out: &mut [u8]) {
    let row_len = columns.len() * size;
    for (rows, band) in rows.chunks(TILE[0]).zip(out.chunks_mut(TILE[0] * row_len)) {
        for (left, columns) in (0..).step_by(TILE[1] * size).zip(columns.chunks(TILE[1])) {
            for (row, out) in rows.iter().zip(band.chunks_exact_mut(row_len)) {
                for (column, pixel) in columns.iter().zip(out[left..].chunks_exact_mut(size)) {
                    pixel.copy_from_slice(&from[row + column..][..size]);
                }
            }
        }
    }
}

fn selected(pixels: &Tensor, selection: &Selection, pool: &Pool) -> Tensor {
    let size = pixels.shape[2] * pixels.dtype.size();
    let [height, width] = selection.size();
    let [down, across] = selection.orient([pixels.shape[1] * size, size]);
    let starts = [(&selection.rows, down), (&selection.columns, across)]
        .map(|(axis, stride)| Vec::from_iter((0..axis.len()).map(|at| axis.get(at) * stride)));
    let mut buffer = pool.take(height * width * size);
    match size {
        1 => gather(pixels.bytes(), &starts, 1, buffer.bytes_mut()),
        3 => gather(pixels.bytes(), &starts, 3, buffer.bytes_mut()),
        _ => gather(pixels.bytes(), &starts, size, buffer.bytes_mut()),
    }
    Tensor { dtype: pixels.dtype, shape: vec![height, width, pixels.shape[2]], buffer }
}

pub fn whole(pixels: Tensor, orientation: u8, pool: &Pool) -> Tensor {
    let turn = Orientation::of_exif(orientation);
    if turn == Orientation::default() {
        return pixels;
    }
    selected(&pixels, &turn.selection([pixels.shape[0], pixels.shape[1]]), pool)
}

struct Upright {
    stored: Arc<dyn Deferred>,
    turn: Selection,
    pool: Pool,
}

impl Deferred for Upright {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let selection = Selection::of(wanted).through(&self.turn);
        let Decoded { region, pixels } = self.stored.decode(selection.hull())?;
        Ok(Decoded { region: wanted, pixels: selected(&pixels, &selection.relative_to(region.corner), &self.pool) })
    }
}

/// A picture of uint8 that is stored with this shape.
pub fn deferred(stored: Arc<dyn Deferred>, shape: [usize; 3], orientation: u8, pool: &Pool) -> TensorView<'static> {
    if orientation == 1 {
        return TensorView::deferred(DType::U8, shape.to_vec(), stored);
    }
    let turn = Orientation::of_exif(orientation).selection([shape[0], shape[1]]);
    let shape = [&turn.size()[..], &shape[2..]].concat();
    let picture = TensorView::deferred(DType::U8, shape, Arc::new(Upright { stored, turn, pool: pool.clone() }));
    picture.aligned(Alignment { turn: Some(orientation), ..Alignment::default() })
}
