//! Requests to the caches.

/// The bytes in a cache line.
pub(super) const LINE: usize = 64;

/// Starts to bring a cache line. Any address will do.
#[inline(always)]
#[allow(unused_variables)]
pub(super) fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
}

/// The same into the nearest cache, for a line that is read very soon.
#[inline(always)]
#[allow(unused_variables)]
pub(super) fn prefetch_near(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as above.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}

/// The line at `offset` from the start of `bytes`, which may lie beyond their end.
#[inline(always)]
pub fn prefetch(bytes: &[u8], offset: usize) {
    prefetch_at(bytes.as_ptr().wrapping_add(offset));
}

#[inline(always)]
pub fn prefetch_all(bytes: &[u8], range: std::ops::Range<usize>) {
    // A longer row is found by the processor's own prefetcher, and would push out what is needed first.
    let mut offset = range.start;
    let end = range.end.min(range.start + 8192);
    while offset < end {
        prefetch(bytes, offset);
        offset += LINE;
    }
}
