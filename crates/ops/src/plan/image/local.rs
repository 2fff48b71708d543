//! Convolutions, and the padding that they read.

use super::selection::{Axis, Selection};
use super::stencil::Stencil;
use super::warp::Border;
use super::{Image, Primitive};
use crate::array::{DType, Shape};
use crate::kernels::sample::points::mirror;

impl Image {
    /// A window that may reach outside, where it gets `fill`: one value, or one for each channel.
    pub fn padded(&self, corner: [isize; 2], size: [usize; 2], fill: &[f32]) -> Image {
        let inside = |axis: usize, at: isize| (at - corner[axis]).clamp(0, size[axis] as isize) as usize;
        let [top, left] = [0, 1].map(|axis| inside(axis, 0));
        let [bottom, right] = [0, 1].map(|axis| inside(axis, self.size()[axis] as isize));
        let seen = [bottom - top, right - left];
        let part = || self.window(corner.map(|at| at.max(0) as usize), seen);
        if seen == size {
            return part();
        }
        let blank =
            |size| Image::filled(size, fill.iter().cycle().take(self.channels()).copied().collect(), self.dtype);
        if seen.contains(&0) {
            return blank(size);
        }
        let pieces = vec![
            ([0, 0], blank([top, size[1]])),
            ([top, 0], blank([seen[0], left])),
            ([top, left], part()),
            ([top, right], blank([seen[0], size[1] - right])),
            ([bottom, 0], blank([size[0] - bottom, size[1]])),
        ];
        Image::paste(size, pieces)
    }

    /// A window that may reach outside, where it sees the edge or, for any other border, the mirror image.
    pub fn extended(&self, corner: [isize; 2], size: [usize; 2], border: Border) -> Image {
        let index = |i: isize, len: usize| match border {
            Border::Edge => i.clamp(0, len as isize - 1) as usize,
            _ => mirror(i, len),
        };
        let along =
            |axis: usize| Axis::of((0..size[axis] as isize).map(|i| index(corner[axis] + i, self.size()[axis])));
        self.select(Selection::new(along(0), along(1)))
    }

    /// With room for a stencil of this size around every pixel.
    pub fn padded_for(&self, stencil: [usize; 2], border: Border) -> Image {
        let size = [0, 1].map(|axis| self.size()[axis] + stencil[axis] - 1);
        self.extended(stencil.map(|side| -(side as isize / 2)), size, border)
    }

    /// Borders are mirrored.
    pub fn convolve(&self, stencil: Stencil) -> Image {
        if stencil.size() == [1, 1] && stencil.weights()[0].1 == 1.0 {
            return self.clone();
        }
        let padded = self.padded_for(stencil.size(), Border::Mirror);
        Image::new(self.shape, DType::F32, Primitive::Convolve(padded, stencil))
    }

    pub fn blur(&self, kernel: &[f32]) -> Image {
        self.convolve(Stencil::Separable([kernel.to_vec(), kernel.to_vec()]))
    }

    /// Covers rectangles, each at `[top, left]`, with what `patch` makes for its shape.
    pub fn covered(
        &self,
        holes: impl Iterator<Item = ([usize; 2], [usize; 2])>,
        mut patch: impl FnMut(Shape) -> Image,
    ) -> Image {
        let holes = holes.map(|(corner, size)| (corner, patch(Shape::new(size, self.channels()))));
        Image::paste(self.size(), [([0, 0], self.clone())].into_iter().chain(holes).collect())
    }
}
