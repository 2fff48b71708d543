//! Filtering across by permutation, for scales at which 16 outputs read at most 32 adjacent values.
//!
//! It needs no transpose and works a row at a time. Its sums are those of the transposing filter, in the same
//! order, so the choice between the two changes no byte.

use super::resample::Taps;
use super::simd::{Isa, LANES, Lanes, Vector};

/// For each vector of outputs: where its window starts, and for each tap, its place there and its weight.
pub struct Permutations {
    starts: Vec<usize>,
    last_start: usize,
    taps: Vec<Tap>,
    taps_each: usize,
    /// Some window is longer than one vector.
    is_wide: bool,
}

#[derive(Clone, Default)]
#[repr(align(64))]
struct Tap([i32; LANES], Lanes);

impl Permutations {
    /// `step` is the distance between pixels in a row: the channel count, or 1 for a plane. `None` if the taps
    /// reach too far. Shorter spans are padded with weight 0, so the values must be finite.
    pub fn new(isa: Isa, across: &Taps, step: usize) -> Option<Permutations> {
        let (taps_each, vectors) = (across.longest(), (across.spans.len() * step).div_ceil(LANES));
        if taps_each > isa.most_permuted_taps() || step > 4 {
            return None;
        }
        let (mut starts, mut taps) = (Vec::with_capacity(vectors), vec![Tap::default(); vectors * taps_each]);
        let mut widest = 0;
        for (vector, taps) in taps.chunks_exact_mut(taps_each).enumerate() {
            let (first, mut channel) = (vector * LANES / step, vector * LANES % step);
            let spans = &across.spans[first..((vector + 1) * LANES).div_ceil(step).min(across.spans.len())];
            let start = spans.iter().map(|span| span.start as usize).min()? * step;
            widest = spans.iter().map(|span| span.inputs().end * step - start).fold(widest, usize::max);
            if widest > 2 * LANES {
                return None;
            }
            let mut lane = 0;
            for &span in spans {
                let lanes = lane..(lane + step - channel).min(LANES);
                for (k, (&weight, Tap(places, weights))) in across.weights_of(span).iter().zip(&mut *taps).enumerate() {
                    let place = (span.start as usize + k) * step + channel - start;
                    lanes
                        .clone()
                        .for_each(|i| (places[i % LANES], weights[i % LANES]) = ((place + i - lane) as i32, weight));
                }
                (lane, channel) = (lanes.end, 0);
            }
            starts.push(start);
        }
        Some(Permutations {
            last_start: starts.iter().copied().max()?,
            starts,
            taps,
            taps_each,
            is_wide: widest > LANES,
        })
    }
}

#[inline(always)]
fn filter_planes<V: Vector, const PLANES: usize, const IS_WIDE: bool>(
    table: &Permutations,
    taps_each: usize,
    row: &[f32],
    strides: [usize; 2],
    out: &mut [Lanes],
) {
    assert!((PLANES - 1) * strides[0] + table.last_start + 2 * LANES <= row.len());
    assert!((PLANES - 1) * strides[1] + table.starts.len() <= out.len());
    for (i, (&start, taps)) in table.starts.iter().zip(table.taps.chunks_exact(taps_each)).enumerate() {
        let (mut windows, mut sums) = ([[V::splat(0.0); 2]; PLANES], [V::splat(0.0); PLANES]);
        for (plane, window) in windows.iter_mut().enumerate() {
            // SAFETY: asserted above for the last plane and the last window.
            let values =
                unsafe { row.get_unchecked(plane * strides[0] + start..plane * strides[0] + start + 2 * LANES) };
            *window = [V::read(values), V::read(&values[if IS_WIDE { LANES } else { 0 }..])];
        }
        for Tap(places, weights) in taps {
            for plane in 0..PLANES {
                sums[plane] = V::permute(windows[plane], places).mul_add(V::load(weights), sums[plane]);
            }
        }
        for plane in 0..PLANES {
            // SAFETY: asserted above for the last plane and vector.
            sums[plane].store(unsafe { out.get_unchecked_mut(plane * strides[1] + i) });
        }
    }
}

kernel! {
    /// `strides` are from plane to plane: in values of `row`, which has two vectors to spare, and in vectors of `out`.
    pub fn filter_row(table: &Permutations, row: &[f32], planes: usize, strides: [usize; 2], out: &mut [Lanes]) {
        match (planes, table.taps_each, table.is_wide) {
            (3, 2, false) => filter_planes::<V, 3, false>(table, 2, row, strides, out),
            (3, 3, _) => filter_planes::<V, 3, true>(table, 3, row, strides, out),
            (3, 4, _) => filter_planes::<V, 3, true>(table, 4, row, strides, out),
            (3, taps, _) => filter_planes::<V, 3, true>(table, taps, row, strides, out),
            (1, 2, false) => filter_planes::<V, 1, false>(table, 2, row, strides, out),
            (1, 2, true) => filter_planes::<V, 1, true>(table, 2, row, strides, out),
            (_, taps, _) => for plane in 0..planes {
                filter_planes::<V, 1, true>(table, taps, &row[plane * strides[0]..], strides, &mut out[plane * strides[1]..]);
            },
        }
    }
}
