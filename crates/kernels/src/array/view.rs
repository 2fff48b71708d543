//! Images in memory.

use super::dtype::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    #[inline]
    pub fn new([height, width]: [usize; 2], channels: usize) -> Shape {
        Shape { height, width, channels }
    }

    #[inline]
    pub fn size(self) -> [usize; 2] {
        [self.height, self.width]
    }

    #[inline]
    pub fn elements(self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }
}

/// Where an image's elements lie, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub dtype: DType,
    pub channels: usize,
    pub row_stride: usize,
    /// From one channel to the next, for `[C, H, W]`. `None` when channels are interleaved.
    pub plane_stride: Option<usize>,
}

impl Format {
    #[inline]
    pub fn packed(shape: Shape, dtype: DType, planar: bool) -> Format {
        let planar = planar && shape.channels > 1;
        let row_stride = shape.width * dtype.size() * if planar { 1 } else { shape.channels };
        let plane_stride = planar.then_some(shape.height * row_stride);
        Format { dtype, channels: shape.channels, row_stride, plane_stride }
    }

    #[inline]
    pub fn is_planar(&self) -> bool {
        self.plane_stride.is_some()
    }

    #[inline(always)]
    pub fn pixel_stride(&self) -> usize {
        self.dtype.size() * if self.is_planar() { 1 } else { self.channels }
    }

    #[inline(always)]
    pub fn offset(&self, y: usize, x: usize) -> usize {
        y * self.row_stride + x * self.pixel_stride()
    }
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub bytes: &'a [u8],
    pub format: Format,
}

impl View<'_> {
    /// One element, slowly.
    #[inline]
    pub fn value(&self, y: usize, x: usize, channel: usize) -> f32 {
        let channel_stride = self.format.plane_stride.unwrap_or(self.format.dtype.size());
        self.format.dtype.read(&self.bytes[self.format.offset(y, x) + channel * channel_stride..], 0) as f32
    }
}

pub struct ViewMut<'a> {
    pub bytes: &'a mut [u8],
    pub format: Format,
}

impl ViewMut<'_> {
    /// The part that starts at a pixel.
    #[inline]
    pub fn at(&mut self, y: usize, x: usize) -> ViewMut<'_> {
        ViewMut { bytes: &mut self.bytes[self.format.offset(y, x)..], format: self.format }
    }
}
