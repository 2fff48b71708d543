//! The rectangle outside which an image is zero. An object's mask is mostly empty, and only that part is computed.

use super::selection::Axis;
use super::warp::{Border, Warp, bounds_of};
use super::{Image, Primitive};
use crate::array::Region;

impl Axis {
    /// From the first to the last of its entries that lie in `range`.
    fn span_within(&self, range: std::ops::Range<usize>) -> std::ops::Range<usize> {
        let is_inside = |&i: &usize| range.contains(&self.get(i));
        let Some(first) = (0..self.len()).find(is_inside) else { return 0..0 };
        first..(first..self.len()).rfind(is_inside).unwrap_or(first) + 1
    }
}

/// The part of a result of `size` that can show `part` of the source.
fn warped(warp: &Warp, part: Region, size: [usize; 2]) -> Option<Region> {
    // A tap's reach, and the rounding of places.
    const MARGIN: f64 = 2.0;
    let scale = warp.scale as f64;
    let [[top, bottom], [left, right]] = [0, 1].map(|axis| {
        let along = part.along(axis);
        let origin = warp.origin[axis] as f64;
        [along.start as f64 - MARGIN, along.end as f64 + MARGIN].map(|at| (at + origin) / scale)
    });
    let bounds =
        bounds_of([[left, top], [right, top], [left, bottom], [right, bottom]].map(|at| warp.deformation.point(at)));
    Region::spanning([0, 1].map(|axis| {
        (bounds[1 - axis] * scale - 1.0) as usize..((bounds[3 - axis] * scale + 2.0) as usize).min(size[axis])
    }))
}

impl Image {
    /// `None` if all of it is zero. It may hold more than it must.
    pub fn support(&self) -> Option<Region> {
        let is_zero = |colour: &[f32]| colour.iter().all(|&value| value == 0.0);
        let has_zero_border = |warp: &Warp| warp.border == Border::Constant && is_zero(&warp.fill);
        match &self.primitive {
            Primitive::Fill(colour) if is_zero(colour) => None,
            Primitive::Select(input, selection) => {
                let part = input.support()?;
                if part.size == input.size() {
                    return Some(Region::whole(self.size()));
                }
                let [rows, columns] = selection.orient([0, 1].map(|axis| part.along(axis)));
                Region::spanning([selection.rows.span_within(rows), selection.columns.span_within(columns)])
            }
            Primitive::Shared { input, .. } => input.support(),
            Primitive::Overlay { under, over, .. } if over.support().is_none() => under.support(),
            // A paste of several pictures is not looked into: mosaics of mosaics would take for ever.
            Primitive::Paste(pieces) if self.lone_piece().is_some() => {
                let placed = |(corner, piece): &([usize; 2], Image)| {
                    piece
                        .support()
                        .map(|part| Region { corner: [0, 1].map(|axis| corner[axis] + part.corner[axis]), ..part })
                };
                pieces.iter().filter_map(placed).reduce(Region::hull)
            }
            Primitive::Warp(input, warp) if has_zero_border(warp) && warp.deformation.linear_part().is_some() => {
                warped(warp, input.support()?, self.size())
            }
            _ => Some(Region::whole(self.size())),
        }
    }

    /// With `part` at `corner`, and zero around it.
    pub fn on_zeros(part: &Image, corner: [usize; 2], size: [usize; 2]) -> Image {
        part.padded(corner.map(|at| -(at as isize)), size, &[0.0])
    }

    pub fn zeros_like(&self) -> Image {
        Image::filled(self.size(), vec![0.0; self.channels()], self.dtype)
    }

    pub fn zero_outside(&self, part: Option<Region>) -> Image {
        let part = part.map(|part| Image::on_zeros(&self.window(part.corner, part.size), part.corner, self.size()));
        part.unwrap_or_else(|| self.zeros_like())
    }
}
