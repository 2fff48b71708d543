//! Closed outlines, which may be concave: their areas, and what is left of them after a cut.

use super::oriented::{Rectangle, cut};
use crate::plan::image::warp::bounds_of;
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::i_float::int::point::IntPoint;

/// The corners `[x, y]`, in turn. The last leads back to the first.
pub type Outline = Vec<[f64; 2]>;

/// Lengths below this many pixels come from rounding.
pub const TINY: f64 = 1e-6;
/// The library counts in whole numbers: so many for each pixel.
const STEPS: f64 = (1 << 24) as f64;
/// It overflows beyond this.
const FARTHEST: f64 = (1u64 << 60) as f64;
/// A line that is bent is followed in steps of this many pixels, and in at most so many.
const STRIDE: f64 = 2.0;
const MOST_STRIDES: f64 = 4096.0;
/// It gets a corner where it would stray by more than this many pixels without.
const STRAY: f64 = 0.1;

pub fn edges(outline: &[[f64; 2]]) -> impl Iterator<Item = [[f64; 2]; 2]> {
    outline.iter().zip(outline.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

/// Positive if it runs clockwise in the picture.
fn signed_area(outline: &[[f64; 2]]) -> f64 {
    let Some(&[x, y]) = outline.first() else { return 0.0 };
    edges(outline).map(|[a, b]| (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)).sum::<f64>() / 2.0
}

pub fn area(parts: &[Outline]) -> f64 {
    parts.iter().map(|part| signed_area(part).abs()).sum()
}

pub fn of_box(corners: [f64; 4]) -> Outline {
    Rectangle::upright(corners).0.to_vec()
}

/// Each shape is its outline, and then those of its holes.
fn combined(subject: &[Outline], other: &[Outline], rule: OverlayRule, fill: FillRule) -> Vec<Vec<Outline>> {
    let whole = |at: f64| (at * STEPS).round().clamp(-FARTHEST, FARTHEST) as i64;
    let in_steps = |outlines: &[Outline]| -> Vec<Vec<IntPoint<i64>>> {
        let points = |outline: &Outline| outline.iter().map(|&[x, y]| IntPoint::new(whole(x), whole(y))).collect();
        outlines.iter().map(points).collect()
    };
    let in_pixels =
        |points: Vec<IntPoint<i64>>| points.iter().map(|at| [at.x as f64 / STEPS, at.y as f64 / STEPS]).collect();
    // Under OGC's rules no outline touches itself.
    let options = IntOverlayOptions::ogc();
    let mut overlay =
        Overlay::from_subj_and_clip_custom(&in_steps(subject), &in_steps(other), options, Default::default());
    let shapes = overlay.overlay(rule, fill);
    shapes.into_iter().map(|shape| shape.into_iter().map(in_pixels).collect()).collect()
}

/// No list of parts can tell a hole, so a shape is cut in two through each.
fn without_holes(mut shapes: Vec<Vec<Outline>>) -> Vec<Outline> {
    let mut parts = Vec::new();
    shapes.reverse();
    while let Some(mut shape) = shapes.pop() {
        let spans = shape[1..].iter().map(|hole| bounds_of(hole.iter().copied()));
        let mut middles: Vec<f64> =
            spans.filter(|[left, _, right, _]| right - left > TINY).map(|span| (span[0] + span[2]) / 2.0).collect();
        if middles.is_empty() {
            parts.push(shape.swap_remove(0));
            continue;
        }
        middles.sort_by(f64::total_cmp);
        let middle = middles[middles.len() / 2];
        let [left, top, right, bottom] = bounds_of(shape[0].iter().copied());
        for half in [[middle, top, right, bottom], [left, top, middle, bottom]] {
            shapes.extend(combined(&shape, &[of_box(half)], OverlayRule::Intersect, FillRule::EvenOdd));
        }
    }
    parts
}

/// The parts of the union of outlines that all run the same way round.
pub fn merged(outlines: &[Outline]) -> Vec<Outline> {
    without_holes(combined(outlines, &[], OverlayRule::Subject, FillRule::NonZero))
}

/// The parts of `outline` that none of the `covers` hides. These do not overlap.
pub fn uncovered(outline: &Outline, covers: &[Outline]) -> Vec<Outline> {
    let shapes = combined(std::slice::from_ref(outline), covers, OverlayRule::Difference, FillRule::EvenOdd);
    let mut parts = without_holes(shapes);
    for part in parts.iter_mut().filter(|part| signed_area(part) * signed_area(outline) < 0.0) {
        part.reverse();
    }
    parts
}

/// The parts of it that lie in the box `[x0, y0, x1, y1]`. If that is all of it, it keeps its corners.
pub fn cut_to(mut outline: Outline, bounds: [f64; 4]) -> Vec<Outline> {
    let inwards = |side: usize, at: [f64; 2]| (at[side % 2] - bounds[side]) * if side < 2 { 1.0 } else { -1.0 };
    let mut is_cut = false;
    for side in 0..4 {
        if outline.iter().any(|&at| inwards(side, at) < -TINY) {
            outline = cut(&outline, |at| inwards(side, at));
            is_cut = true;
        }
        outline.iter_mut().filter(|at| inwards(side, **at) < TINY).for_each(|at| at[side % 2] = bounds[side]);
    }
    if !is_cut {
        return vec![outline];
    }
    // What leaves by one side and comes back several times is still joined along that side.
    let may_fall_apart = (0..4).any(|side| outline.iter().filter(|&&at| inwards(side, at) == 0.0).count() > 2);
    let mut parts = if may_fall_apart { uncovered(&outline, &[]) } else { vec![outline] };
    parts.retain(|part| signed_area(part).abs() > TINY);
    parts
}

/// Whether the centre of a pixel lies in it.
pub fn holds_a_pixel(outline: &[[f64; 2]]) -> bool {
    let [_, top, _, bottom] = bounds_of(outline.iter().copied());
    let first_pixel = |at: f64| (at - 0.5).ceil() as i64;
    (first_pixel(top)..first_pixel(bottom)).any(|row| {
        let y = row as f64 + 0.5;
        let crossing = edges(outline).filter(|[a, b]| (a[1] <= y) != (b[1] <= y));
        let mut columns: Vec<i64> =
            crossing.map(|[a, b]| first_pixel(a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]))).collect();
        columns.sort_unstable();
        columns.as_chunks().0.iter().any(|[left, right]| left < right)
    })
}

