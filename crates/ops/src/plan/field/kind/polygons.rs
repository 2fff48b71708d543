//! Outlines of objects. In an array each object is a row of corners: NaN stands between its parts, and fills the row up.

use crate::array::{DType, Fault, Tensor, TensorView};
use crate::plan::field::annotations::{
    CoordinateKind, Coordinates, Detail, Disc, Example, GivenArray, Mark, Outside, Rules, SLACK,
};
use crate::plan::field::cover::Cover;
use crate::plan::field::geometry::Geometry;
use crate::plan::field::history::Inverse;
use crate::plan::field::oriented::cut;
use crate::plan::field::outline::{self, Outline, TINY};
use crate::plan::field::reflections::Reflection;
use crate::plan::image::matrix::Matrix;
use crate::plan::image::warp::bounds_of;
use std::any::Any;

/// Of the built-in scenes' discs.
const CORNERS: usize = 16;
/// So many take the memory that the limits allow for one box.
const CORNERS_PER_BOX: usize = 16;
/// A perspective shows nothing that it enlarges this many times more than the middle of its result.
const NEAR_HORIZON: f64 = 1e3;

pub struct PolygonKind;

/// `[K, V, 2]` of floats, from each object's parts. Its numbers count in `unit` pixels across and down.
pub fn array_of(objects: &[&[Outline]], unit: [f64; 2], dtype: DType) -> Tensor {
    let rows: Vec<Outline> = objects.iter().map(|parts| parts.join(&[f64::NAN; 2])).collect();
    let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut array = Tensor::zeros(dtype, vec![objects.len(), longest, 2]);
    let filled_up = |row: Outline| row.into_iter().chain(std::iter::repeat([f64::NAN; 2])).take(longest);
    for (i, at) in rows.into_iter().flat_map(filled_up).flatten().enumerate() {
        dtype.write(array.buffer.bytes_mut(), i, at / unit[i % 2]);
    }
    array
}

/// One object's parts, in pixels. Each run of `len` numbers begins a new one.
fn parts_in(numbers: &[f64], len: usize, unit: [f64; 2]) -> Vec<Outline> {
    let runs = numbers.chunks(len.max(1)).map(|run| run.as_chunks::<2>().0);
    let parts = runs.flat_map(|run| run.split(|at| at[0].is_nan() && at[1].is_nan())).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().map(|&[x, y]| [x * unit[0], y * unit[1]]).collect()).collect()
}

impl CoordinateKind for PolygonKind {
    fn keys(&self) -> &'static [&'static str] {
        &["normalized", "min size", "min visibility", "outside", "mirrored", "of", "frames"]
    }

    fn columns(&self, _: &Rules) -> usize {
        2
    }

    fn read(&self, given: &GivenArray) -> Result<Box<dyn Coordinates>, Fault> {
        // Corners are pairs or one list of numbers, and may have an axis of parts before them.
        let (rows, parts, len) = match given.array.shape[..] {
            [rows @ 0] | [rows, 0] => (rows, 1, 0),
            [rows, corners, 2] => (rows, 1, 2 * corners),
            [rows, parts, corners, 2] => (rows, parts, 2 * corners),
            [rows, len] if len >= 6 && len % 2 == 0 => (rows, 1, len),
            [rows, parts, len] if len % 2 == 0 => (rows, parts, len),
            _ => return Err((given.mismatch)("give a list of objects, each with `x, y` for three or more corners")),
        };
        let numbers = given.numbers(true)?;
        let unit = given.rules.unit(given.canvas);
        let object = |row: usize| parts_in(&numbers[row * parts * len..][..parts * len], len, unit);
        let items = (0..rows).map(|row| read_polygon(given, row, object(row))).collect::<Result<_, _>>()?;
        let Rules { min_size, min_visibility, .. } = *given.rules;
        Ok(Box::new(Polygons { items, min_size, min_visibility }))
    }

    fn example<'a>(&self, discs: &'a [Disc], unit: f64, canvas: [usize; 2], rules: &'a Rules) -> Example<'a> {
        let number = move |i: usize| {
            let Disc { centre, radius, .. } = discs[i / 2 / CORNERS];
            let (sin, cos) = libm::sincos(std::f64::consts::TAU * (i / 2) as f64 / CORNERS as f64);
            (centre[i % 2] + radius * [cos, sin][i % 2]) * unit / rules.unit(canvas)[i % 2]
        };
        (vec![discs.len(), CORNERS, 2], Box::new(number))
    }

    fn marks(&self, array: &TensorView, canvas: [usize; 2], rules: &Rules) -> Vec<(usize, Mark)> {
        let numbers: Vec<f64> = array.values().collect();
        let len = array.shape.iter().skip(1).product::<usize>().max(1);
        let marks = |(row, numbers)| {
            parts_in(numbers, len, rules.unit(canvas)).into_iter().map(move |part| (row, Mark::Outline(part)))
        };
        numbers.chunks(len).enumerate().flat_map(marks).collect()
    }

    fn can_own(&self) -> bool {
        true
    }

    fn is_ragged(&self) -> bool {
        true
    }

    fn axes(&self, _: &Rules) -> Vec<String> {
        vec!["corners".into(), "2".into()]
    }

    fn is_one_row(&self, shape: &[usize]) -> bool {
        matches!(shape, [_] | [_, 2]) && shape != [0]
    }

    fn blank(&self, rows: usize, _: &Rules) -> Tensor {
        array_of(&vec![&[][..]; rows], [1.0; 2], DType::F32)
    }

    fn detail(&self) -> Detail {
        Detail::Outline
    }
}

