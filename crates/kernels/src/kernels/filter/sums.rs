//! Sums and products of whole rows: convolutions, and images that are combined.

use crate::kernels::simd::{Isa, Lanes, Vector};

/// `N` rows of one length, each with a weight.
pub struct Terms<'a, V, const N: usize> {
    rows: [&'a [Lanes]; N],
    factors: [V; N],
}

impl<'a, V: Vector, const N: usize> Terms<'a, V, N> {
    #[inline(always)]
    pub fn new(len: usize, term: impl Fn(usize) -> (&'a [Lanes], f32)) -> Self {
        let mut rows = [&[][..]; N];
        let mut factors = [V::splat(0.0); N];
        for k in 0..N {
            let (row, weight) = term(k);
            rows[k] = &row[..len];
            factors[k] = V::splat(weight);
        }
        Terms { rows, factors }
    }

    /// `sum` plus vector `i` of their weighted sum.
    #[inline(always)]
    pub fn add(&self, i: usize, mut sum: V) -> V {
        for k in 0..N {
            sum = V::load(&self.rows[k][i]).mul_add(self.factors[k], sum);
        }
        sum
    }
}

/// Adds `N` weighted rows to `out`, or starts it with them if it is `fresh`.
#[inline(always)]
pub fn add_terms<'a, V: Vector, const N: usize>(
    term: impl Fn(usize) -> (&'a [Lanes], f32),
    fresh: bool,
    out: &mut [Lanes],
) {
    let terms = Terms::<V, N>::new(out.len(), term);
    for (i, lanes) in out.iter_mut().enumerate() {
        terms.add(i, if fresh { V::splat(0.0) } else { V::load(lanes) }).store(lanes);
    }
}

kernel! {
    /// The sum of the stretches of `values` that start at each term's offset, times its weight. It is added to
    /// `out`, unless that is `fresh`.
    pub fn weighted_sum(values: &[f32], terms: &[(usize, f32)], fresh: bool, out: &mut [Lanes]) {
        for (group, terms) in terms.chunks(7).enumerate() {
            let fresh = fresh && group == 0;
            let term = |k: usize| (values[terms[k].0..].as_chunks().0, terms[k].1);
            match terms.len() {
                1 => add_terms::<V, 1>(term, fresh, out),
                2 => add_terms::<V, 2>(term, fresh, out),
                3 => add_terms::<V, 3>(term, fresh, out),
                4 => add_terms::<V, 4>(term, fresh, out),
                5 => add_terms::<V, 5>(term, fresh, out),
                6 => add_terms::<V, 6>(term, fresh, out),
                _ => add_terms::<V, 7>(term, fresh, out),
            }
        }
    }
}

kernel! {
    pub fn multiply(factors: &[Lanes], out: &mut [Lanes]) {
        for (lanes, factor) in out.iter_mut().zip(factors) {
            (V::load(lanes) * V::load(factor)).store(lanes);
        }
    }
}

/// As [`weighted_sum`], for an `out` of any length. It is fresh.
pub fn weighted_sum_of_any(isa: Isa, values: &[f32], terms: &[(usize, f32)], out: &mut [f32]) {
    let (whole, rest) = out.as_chunks_mut();
    weighted_sum(isa, values, terms, true, whole);
    for (i, slot) in (whole.as_flattened().len()..).zip(rest) {
        *slot = terms.iter().fold(0.0, |sum, &(start, weight)| values[start + i].mul_add(weight, sum));
    }
}