/// Adds the points of `line`, but its last, that it cannot do without. This is Douglas and Peucker's method.
fn add_corners(line: &[[f64; 2]], corners: &mut Outline) {
    let mut waiting = vec![line];
    while let Some(line) = waiting.pop() {
        let [from, to] = [line[0], line[line.len() - 1]];
        let way = [to[0] - from[0], to[1] - from[1]];
        let length = libm::hypot(way[0], way[1]).max(TINY);
        let stray = |i: usize| ((line[i][0] - from[0]) * way[1] - (line[i][1] - from[1]) * way[0]).abs() / length;
        match (1..line.len() - 1).max_by(|&a, &b| stray(a).total_cmp(&stray(b))).filter(|&i| stray(i) > STRAY) {
            Some(farthest) => waiting.extend([&line[farthest..], &line[..=farthest]]),
            None => corners.push(from),
        }
    }
}

/// With each point `moved`. If that bends lines, it gets the corners that it needs to follow them.
pub fn moved(outline: &[[f64; 2]], is_bent: bool, moved: impl Fn([f64; 2]) -> [f64; 2]) -> Outline {
    if !is_bent {
        return outline.iter().map(|&at| moved(at)).collect();
    }
    let mut corners = Vec::new();
    for [from, to] in edges(outline) {
        let strides = (libm::hypot(to[0] - from[0], to[1] - from[1]) / STRIDE).ceil().clamp(1.0, MOST_STRIDES);
        let point = |i: usize| moved([0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * i as f64 / strides));
        add_corners(&(0..=strides.max(1.0) as usize).map(point).collect::<Vec<_>>(), &mut corners);
    }
    corners
}
