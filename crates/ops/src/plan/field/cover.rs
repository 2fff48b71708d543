//! Pixels that a step hides, of any shape, and what is left of the objects under them.

use super::oriented::{Rectangle, area};
use crate::array::DType;
use crate::plan::image::Image;
use crate::plan::image::warp::bounds_of;
use std::ops::Range;
use std::sync::Arc;

/// A field of another size is covered at the same relative places.
#[derive(Clone)]
pub struct Cover {
    size: [usize; 2],
    /// For each row: stretches of columns, in order, none of which touch.
    rows: Arc<[Vec<Range<usize>>]>,
    /// A point on the right or lower edge, or beyond it, counts as in the last pixel.
    clamps: bool,
}

/// From where to where a convex outline holds the line at `y`.
fn chord(outline: [[f64; 2]; 4], y: f64) -> [f64; 2] {
    let crossing = (0..4).map(|i| [outline[i], outline[(i + 1) % 4]]).filter(|[a, b]| (a[1] <= y) != (b[1] <= y));
    let [left, _, right, _] = bounds_of(crossing.map(|[a, b]| [a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]), y]));
    [left, right]
}

impl Cover {
    /// `runs` are stretches of columns, each with its row. They may overlap.
    pub fn new(size: [usize; 2], runs: impl Iterator<Item = (usize, Range<usize>)>) -> Cover {
        let mut rows = vec![Vec::new(); size[0]];
        runs.filter(|(_, columns)| !columns.is_empty()).for_each(|(y, columns)| rows[y].push(columns));
        for row in &mut rows {
            row.sort_unstable_by_key(|columns| columns.start);
            row.dedup_by(|next, kept| {
                let touches = next.start <= kept.end;
                kept.end = if touches { kept.end.max(next.end) } else { kept.end };
                touches
            });
        }
        Cover { size, rows: rows.into(), clamps: true }
    }

    /// It then holds no point on the right or lower edge.
    pub fn without_far_edges(self) -> Cover {
        Cover { clamps: false, ..self }
    }

    /// `colour` has a value for each channel.
    pub fn paint(&self, image: &Image, colour: &[f32]) -> Image {
        let dtype = if colour.iter().all(|&value| image.dtype.holds(value.into())) { image.dtype } else { DType::F32 };
        let mut pixel = vec![0; colour.len() * dtype.size()];
        colour.iter().enumerate().for_each(|(channel, &value)| dtype.write(&mut pixel, channel, value.into()));
        let Cover { size, rows, .. } = self.clone();
        let [height, width] = image.size();
        image.opaque(image.size(), dtype, move |_, input, out| {
            let line = pixel.repeat(width);
            let byte = |x: usize| x * width / size[1] * pixel.len();
            out.copy_from_slice(input);
            for (y, row) in out.chunks_exact_mut(line.len()).enumerate() {
                for columns in &rows[y * size[0] / height] {
                    let bytes = byte(columns.start)..byte(columns.end);
                    row[bytes.clone()].copy_from_slice(&line[bytes]);
                }
            }
        })
    }

    /// Its pixels for each of `canvas`, along x and y.
    fn gains(&self, canvas: [usize; 2]) -> [f64; 2] {
        [1, 0].map(|axis| self.size[axis] as f64 / canvas[axis] as f64)
    }

    /// The parts of `strip`, a box within row `y`, that show.
    fn gaps(&self, y: usize, [x0, top, x1, bottom]: [f64; 4]) -> impl Iterator<Item = [f64; 4]> {
        let starts = [0].into_iter().chain(self.rows[y].iter().map(|columns| columns.end));
        let ends = self.rows[y].iter().map(|columns| columns.start).chain([self.size[1]]);
        let gaps = starts.zip(ends).map(move |(start, end)| [x0.max(start as f64), top, x1.min(end as f64), bottom]);
        gaps.filter(|&gap| area(gap) > 1e-9)
    }

    /// The share that shows of a box, or of the `rectangle` in it, and points around that part. `None` if all of it shows.
    pub fn rest_of(
        &self,
        bounds: [f64; 4],
        rectangle: Option<Rectangle>,
        canvas: [usize; 2],
    ) -> Option<(f64, Vec<[f64; 2]>)> {
        let gains = self.gains(canvas);
        let [x0, y0, x1, y1] = std::array::from_fn(|k| bounds[k] * gains[k % 2]);
        let outline = rectangle.map(|rectangle| rectangle.0.map(|[x, y]| [x * gains[0], y * gains[1]]));
        let mut whole = 0.0;
        let mut shown = 0.0;
        let mut corners = Vec::new();
        for y in y0 as usize..(y1.ceil() as usize).min(self.size[0]) {
            let top = y0.max(y as f64);
            let bottom = y1.min(y as f64 + 1.0);
            let middle = (top + bottom) / 2.0;
            let [left, right] = outline.map_or([x0, x1], |outline| chord(outline, middle));
            let strip = [left.max(x0), top, right.min(x1), bottom];
            whole += area(strip);
            for gap in self.gaps(y, strip) {
                shown += area(gap);
                // A strip's corners stick out of an oriented box.
                let ys = if outline.is_some() { [middle; 2] } else { [top, bottom] };
                corners.extend([0, 1].map(|end| [gap[2 * end] / gains[0], ys[end] / gains[1]]));
            }
        }
        (shown < whole - 1e-6).then(|| (shown / whole, corners))
    }

    /// Boxes on `canvas` that do not overlap, and hide all that it does within `bounds`.
    pub fn boxes_over(&self, bounds: [f64; 4], canvas: [usize; 2]) -> impl Iterator<Item = [f64; 4]> {
        let gains = self.gains(canvas);
        let [x0, y0, x1, y1] = std::array::from_fn(|k| bounds[k] * gains[k % 2]);
        let rows = y0 as usize..(y1.ceil() as usize).min(self.size[0]);
        let strips = rows.flat_map(|y| self.rows[y].iter().map(move |run| [run.start, y, run.end, y + 1]));
        let near = strips.filter(move |strip| (strip[0] as f64) < x1 && x0 < strip[2] as f64);
        near.map(move |strip| std::array::from_fn(|k| strip[k] as f64 / gains[k % 2]))
    }

    pub fn holds(&self, at: [f64; 2], canvas: [usize; 2]) -> bool {
        let gains = self.gains(canvas);
        let last = self.size.map(|side| if self.clamps { side - 1 } else { usize::MAX });
        let [x, y] = [0, 1].map(|k| ((at[k] * gains[k]) as usize).min(last[1 - k]));
        self.rows.get(y).is_some_and(|row| row.iter().any(|columns| columns.contains(&x)))
    }
}
