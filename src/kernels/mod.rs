//! Vector code, chosen at run time. Every instruction set computes the same bytes.
#![allow(unsafe_code)]
// Iterator closures can be compiled without a kernel's instruction set, so index loops are deliberate.
#![allow(clippy::needless_range_loop)]

#[macro_use]
pub mod simd;

mod bilinear;
pub mod buffer;
pub mod bytes;
pub mod colour;
pub mod convert;
pub mod dct;
pub mod dtype;
pub mod histogram;
pub mod levels;
pub mod maths;
pub mod median;
pub mod memory;
pub mod pick;
pub mod point_filters;
pub mod points;
pub mod reduce;
pub mod ring;
pub mod row;
pub mod sums;
pub mod taps;
pub mod transposer;
pub mod view;
pub mod warp;
pub mod windows;
