//! The copies of objects that a mirrored border shows.
//!
//! The mirrored plane is made of tiles. Tile 0 is the picture; along an axis of `n` pixels each other has `n - 1`,
//! because the edge is not repeated. Copies are placed in that plane, and then follow the geometry like any object.

use super::oriented::area;
use crate::array::Fault;
use crate::plan::image::Image;
use crate::plan::image::warp::Border;

/// A tile's number along an axis of `len` pixels.
#[derive(Clone, Copy)]
struct Tile {
    number: isize,
    len: usize,
}

impl Tile {
    fn pixels(self) -> std::ops::Range<isize> {
        let Tile { number, len } = self;
        let step = self.len as isize - 1;
        if number == 0 {
            0..len as isize
        } else {
            number * step + isize::from(number > 0)..(number + 1) * step + isize::from(number > 0)
        }
    }

    fn is_flipped(self) -> bool {
        self.number % 2 != 0
    }

    /// Where a coordinate of the picture appears.
    fn place(self, at: f64) -> f64 {
        let step = self.len as f64 - 1.0;
        if self.is_flipped() { (self.number + 1) as f64 * step + 1.0 - at } else { at + self.number as f64 * step }
    }

    /// The part of `low..high` that the tile shows, where it shows it.
    fn span(self, low: f64, high: f64) -> [f64; 2] {
        let pixels = self.pixels();
        let ends = if self.is_flipped() { [high, low] } else { [low, high] };
        ends.map(|at| self.place(at).clamp(pixels.start as f64, pixels.end as f64))
    }
}

/// Whether the mirrored plane runs backwards at a coordinate along an axis of `len` pixels.
pub fn is_flipped_at(at: f64, len: usize) -> bool {
    len > 1
        && Tile { number: ((at - 0.5) / (len as f64 - 1.0)).floor() as isize, len }.is_flipped()
        && !(0.0..len as f64).contains(&at)
}

/// One copy of the object of a row.
pub struct Reflection {
    pub row: usize,
    down: Tile,
    across: Tile,
}

impl Reflection {
    /// The copies that a mirrored border shows of objects with these rows and extents. There may be at most `most`.
    pub fn all(
        extents: &[(usize, [f64; 4])],
        canvas: [usize; 2],
        shown: [f64; 4],
        most: usize,
    ) -> Result<Vec<Reflection>, Fault> {
        let [rows, columns] = [0, 1].map(|axis| {
            let len = canvas[axis];
            let tile_at = |at: f64| (at / (len as f64 - 1.0)).floor().clamp(-1e6, 1e6) as isize;
            let numbers = if len == 1 { 0..1 } else { tile_at(shown[1 - axis] - 1.0)..tile_at(shown[3 - axis]) + 1 };
            numbers.map(move |number| Tile { number, len })
        });
        if rows.len() * columns.len() * extents.len() > most {
            let fix = "show less of the border, or set `mirrored: ignore`";
            return Err(Fault::limit(format!("the limit is {most}; {fix}")));
        }
        let mut found = Vec::new();
        for (&(row, extent), down) in extents.iter().flat_map(|object| rows.clone().map(move |down| (object, down))) {
            for across in columns.clone().filter(|across| (across.number, down.number) != (0, 0)) {
                let copy = Reflection { row, down, across };
                let [left, top, right, bottom] = copy.bounds(extent);
                if area([left.max(shown[0]), top.max(shown[1]), right.min(shown[2]), bottom.min(shown[3])]) > 0.0 {
                    found.push(copy);
                }
            }
        }
        Ok(found)
    }

    pub fn point(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.across.place(x), self.down.place(y)]
    }

    /// The part of a box that the copy's tile shows.
    pub fn bounds(&self, [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        let [left, right] = self.across.span(x0, x1);
        let [top, bottom] = self.down.span(y0, y1);
        [left, top, right, bottom]
    }

    /// `[x0, y0, x1, y1]` of the copy's tile.
    pub fn tile(&self) -> [f64; 4] {
        let [rows, columns] = [self.down, self.across].map(Tile::pixels);
        [columns.start, rows.start, columns.end, rows.end].map(|at| at as f64)
    }

    pub fn is_mirror(&self) -> bool {
        self.down.is_flipped() != self.across.is_flipped()
    }

    /// The copy of a mask, and its corner in the mirrored plane. A finer mask is mirrored about its own edge pixel.
    pub fn mask(&self, mask: &Image, scale: usize) -> (Image, [isize; 2]) {
        let pixels = [self.down, self.across].map(|tile| Tile { len: tile.len * scale, ..tile }.pixels());
        let corner = pixels.each_ref().map(|pixels| pixels.start);
        (mask.extended(corner, pixels.map(|pixels| pixels.len()), Border::Mirror), corner)
    }
}
