//! What the two executors have in common.

use crate::array::{Buffer, DType, Fault, Region, Shape, ViewMut};
use crate::graph::limits;
use crate::graph::random::combine;
use crate::kernels::pixel::maths::fill_noise;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use crate::plan::{Image, Noise};

/// It fails past a memory limit, or if an operator's own function refuses the pixels.
pub type Rendered<T = ()> = Result<T, Fault>;

/// Computes the images of one sample.
pub trait Render<'a> {
    /// `out` is packed.
    fn render(&mut self, image: &'a Image, region: Region, out: ViewMut) -> Rendered;
}

/// Room for a shape, with a vector to spare.
pub fn scratch(shape: Shape, dtype: DType) -> Rendered<Buffer> {
    Ok(Buffer::scratch(limits::IMAGE.admit(&[shape.elements(), dtype.size()])? + 64))
}

pub fn noise_row(isa: Isa, noise: Noise, [y, x]: [usize; 2], channels: usize, row: &mut Row) {
    fill_noise(isa, combine(noise.seed, y as u64), (x * channels) as u32, noise.normal, row.reset(channels, false));
}
