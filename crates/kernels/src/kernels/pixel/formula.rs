//! Runs an operator's formula over planes of a row, or over the places of a picture.

use super::number::Number;
use crate::kernels::simd::{COUNTING, LANES, Lanes, Vector};

/// From `IN` numbers of a pixel to `OUT`. `at` and all that it calls must be `#[inline(always)]`, with no closure.
pub trait Formula<const IN: usize, const OUT: usize>: Copy + Send + Sync + 'static {
    const NAME: &str;

    fn at<N: Number>(&self, values: [N; IN]) -> [N; OUT];
}

/// The formula's result, or NaN throughout if it reads a value that is not finite.
#[inline(always)]
pub fn evaluate<N: Number, const IN: usize, const OUT: usize>(
    formula: &impl Formula<IN, OUT>,
    values: [N; IN],
) -> [N; OUT] {
    let mut results = formula.at(values);
    let mut hole = values[0] * N::of(0.0);
    for k in 1..IN {
        hole = values[k].times_plus(N::of(0.0), hole);
    }
    for k in 0..OUT {
        results[k] = results[k] + hole;
    }
    results
}

kernel! {
    /// Reads the planes numbered `planes`, each of `len` vectors, and overwrites the first `OUT` of those.
    pub fn apply[const IN: usize, const OUT: usize, F: Formula<IN, OUT>](
        formula: F,
        planes: [usize; IN],
        len: usize,
        vectors: &mut [Lanes],
    ) {
        for i in 0..len {
            let mut values = [V::splat(0.0); IN];
            for k in 0..IN {
                values[k] = V::load(&vectors[planes[k] * len + i]);
            }
            let results = evaluate(&formula, values);
            for k in 0..OUT {
                results[k].store(&mut vectors[planes[k] * len + i]);
            }
        }
    }
}

kernel! {
    /// Fills rows of `width` values with the formula of each one's `[x, y]`.
    pub fn plot[F: Formula<2, 1>](formula: F, width: usize, out: &mut [f32]) {
        for (y, row) in out.chunks_exact_mut(width).enumerate() {
            let down = V::splat(y as f32);
            let mut across = V::load(&COUNTING);
            let (whole, rest) = row.as_chunks_mut();
            for lanes in whole {
                formula.at([across, down])[0].store(lanes);
                across = across + V::splat(LANES as f32);
            }
            rest.copy_from_slice(&formula.at([across, down])[0].lanes()[..rest.len()]);
        }
    }
}

kernel! {
    /// Replaces each value by `first` plus the number of `thresholds` that it reaches.
    pub fn count_reached(thresholds: &[f32], first: f32, vectors: &mut [Lanes]) {
        for lanes in vectors {
            let value = V::load(lanes);
            let mut count = V::splat(first);
            for (k, &threshold) in thresholds.iter().enumerate() {
                count = value.if_below(V::splat(threshold), count, V::splat(first + (k + 1) as f32));
            }
            count.store(lanes);
        }
    }
}
