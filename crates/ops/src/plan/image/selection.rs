//! Which pixels, in which order. Crops, flips, turns and nearest sampling are all selections, and so is the
//! request for "only the pixels that reach an output".

use crate::array::Region;
use std::ops::Range;
use std::sync::Arc;

/// Indices along one axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    Run { start: usize, len: usize, reversed: bool },
    List(Arc<[u32]>),
}

impl Axis {
    pub fn run(start: usize, len: usize) -> Axis {
        Axis::Run { start, len, reversed: false }
    }

    pub fn whole(len: usize, reversed: bool) -> Axis {
        Axis::Run { start: 0, len, reversed }
    }

    /// A run where the indices form one.
    pub fn of(indices: impl Iterator<Item = usize>) -> Axis {
        let list: Arc<[u32]> = indices.map(|index| index as u32).collect();
        match (list.first(), list.last()) {
            (Some(&first), _) if list.windows(2).all(|pair| pair[0] + 1 == pair[1]) => {
                Axis::run(first as usize, list.len())
            }
            (_, Some(&last)) if list.windows(2).all(|pair| pair[0] == pair[1] + 1) => {
                Axis::Run { start: last as usize, len: list.len(), reversed: true }
            }
            _ => Axis::List(list),
        }
    }

    /// `floor((i + 0.5) * from / to)`, in exact arithmetic.
    pub fn nearest(from: usize, to: usize) -> Axis {
        Axis::of((0..to).map(|i| (2 * i + 1) * from / (2 * to)))
    }

    #[allow(clippy::len_without_is_empty, reason = "no picture has an empty side")]
    pub fn len(&self) -> usize {
        match self {
            Axis::Run { len, .. } => *len,
            Axis::List(list) => list.len(),
        }
    }

    #[inline]
    pub fn get(&self, i: usize) -> usize {
        match self {
            Axis::Run { start, reversed: false, .. } => start + i,
            Axis::Run { start, len, reversed: true } => start + len - 1 - i,
            Axis::List(list) => list[i] as usize,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        (0..self.len()).map(|i| self.get(i))
    }

    pub fn hull(&self) -> Range<usize> {
        match self {
            &Axis::Run { start, len, .. } => start..start + len,
            Axis::List(_) => self.iter().min().unwrap_or(0)..self.iter().max().map_or(0, |last| last + 1),
        }
    }

    /// Counted from `origin`, which no index is below.
    fn relative_to(&self, origin: usize) -> Axis {
        match *self {
            Axis::Run { start, len, reversed } => Axis::Run { start: start - origin, len, reversed },
            Axis::List(_) => Axis::List(self.iter().map(|index| (index - origin) as u32).collect()),
        }
    }

    /// The entries of `inner` that this axis picks.
    fn through(&self, inner: &Axis) -> Axis {
        match (self, inner) {
            (Axis::Run { start, len, reversed }, Axis::Run { reversed: inner_reversed, .. }) => {
                let start = inner.get(*start).min(inner.get(start + len - 1));
                Axis::Run { start, len: *len, reversed: reversed != inner_reversed }
            }
            _ => Axis::of(self.iter().map(|i| inner.get(i))),
        }
    }

    /// Each stretch that lies in `range`: where it begins in this axis, and its indices from the range's start.
    fn within(&self, range: Range<usize>) -> Vec<(usize, Axis)> {
        match self {
            &Axis::Run { start, len, reversed } => {
                let low = start.max(range.start);
                let high = (start + len).min(range.end);
                if low >= high {
                    return Vec::new();
                }
                let at = if reversed { start + len - high } else { low - start };
                vec![(at, Axis::Run { start: low - range.start, len: high - low, reversed })]
            }
            Axis::List(list) => {
                let inside = |index: &u32| range.contains(&(*index as usize));
                let mut found = Vec::new();
                let mut at = 0;
                for stretch in list.chunk_by(|a, b| inside(a) == inside(b)) {
                    if inside(&stretch[0]) {
                        found.push((at, Axis::of(stretch.iter().map(|&index| index as usize - range.start))));
                    }
                    at += stretch.len();
                }
                found
            }
        }
    }

    /// Cut at the multiples of `tile`: each stretch's start in this axis, its tile, and its indices there.
    pub fn by_tile(&self, tile: usize) -> Vec<(usize, usize, Axis)> {
        let mut found = Vec::new();
        let mut at = 0;
        while at < self.len() {
            let number = self.get(at) / tile;
            let range = number * tile..(number + 1) * tile;
            let end = (at..self.len()).find(|&i| !range.contains(&self.get(i))).unwrap_or(self.len());
            found.push((at, number, Axis::of((at..end).map(|i| self.get(i) - range.start))));
            at = end;
        }
        found
    }
}

/// Result pixel `(j, i)` is source pixel `(rows[j], columns[i])`, or `(columns[i], rows[j])` if transposed.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub rows: Axis,
    pub columns: Axis,
    pub transposed: bool,
}

