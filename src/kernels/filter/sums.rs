//! Sums and products of whole rows: convolutions, and images that are combined.

use crate::kernels::simd::{LANES, Lanes, Vector};

#[inline(always)]
fn add_terms<V: Vector, const N: usize>(values: &[f32], terms: &[(usize, f32)], fresh: bool, out: &mut [Lanes]) {
    let (mut rows, mut factors) = ([&[][..]; N], [V::splat(0.0); N]);
    for k in 0..N {
        (rows[k], factors[k]) = (&values[terms[k].0..].as_chunks::<LANES>().0[..out.len()], V::splat(terms[k].1));
    }
    for (i, lanes) in out.iter_mut().enumerate() {
        let mut sum = if fresh { V::splat(0.0) } else { V::load(lanes) };
        for k in 0..N {
            sum = V::load(&rows[k][i]).mul_add(factors[k], sum);
        }
        sum.store(lanes);
    }
}

kernel! {
    /// The sum of the stretches of `values` that start at each term's offset, times its weight. It is added to
    /// `out`, unless that is `fresh`.
    pub fn weighted_sum(values: &[f32], terms: &[(usize, f32)], fresh: bool, out: &mut [Lanes]) {
        for (group, terms) in terms.chunks(7).enumerate() {
            let fresh = fresh && group == 0;
            match terms.len() {
                1 => add_terms::<V, 1>(values, terms, fresh, out),
                2 => add_terms::<V, 2>(values, terms, fresh, out),
                3 => add_terms::<V, 3>(values, terms, fresh, out),
                4 => add_terms::<V, 4>(values, terms, fresh, out),
                5 => add_terms::<V, 5>(values, terms, fresh, out),
                6 => add_terms::<V, 6>(values, terms, fresh, out),
                _ => add_terms::<V, 7>(values, terms, fresh, out),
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
