//! Follows one pixel of an image through the primitives that only move it.

use super::selection::Axis;
use super::{Image, Primitive};
use crate::array::Region;

/// The images from a result down to one that it was made from.
pub struct Moved<'a>(Vec<&'a Image>);

impl Axis {
    /// The entry that shows `index`, or in a list that skips it, the nearest one.
    fn entry_for(&self, index: usize) -> Option<usize> {
        match *self {
            _ if !self.hull().contains(&index) => None,
            Axis::Run { start, reversed: false, .. } => Some(index - start),
            Axis::Run { start, len, reversed: true } => Some(start + len - 1 - index),
            Axis::List(_) => (0..self.len()).min_by_key(|&entry| self.get(entry).abs_diff(index)),
        }
    }
}

impl Image {
    /// `None` unless it shows `source`, cropped, padded, turned, resized or warped.
    pub fn moved_from<'a>(&'a self, source: &Image) -> Option<Moved<'a>> {
        let mut chain = vec![self];
        let mut image = self;
        while image.identity() != source.identity() {
            image = match &image.primitive {
                Primitive::Select(input, _) | Primitive::Warp(input, _) | Primitive::Shared { input, .. } => input,
                _ => &image.lone_piece()?.1,
            };
            chain.push(image);
        }
        Some(Moved(chain))
    }

    /// Where it shows the pixel `[y, x]` of the image that it moves.
    fn place_of(&self, pixel: [usize; 2]) -> Option<[usize; 2]> {
        match &self.primitive {
            Primitive::Select(_, selection) => {
                let [row, column] = selection.orient(pixel);
                Some([selection.rows.entry_for(row)?, selection.columns.entry_for(column)?])
            }
            Primitive::Warp(_, warp) => {
                let scale = warp.scale as f64;
                let centre = [1, 0].map(|axis| (pixel[axis] as f64 + 0.5 + warp.origin[axis] as f64) / scale);
                let [x, y] = warp.deformation.point(centre).map(|at| at * scale);
                let inside = |at: f64, side: usize| (0.0..side as f64).contains(&at).then_some(at as usize);
                Some([inside(y, self.shape.height)?, inside(x, self.shape.width)?])
            }
            _ => {
                let corner = self.lone_piece().map_or([0, 0], |(corner, _)| *corner);
                Some([0, 1].map(|axis| corner[axis] + pixel[axis]))
            }
        }
    }
}

impl Moved<'_> {
    /// A rectangle of the source around all that the result shows of it.
    pub fn shown(&self) -> Option<Region> {
        self.0.windows(2).try_fold(Region::whole(self.0[0].size()), |wanted, pair| {
            let mut needed = None;
            pair[0].for_each_need(wanted, |input, region| {
                needed = needed.or((input.identity() == pair[1].identity()).then_some(region));
            });
            needed
        })
    }

    /// Where the pixel `[y, x]` of the source has gone. After a resampling, a neighbour of it may show there.
    pub fn carry(&self, pixel: [usize; 2]) -> Option<[usize; 2]> {
        self.0.iter().rev().skip(1).try_fold(pixel, |pixel, image| image.place_of(pixel))
    }
}