fn read_polygon(given: &GivenArray, row: usize, mut parts: Vec<Outline>) -> Result<Polygon, Fault> {
    let GivenArray { name, canvas: [height, width], rules, .. } = *given;
    let is_empty = parts.is_empty();
    let is_finite = parts.iter().flatten().flatten().all(|&at| (at as f32).is_finite());
    // Simplifying an outline can leave a part of no area, which adds nothing to the others.
    parts.retain(|part| part.len() >= 3);
    let is_outside = |at: &&[f64; 2]| {
        [at[0] / width as f64, at[1] / height as f64].iter().any(|share| !(-SLACK..=1.0 + SLACK).contains(share))
    };
    let stray = parts.iter().flatten().find(is_outside).filter(|_| rules.outside != Some(Outside::Clip));
    let problem = match stray {
        _ if !is_finite => "has a corner that is not two finite numbers; correct it".to_string(),
        _ if parts.is_empty() && !is_empty => "has fewer than three corners; correct it".to_string(),
        Some(at) => format!(
            "reaches {:?}, outside the {height}×{width} image; set `outside: clip` to cut it to the picture, or \
             correct it, or `normalized` in `inputs`",
            at.map(|at| at as f32)
        ),
        None => {
            let mut polygon = Polygon { parts, visibility: 1.0 };
            polygon.cut_to(bounds_of_canvas(given.canvas));
            return Ok(Polygon { visibility: 1.0, ..polygon });
        }
    };
    Err(Fault::mismatch(format!("polygon {row} of `{name}` {problem}")))
}

fn bounds_of_canvas([height, width]: [usize; 2]) -> [f64; 4] {
    [0.0, 0.0, width as f64, height as f64]
}

#[derive(Clone)]
struct Polygon {
    /// The object is their union. It is lost with the last.
    parts: Vec<Outline>,
    /// The share of its area that has not been cut off.
    visibility: f64,
}

impl Polygon {
    fn bounds(&self) -> [f64; 4] {
        bounds_of(self.parts.iter().flatten().copied())
    }

    /// Of an outline that crosses itself the area says little, and may be 0.
    fn share_of(&self, left: &[Outline]) -> f64 {
        if left.is_empty() { 0.0 } else { (outline::area(left) / outline::area(&self.parts)).min(1.0) }
    }

    fn cut_to(&mut self, bounds: [f64; 4]) {
        let left: Vec<Outline> = self.parts.iter().flat_map(|part| outline::cut_to(part.clone(), bounds)).collect();
        self.visibility *= self.share_of(&left);
        self.parts = left;
    }

    /// `matrix` is that of the move, if it keeps lines straight.
    fn move_to(&mut self, canvas: [usize; 2], matrix: Option<Matrix>, moved: impl Fn([f64; 2]) -> [f64; 2]) {
        for part in &mut self.parts {
            // What lies beyond a perspective's horizon would come back from the other side.
            if let Some(Matrix([.., [g, h, w]])) = matrix.filter(|matrix| matrix.linear_part().is_none()) {
                *part = cut(part, |[x, y]| g * x + h * y + w - 1.0 / NEAR_HORIZON);
            }
            *part = outline::moved(part, matrix.is_none(), &moved);
        }
        self.parts.retain(|part| !part.is_empty() && part.as_flattened().iter().all(|at| at.is_finite()));
        self.cut_to(bounds_of_canvas(canvas));
    }
}

