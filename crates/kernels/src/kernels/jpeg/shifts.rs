//! Faster instructions for code that reads bits.

use crate::kernels::simd::Isa;

/// Runs `work`, which must be `#[inline(always)]`, with one-cycle shifts and byte-swapping loads where they exist.
#[inline(always)]
#[allow(unused_variables)]
pub fn with_fast_shifts<T>(isa: Isa, work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        #[target_feature(enable = "avx2,bmi1,bmi2,movbe,popcnt")]
        fn fast<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        let has_all = has!("bmi1") && has!("bmi2") && has!("movbe") && has!("popcnt");
        if isa.0 != crate::kernels::simd::Tier::Portable && has_all {
            // SAFETY: every tier but the portable one has AVX2, and the other features were just detected.
            return unsafe { fast(work) };
        }
    }
    work()
}
