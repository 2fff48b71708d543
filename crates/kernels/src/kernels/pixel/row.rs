//! One row of floats: what a fused pass works on, in the first-level cache.

use crate::array::Buffer;
use crate::kernels::simd::{Isa, LANES, Lanes, Vector};

/// Pixels, interleaved or in planes, padded to whole vectors. The padding holds no meaning.
pub struct Row {
    current: Buffer,
    other: Buffer,
    pub width: usize,
    pub channels: usize,
    pub planar: bool,
}

impl Row {
    pub fn new(width: usize, most_channels: usize) -> Row {
        let bytes = (width.div_ceil(LANES) * most_channels + 2) * size_of::<Lanes>();
        Row { current: Buffer::scratch(bytes), other: Buffer::scratch(bytes), width, channels: 0, planar: false }
    }

    /// The vectors in one plane.
    #[inline(always)]
    pub fn plane_len(&self) -> usize {
        self.width.div_ceil(LANES)
    }

    /// Declares what is about to be written.
    #[inline(always)]
    pub fn reset(&mut self, channels: usize, planar: bool) -> &mut [Lanes] {
        self.channels = channels;
        self.planar = planar;
        self.vectors_mut()
    }

    #[inline(always)]
    pub fn vectors(&self) -> &[Lanes] {
        &self.current.elements()[..self.plane_len() * self.channels]
    }

    /// The values, and two vectors more.
    #[inline(always)]
    pub fn with_spare(&mut self) -> &mut [f32] {
        self.current.elements_mut()
    }

    #[inline(always)]
    pub fn vectors_mut(&mut self) -> &mut [Lanes] {
        let len = self.plane_len() * self.channels;
        &mut self.current.elements_mut()[..len]
    }

    #[inline(always)]
    pub fn rgb_mut(&mut self) -> impl Iterator<Item = (&mut Lanes, &mut Lanes, &mut Lanes)> {
        let len = self.plane_len();
        let (red, rest) = self.vectors_mut().split_at_mut(len);
        let (green, blue) = rest.split_at_mut(len);
        red.iter_mut().zip(green).zip(blue).map(|((red, green), blue)| (red, green, blue))
    }

    /// Replaces the pixels by what `write` makes of them.
    #[inline(always)]
    pub fn rewrite(&mut self, channels: usize, write: impl FnOnce(&[Lanes], &mut [Lanes])) {
        write(self.current.elements(), self.other.elements_mut());
        std::mem::swap(&mut self.current, &mut self.other);
        self.channels = channels;
    }

    #[inline]
    pub fn arrange(&mut self, isa: Isa, planar: bool) {
        let channels = self.channels;
        let len = self.plane_len();
        if self.planar != planar && channels > 1 {
            let rearrange = if planar { split } else { join };
            self.rewrite(channels, |from, to| rearrange(isa, from, to, channels, len));
        }
        self.planar = planar;
    }
}

kernel! {
    fn split(pixels: &[Lanes], planes: &mut [Lanes], channels: usize, len: usize) {
        if channels == 3 {
            for (i, [a, b, c]) in pixels[..3 * len].as_chunks().0.iter().enumerate() {
                let [red, green, blue] = V::split3([V::load(a), V::load(b), V::load(c)]);
                planes[i] = red.lanes();
                planes[len + i] = green.lanes();
                planes[2 * len + i] = blue.lanes();
            }
            return;
        }
        let pixels = pixels.as_flattened();
        for i in 0..len {
            for first in (0..channels).step_by(LANES) {
                let mut tile = [V::splat(0.0); LANES];
                for (x, pixel) in tile.iter_mut().enumerate() {
                    *pixel = V::read(&pixels[(i * LANES + x) * channels + first..]);
                }
                for (channel, plane) in (first..channels).zip(V::transpose(tile)) {
                    planes[channel * len + i] = plane.lanes();
                }
            }
        }
    }
}

kernel! {
    fn join(planes: &[Lanes], pixels: &mut [Lanes], channels: usize, len: usize) {
        if channels == 3 {
            for (i, out) in pixels[..3 * len].as_chunks_mut().0.iter_mut().enumerate() {
                let [a, b, c] =
                    V::join3([V::load(&planes[i]), V::load(&planes[len + i]), V::load(&planes[2 * len + i])]);
                *out = [a.lanes(), b.lanes(), c.lanes()];
            }
            return;
        }
        let pixels = pixels.as_flattened_mut();
        for i in 0..len {
            // The last channels spill into the next pixel, so they go first and are written over.
            for first in (0..channels).step_by(LANES).rev() {
                let mut tile = [V::splat(0.0); LANES];
                for (channel, plane) in (first..channels).zip(&mut tile) {
                    *plane = V::load(&planes[channel * len + i]);
                }
                for (x, pixel) in V::transpose(tile).into_iter().enumerate() {
                    pixel.write(&mut pixels[(i * LANES + x) * channels + first..]);
                }
            }
        }
    }
}