#[derive(Clone)]
struct Polygons {
    items: Vec<Polygon>,
    min_size: f64,
    min_visibility: f64,
}

impl Coordinates for Polygons {
    fn copied(&self) -> Box<dyn Coordinates> {
        Box::new(self.clone())
    }

    fn count(&self) -> usize {
        self.items.len()
    }

    fn is_left(&self, row: usize) -> bool {
        let polygon = &self.items[row];
        let [x0, y0, x1, y1] = polygon.bounds();
        let shorter = (x1 - x0).min(y1 - y0);
        let is_large_enough = shorter > TINY && shorter >= self.min_size - TINY;
        is_large_enough && polygon.visibility > 0.0 && polygon.visibility >= self.min_visibility - 1e-9
    }

    fn extents(&self) -> Vec<(usize, [f64; 4])> {
        let visible = self.items.iter().enumerate().filter(|(_, item)| item.visibility > 0.0 && !item.parts.is_empty());
        visible.map(|(row, item)| (row, item.bounds())).collect()
    }

    fn follow(&mut self, geometry: &Geometry, canvas: [usize; 2]) {
        let after = geometry.size_after(canvas);
        let matrix = geometry.facing_matrix(canvas);
        let moved = |at| matrix.map_or_else(|| geometry.point(canvas, at), |matrix| matrix.apply(at));
        self.items.iter_mut().for_each(|item| item.move_to(after, matrix, moved));
    }

    fn reflect(&mut self, copies: &[Reflection]) {
        for copy in copies {
            let Polygon { parts, visibility } = &self.items[copy.row];
            let parts = parts.iter().map(|part| outline::moved(part, false, |at| copy.point(at)));
            let parts = parts.flat_map(|part| outline::cut_to(part, copy.tile())).collect();
            self.items.push(Polygon { parts, visibility: *visibility });
        }
    }

    fn undo(&mut self, inverse: &Inverse) {
        let matrix = inverse.matrix();
        self.items.iter_mut().for_each(|item| item.move_to(inverse.canvas, matrix, |at| inverse.point(at)));
    }

    fn hide(&mut self, cover: &Cover, canvas: [usize; 2], shrink: bool) {
        for item in self.items.iter_mut().filter(|item| !item.parts.is_empty()) {
            let covers: Vec<Outline> = cover.boxes_over(item.bounds(), canvas).map(outline::of_box).collect();
            let rest = |part: &Outline| {
                let mut rest = outline::uncovered(part, &covers);
                if outline::area(&rest) > outline::area(&outline::uncovered(part, &[])) * (1.0 - TINY) {
                    return vec![part.clone()];
                }
                // A cover is made of pixels, so it leaves slivers of an outline whose own pixels it hides.
                rest.retain(|part| outline::holds_a_pixel(part));
                rest
            };
            if !covers.is_empty() {
                let left: Vec<Outline> = item.parts.iter().flat_map(rest).collect();
                item.visibility *= item.share_of(&left);
                if shrink {
                    item.parts = left;
                }
            }
        }
    }

    fn bulk(&self) -> usize {
        self.count() + self.items.iter().flat_map(|item| &item.parts).map(Vec::len).sum::<usize>() / CORNERS_PER_BOX
    }

    fn lose(&mut self, row: usize) {
        self.items[row].visibility = 0.0;
    }

    fn append(&mut self, more: &dyn Any) -> Option<()> {
        more.downcast_ref().map(|more: &Polygons| self.items.extend_from_slice(&more.items))
    }

    fn keep_rows(&mut self, kept: &[usize]) {
        self.items = kept.iter().map(|&row| self.items[row].clone()).collect();
    }

    /// One that is lost while its box is left has no corners.
    fn write(&self, rows: &[usize], canvas: [usize; 2], rules: &Rules) -> Result<Tensor, Fault> {
        let parts = |&row: &usize| if rules.is_owned && !self.is_left(row) { &[][..] } else { &self.items[row].parts };
        Ok(array_of(&rows.iter().map(parts).collect::<Vec<_>>(), rules.unit(canvas), DType::F32))
    }

    fn inherit(&mut self, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Polygons>().filter(|old| old.count() == self.count()) {
            self.items.iter_mut().zip(&old.items).for_each(|(new, old)| new.visibility = old.visibility);
        }
    }
}
