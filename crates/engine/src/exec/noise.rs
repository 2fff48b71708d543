//! Noise as both executors define it.

use crate::graph::random::combine;
use crate::kernels::pixel::maths::fill_noise;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use crate::plan::Noise;

pub fn noise_row(isa: Isa, noise: Noise, [y, x]: [usize; 2], channels: usize, row: &mut Row) {
    fill_noise(isa, combine(noise.seed, y as u64), (x * channels) as u32, noise.normal, row.reset(channels, false));
}
