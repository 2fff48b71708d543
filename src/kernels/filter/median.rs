//! The median of a square, by a sorting network on strips of pixels in their own dtype.

use crate::array::dtype::DType;
use crate::array::view::Shape;
use bytemuck::Pod;

/// Batcher's odd-even merge sort, less the exchanges that cannot reach the middle place.
fn network(len: usize) -> Vec<[usize; 2]> {
    let mut all = Vec::new();
    for run in (0..len.next_power_of_two().ilog2()).map(|power| 1 << power) {
        for gap in std::iter::successors(Some(run), |gap| (*gap > 1).then_some(gap / 2)) {
            let lows = (gap % run..len.saturating_sub(gap)).step_by(2 * gap).flat_map(|start| start..start + gap);
            all.extend(
                lows.filter(|low| low + gap < len && low / (2 * run) == (low + gap) / (2 * run))
                    .map(|low| [low, low + gap]),
            );
        }
    }
    let mut matters: Vec<bool> = (0..len).map(|place| place == len / 2).collect();
    all.reverse();
    all.retain(|&[low, high]| {
        let is_needed = matters[low] || matters[high];
        (matters[low], matters[high]) = (is_needed, is_needed);
        is_needed
    });
    all.reverse();
    all
}

const STRIP_BYTES: usize = 256;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Strip([u8; STRIP_BYTES]);

#[inline(always)]
fn filter<T: Pod + PartialOrd>(input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
    let (pixel, exchanges) = (shape.channels * size_of::<T>(), network(side * side));
    let (in_row, mut strips) = ((shape.width + side - 1) * pixel, vec![Strip([0; STRIP_BYTES]); side * side]);
    for (y, row) in out.chunks_exact_mut(shape.width * pixel).enumerate() {
        for (i, out) in row.chunks_mut(STRIP_BYTES).enumerate() {
            for (dy, strips) in strips.chunks_exact_mut(side).enumerate() {
                for (dx, strip) in strips.iter_mut().enumerate() {
                    strip.0 = crate::kernels::pixel::convert::padded(
                        &input[(y + dy) * in_row + dx * pixel + i * STRIP_BYTES..],
                    );
                }
            }
            for &[low, high] in &exchanges {
                let (lows, highs) = strips.split_at_mut(high);
                let (lows, highs): (&mut [T], &mut [T]) =
                    (bytemuck::cast_slice_mut(&mut lows[low].0), bytemuck::cast_slice_mut(&mut highs[0].0));
                for (low, high) in lows.iter_mut().zip(highs) {
                    (*low, *high) = (if *high < *low { *high } else { *low }, if *high < *low { *low } else { *high });
                }
            }
            out.copy_from_slice(&strips[side * side / 2].0[..out.len()]);
        }
    }
}

kernel! {
    /// `input` is packed, and `side - 1` larger than `shape` each way.
    pub fn median(dtype: DType, input: &[u8], shape: Shape, side: usize, out: &mut [u8]) {
        match dtype {
            DType::U8 => filter::<u8>(input, shape, side, out),
            DType::U16 => filter::<u16>(input, shape, side, out),
            DType::I16 => filter::<i16>(input, shape, side, out),
            _ => filter::<f32>(input, shape, side, out),
        }
    }
}