impl Selection {
    pub fn new(rows: Axis, columns: Axis) -> Selection {
        Selection { rows, columns, transposed: false }
    }

    pub fn whole(size: [usize; 2]) -> Selection {
        Selection::window([0, 0], size)
    }

    pub fn window([top, left]: [usize; 2], [height, width]: [usize; 2]) -> Selection {
        Selection::new(Axis::run(top, height), Axis::run(left, width))
    }

    pub fn of(region: Region) -> Selection {
        Selection::window(region.corner, region.size)
    }

    pub fn size(&self) -> [usize; 2] {
        [self.rows.len(), self.columns.len()]
    }

    /// `None` unless it is a plain window.
    pub fn as_region(&self) -> Option<Region> {
        let region = Region { corner: [self.rows.get(0), self.columns.get(0)], size: self.size() };
        (*self == Selection::of(region)).then_some(region)
    }

    /// It is a window that is flipped horizontally.
    pub fn is_mirrored_window(&self) -> bool {
        let keeps_rows = matches!(self.rows, Axis::Run { reversed: false, .. });
        keeps_rows && matches!(self.columns, Axis::Run { reversed: true, .. }) && !self.transposed
    }

    /// The smallest rectangle of the source that holds it.
    pub fn hull(&self) -> Region {
        let [rows, columns] = self.orient([self.rows.hull(), self.columns.hull()]);
        Region { corner: [rows.start, columns.start], size: [rows.len(), columns.len()] }
    }

    /// Each part that lies in a region of the source: its `[top, left]` in the result, and what it selects there.
    pub fn within(&self, region: Region) -> Vec<([usize; 2], Selection)> {
        let [down, across] = self.orient([0, 1].map(|axis| region.along(axis)));
        let mut parts = Vec::new();
        let columns = self.columns.within(across);
        for (y, rows) in self.rows.within(down) {
            for (x, columns) in &columns {
                parts.push(([y, *x], Selection { rows: rows.clone(), columns: columns.clone(), ..*self }));
            }
        }
        parts
    }

    /// The same pixels, of a source that starts at `origin`.
    pub fn relative_to(&self, origin: [usize; 2]) -> Selection {
        let [rows, columns] = self.orient(origin);
        Selection { rows: self.rows.relative_to(rows), columns: self.columns.relative_to(columns), ..*self }
    }

    /// Turns a `[vertical, horizontal]` pair of the source into one of the result, and back.
    pub fn orient<T>(&self, [vertical, horizontal]: [T; 2]) -> [T; 2] {
        if self.transposed { [horizontal, vertical] } else { [vertical, horizontal] }
    }

    #[inline]
    pub fn source_of(&self, y: usize, x: usize) -> [usize; 2] {
        self.orient([self.rows.get(y), self.columns.get(x)])
    }

    /// This selection of what `inner` selects, as one.
    pub fn through(&self, inner: &Selection) -> Selection {
        let [rows, columns] = self.orient([&inner.rows, &inner.columns]);
        let transposed = self.transposed != inner.transposed;
        Selection { rows: self.rows.through(rows), columns: self.columns.through(columns), transposed }
    }
}
