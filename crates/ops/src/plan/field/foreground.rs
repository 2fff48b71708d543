//! The pixels of a mask that mark something, computed while planning.

use super::value::Raster;
pub use crate::array::census::runs_of;
use crate::array::{Fault, Region, Tensor};
use crate::plan::image::Image;
use std::ops::Range;

/// Computes an image now.
pub type Compute<'a> = &'a (dyn Fn(&Image) -> Result<Tensor, Fault> + Sync);

/// [`Foreground::of`], for the masks of one field.
pub type FindForeground<'a> = &'a dyn Fn(&Image) -> Result<Foreground, Fault>;

pub struct Foreground {
    /// Stretches of columns, each with its row, in reading order.
    pub runs: Vec<(usize, Range<usize>)>,
    /// The mask's pixels for each pixel of the canvas.
    scale: usize,
    /// The same mask, which is not computed again.
    pub mask: Image,
}

impl Foreground {
    /// The pixels that are neither 0 nor the mask's `fill`.
    pub fn of(mask: &Image, rules: &Raster, compute: Compute) -> Result<Foreground, Fault> {
        let mut found = Foreground { runs: Vec::new(), scale: rules.scale, mask: mask.zeros_like() };
        let Some(Region { corner: [top, left], size }) = mask.support() else { return Ok(found) };
        let fill: Vec<u8> = rules.fill.iter().flatten().map(|&byte| byte as u8).collect();
        let pixels = compute(&mask.window([top, left], size))?;
        for (y, row) in (top..).zip(pixels.bytes().chunks_exact(size[1] * mask.channels())) {
            let marked =
                runs_of(row, mask.channels()).filter(|(_, id)| *id != fill && id.iter().any(|&byte| byte != 0));
            found.runs.extend(marked.map(|(columns, _)| (y, left + columns.start..left + columns.end)));
        }
        let stored = Image::stored(pixels);
        let corner = [top, left];
        let is_rest_zero = fill.iter().all(|&byte| byte == 0);
        if let Some(part) = if is_rest_zero { found.extent() } else { Some(Region { corner, size }) } {
            found.mask =
                Image::on_zeros(&stored.window(part.relative_to(corner).corner, part.size), part.corner, mask.size());
        }
        Ok(found)
    }

    /// In the mask's own pixels.
    pub fn extent(&self) -> Option<Region> {
        self.runs.iter().filter_map(|(y, columns)| Region::spanning([*y..y + 1, columns.clone()])).reduce(Region::hull)
    }

    pub fn count(&self) -> usize {
        self.runs.iter().map(|(_, columns)| columns.len()).sum()
    }

    fn edges(&self, y: usize, columns: &Range<usize>) -> [f64; 4] {
        [columns.start, y, columns.end, y + 1].map(|at| at as f64 / self.scale as f64)
    }

    /// `[x0, y0, x1, y1]` of one pixel, counted in reading order.
    pub fn pixel(&self, mut number: usize) -> Option<[f64; 4]> {
        self.runs.iter().find_map(|(y, columns)| {
            let x = columns.clone().nth(number);
            number = number.saturating_sub(columns.len());
            x.map(|x| self.edges(*y, &(x..x + 1)))
        })
    }

    /// Points on the canvas whose hull is that of the pixels.
    pub fn corners(&self) -> impl Iterator<Item = [f64; 2]> + Clone + '_ {
        let corners = |[x0, y0, x1, y1]: [f64; 4]| [[x0, y0], [x1, y0], [x0, y1], [x1, y1]];
        self.runs.iter().flat_map(move |(y, columns)| corners(self.edges(*y, columns)))
    }
}
