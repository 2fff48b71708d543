//! What YOLO lines hold, where the config does not say. The format has no mark for it, so their numbers must tell.

use super::objects::Needs;
use crate::config::Lines;

/// Rounded boxes overhang the picture by less than this share of its side.
const SLACK: f64 = 0.02;
/// So many 0s and 1s in the places of visibilities are no coordinates that happen to lie on the picture's edge.
const ENOUGH_FLAGS: usize = 6;

/// Tallies of the lines that are longer than a box.
#[derive(Clone, Default)]
pub struct Tally {
    lines: usize,
    /// The fewest and the most numbers after the box.
    lengths: Option<[usize; 2]>,
    /// Their first four numbers are a box in the picture.
    boxed: usize,
    /// They have a visibility after each point, and cannot be polygons.
    flagged: usize,
    /// They fit only `x y visibility`.
    triples: usize,
    /// They fit only `x y`, or have fractions where visibilities would be.
    pairs: usize,
    /// Of those, the ones that look no more like `x y confidence` than like `x y`.
    plain_pairs: usize,
    /// The visibilities, 0 or 1, of points that are not at the origin.
    flags: usize,
}

#[derive(Debug, PartialEq)]
pub struct Reading {
    /// For lines that are longer than a box.
    pub lines: Lines,
    /// What they might be instead.
    pub doubt: Option<Lines>,
}

/// Whether every point that is given lies in the box.
fn holds([x, y, width, height]: [f64; 4], points: &[f64], stride: usize) -> bool {
    let is_inside = |at: &[f64]| (at[0] - x).abs() <= width / 2.0 + SLACK && (at[1] - y).abs() <= height / 2.0 + SLACK;
    points.chunks_exact(stride).all(|at| at[..2] == [0.0; 2] || is_inside(at))
}

impl Tally {
    /// `numbers` follow the class.
    pub fn add(&mut self, numbers: &[f64], needs: Needs) {
        let Some((&[x, y, width, height], points @ [_, ..])) = numbers.split_first_chunk() else { return };
        let len = points.len();
        self.lines += 1;
        self.lengths = Some(self.lengths.map_or([len; 2], |[fewest, most]| [fewest.min(len), most.max(len)]));
        let fits = |centre: f64, side: f64| side >= 0.0 && (centre - 0.5).abs() + side / 2.0 <= 0.5 + SLACK;
        self.boxed += usize::from(fits(x, width) && fits(y, height));

        let triples = points.as_chunks::<3>().0;
        let is_even = len % 2 == 0;
        let is_threefold = len % 3 == 0;
        let are_whole = triples.iter().all(|point| point[2].fract() == 0.0);
        let has_two = triples.iter().any(|point| point[2] == 2.0);
        let flipped = needs.keypoints.unwrap_or(0);
        let may_be_triples = is_threefold && len / 3 >= flipped;
        if is_threefold && (!is_even || has_two) {
            self.triples += 1;
            self.flagged += usize::from(are_whole);
        } else if is_even && !has_two && !may_be_triples {
            self.pairs += 1;
            self.plain_pairs += 1;
        } else if is_threefold && !are_whole {
            let outline = [x, y, width, height];
            self.pairs += 1;
            self.plain_pairs += usize::from(holds(outline, points, 2) || !holds(outline, points, 3));
        } else if is_threefold {
            self.flags += triples.iter().filter(|point| point[..2] != [0.0; 2]).count();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines == 0
    }

    pub fn joined(&self, other: &Tally) -> Tally {
        let lengths = self.lengths.into_iter().chain(other.lengths);
        Tally {
            lines: self.lines + other.lines,
            lengths: lengths.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
            boxed: self.boxed + other.boxed,
            flagged: self.flagged + other.flagged,
            triples: self.triples + other.triples,
            pairs: self.pairs + other.pairs,
            plain_pairs: self.plain_pairs + other.plain_pairs,
            flags: self.flags + other.flags,
        }
    }

    /// Every pose of a dataset is as long as the others, while outlines seldom are.
    fn common_length(&self) -> Option<usize> {
        self.lengths.filter(|[fewest, most]| fewest == most).map(|[len, _]| len)
    }

    fn without_keypoints(&self, needs: Needs) -> Reading {
        let may_be_poses = !needs.masks && self.common_length().is_some();
        if may_be_poses && self.flagged > 0 {
            return Reading { lines: Lines::Poses, doubt: None };
        }
        let other = if self.pairs > 0 { Lines::PosesWithoutVisibility } else { Lines::Poses };
        Reading { lines: Lines::Polygons, doubt: (may_be_poses && self.boxed * 10 >= self.lines * 9).then_some(other) }
    }

    /// The majority decides, so that one broken line is refused and does not change how the rest are read.
    fn with_keypoints(&self, file: &Tally, flipped: usize) -> Reading {
        if self.pairs > self.triples && self.plain_pairs * 2 >= self.pairs {
            return Reading { lines: Lines::PosesWithoutVisibility, doubt: (file.triples > 0).then_some(Lines::Poses) };
        }
        let is_known = self.triples > 0
            || self.flags >= ENOUGH_FLAGS
            || self.common_length().is_some_and(|len| len / 3 == flipped);
        Reading { lines: Lines::Poses, doubt: (file.pairs > 0 || !is_known).then_some(Lines::PosesWithoutVisibility) }
    }

    /// For one `file` of the dataset that this is a tally of.
    pub fn reading(&self, file: &Tally, needs: Needs) -> Reading {
        let all = self.joined(file);
        let Reading { lines, doubt } = match needs.keypoints {
            Some(flipped) => all.with_keypoints(file, flipped),
            None => all.without_keypoints(needs),
        };
        Reading { lines, doubt: doubt.filter(|_| !file.is_empty()) }
    }
}
