//! The copies of objects that a mirrored border shows.
//!
//! The mirrored plane is made of tiles. Tile 0 is the picture; along an axis of `n` pixels each other has `n - 1`,
//! because the edge is not repeated. Copies are placed in that plane, and then follow the geometry like any object.

use super::annotations::{BoundingBox, Boxes, Keypoint, area, swap_sides};
use super::geometry::Geometry;
use super::oriented::Rectangle;
use super::value::Value;
use crate::array::Fault;
use crate::plan::image::warp::Border;
use std::sync::Arc;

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

struct Reflection {
    row: usize,
    /// Down, and across.
    tiles: [Tile; 2],
    bounds: BoundingBox,
}

pub struct Reflections(Vec<Reflection>);

impl Reflections {
    /// `None` if the geometry has no mirrored border. There may be at most `most` objects.
    pub fn of(boxes: &Boxes, geometry: &Geometry, most: usize) -> Result<Option<Reflections>, Fault> {
        let Some(shown) = geometry.mirrored_view() else { return Ok(None) };
        let [rows, columns] = [0, 1].map(|axis| {
            let len = boxes.canvas[axis];
            let tile_at = |at: f64| (at / (boxes.canvas[axis] as f64 - 1.0)).floor().clamp(-1e6, 1e6) as isize;
            let numbers = if len == 1 { 0..1 } else { tile_at(shown[1 - axis] - 1.0)..tile_at(shown[3 - axis]) + 1 };
            numbers.map(move |number| Tile { number, len })
        });
        let alive: Vec<usize> = (0..boxes.items.len()).filter(|&row| boxes.items[row].visibility > 0.0).collect();
        if rows.len() * columns.len() * alive.len() > most {
            return Err(Fault::limit(format!(
                "the limit is {most}; show less of the border, or set `mirrored: ignore`"
            )));
        }
        let mut found = Vec::new();
        for (row, down) in alive.into_iter().flat_map(|row| rows.clone().map(move |down| (row, down))) {
            let BoundingBox { corners: [x0, y0, x1, y1], visibility, rectangle } = boxes.items[row];
            for across in columns.clone().filter(|across| (across.number, down.number) != (0, 0)) {
                let [left, right] = across.span(x0, x1);
                let [top, bottom] = down.span(y0, y1);
                if area([left.max(shown[0]), top.max(shown[1]), right.min(shown[2]), bottom.min(shown[3])]) > 0.0 {
                    let copied = |rectangle: Rectangle| {
                        let copy = Rectangle(rectangle.0.map(|[x, y]| [across.place(x), down.place(y)]));
                        if down.is_flipped() == across.is_flipped() { copy } else { copy.turned_over() }
                    };
                    found.push(Reflection {
                        row,
                        tiles: [down, across],
                        bounds: BoundingBox {
                            corners: [left, top, right, bottom],
                            visibility,
                            rectangle: rectangle.map(copied),
                        },
                    });
                }
            }
        }
        Ok(Some(Reflections(found)))
    }

    /// `value` is the boxes, or has a row for each.
    pub fn add_to(&self, value: &mut Value) {
        match value {
            Value::Boxes(boxes) => boxes.items.extend(self.0.iter().map(|copy| copy.bounds)),
            Value::Array(rows) => {
                let picked: Vec<usize> = (0..rows.shape[0]).chain(self.0.iter().map(|copy| copy.row)).collect();
                *rows = Arc::new(rows.rows(&picked));
            }
            Value::Keypoints(points) => {
                for Reflection { row, tiles: [down, across], .. } in &self.0 {
                    let moved = |point: &Keypoint| Keypoint {
                        at: [across.place(point.at[0]), down.place(point.at[1])],
                        ..*point
                    };
                    let mut object: Vec<Keypoint> =
                        points.items.iter().skip(row * points.per_object).take(points.per_object).map(moved).collect();
                    if down.is_flipped() != across.is_flipped() {
                        swap_sides(&mut object, &points.flip_pairs);
                    }
                    points.items.extend(object);
                }
            }
            Value::Instances { masks, blank, origins } => {
                *origins = vec![[0, 0]; masks.len()];
                for Reflection { row, tiles, .. } in &self.0 {
                    // A finer mask is mirrored about its own edge pixel.
                    let pixels = tiles.map(|tile| Tile { len: tile.len * blank.scale, ..tile }.pixels());
                    let corner = pixels.each_ref().map(|pixels| pixels.start);
                    masks.push(masks[*row].extended(corner, pixels.map(|pixels| pixels.len()), Border::Mirror));
                    origins.push(corner);
                }
            }
            Value::Raster(_) | Value::Positions(_) | Value::Values(_) | Value::Gradients(_) | Value::Views(_) => {}
        }
    }
}
