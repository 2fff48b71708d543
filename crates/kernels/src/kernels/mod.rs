//! Vector code, chosen at run time. Every instruction set computes the same bytes.
#![allow(unsafe_code)]
// Iterator closures can be compiled without a kernel's instruction set, so index loops are deliberate.
#![allow(clippy::needless_range_loop)]

#[macro_use]
pub mod simd;

pub mod filter;
pub mod jpeg;
pub mod memory;
pub mod pixel;
pub mod resample;
pub mod sample;
#[cfg(feature = "libwebp")]
pub mod webp;
