//! `a * b + c`, rounded once, for the portable code.

/// On x86-64 without FMA, `f32::mul_add` is a call to a library function that is many times slower than this.
#[inline(always)]
pub fn mul_add(a: f32, b: f32, c: f32) -> f32 {
    if cfg!(any(target_feature = "fma", not(target_arch = "x86_64"))) {
        return a.mul_add(b, c);
    }
    let product = f64::from(a) * f64::from(b);
    let term = f64::from(c);
    let sum = product + term;
    let from_term = sum - product;
    let lost = (product - (sum - from_term)) + (term - from_term);
    // Cut towards zero, with the last bit set if anything was lost, a sum cannot pass for a tie when it is rounded.
    let is_inexact = lost.abs() > 0.0;
    let is_too_far = lost * sum < 0.0;
    f64::from_bits((sum.to_bits() - u64::from(is_too_far)) | u64::from(is_inexact)) as f32
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    #[test]
    fn it_equals_the_library_function() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let any = (0..200_000).map(|_| [(); 3].map(|()| f32::from_bits(random.next_u32())));
        // 4097² lies half-way between two floats, and rounding twice would lose the term that decides.
        let ties = [1.0, -1.0].into_iter().flat_map(|sign| [1e-20, -1e-20, 0.0].map(|c| [sign * 4097.0, 4097.0, c]));
        for [a, b, c] in any.chain(ties).chain([[f32::INFINITY, 1.0, 1.0], [-0.0, 1.0, -0.0]]) {
            let got = super::mul_add(a, b, c);
            let wanted = a.mul_add(b, c);
            assert!(got.to_bits() == wanted.to_bits() || (got.is_nan() && wanted.is_nan()), "{a} * {b} + {c}");
        }
    }
}
