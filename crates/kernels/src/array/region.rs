//! Rectangles of pixels.

use std::ops::Range;

/// A rectangle inside an image. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// `[top, left]`
    pub corner: [usize; 2],
    pub size: [usize; 2],
}

impl Region {
    #[inline]
    pub fn whole(size: [usize; 2]) -> Region {
        Region { corner: [0, 0], size }
    }

    /// `None` if either range is empty.
    #[inline]
    pub fn spanning([rows, columns]: [Range<usize>; 2]) -> Option<Region> {
        let region = Region { corner: [rows.start, columns.start], size: [rows.len(), columns.len()] };
        (!region.size.contains(&0)).then_some(region)
    }

    /// Its rows for axis 0, and its columns for axis 1.
    #[inline]
    pub fn along(self, axis: usize) -> Range<usize> {
        self.corner[axis]..self.corner[axis] + self.size[axis]
    }

    #[inline]
    pub fn area(self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The smallest region around both.
    #[inline]
    pub fn hull(self, other: Region) -> Region {
        let corner = [0, 1].map(|axis| self.corner[axis].min(other.corner[axis]));
        Region { corner, size: [0, 1].map(|axis| self.along(axis).end.max(other.along(axis).end) - corner[axis]) }
    }

    #[inline]
    pub fn overlap(self, other: Region) -> Option<Region> {
        Region::spanning(
            [0, 1]
                .map(|axis| self.corner[axis].max(other.corner[axis])..self.along(axis).end.min(other.along(axis).end)),
        )
    }

    #[inline]
    pub fn contains(self, other: Region) -> bool {
        self.hull(other) == self
    }

    /// Cut into parts of this size from its corner on, in reading order. The last ones may be smaller.
    pub fn tiles(self, size: [usize; 2]) -> impl Iterator<Item = Region> {
        let starts = move |axis: usize| self.along(axis).step_by(size[axis]);
        let corners = starts(0).flat_map(move |top| starts(1).map(move |left| [top, left]));
        corners.filter_map(move |corner| self.overlap(Region { corner, size }))
    }

    /// The parts in which a large image is gone through. Each takes little memory, and holds a file's usual tiles whole.
    pub fn pieces(self, pixel_bytes: usize) -> impl Iterator<Item = Region> {
        const SIDE: usize = 512;
        const BYTES: usize = 8 << 20;
        self.tiles([SIDE, SIDE * (BYTES / (SIDE * SIDE * pixel_bytes)).max(1)])
    }

    /// Counted from `origin`, which lies at or before its corner.
    #[inline]
    pub fn relative_to(self, origin: [usize; 2]) -> Region {
        Region { corner: [0, 1].map(|axis| self.corner[axis] - origin[axis]), ..self }
    }
}
