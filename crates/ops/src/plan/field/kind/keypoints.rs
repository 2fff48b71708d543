//! Keypoints: each by itself, or those of each box.

use crate::array::{Fault, Tensor, TensorView};
use crate::plan::field::annotations::{
    Change, CoordinateKind, Coordinates, Detail, Disc, Example, GivenArray, Mark, Rules,
};
use crate::plan::field::cover::Cover;
use crate::plan::field::geometry::Geometry;
use crate::plan::field::history::Inverse;
use crate::plan::field::reflections::Reflection;
use std::any::Any;
use std::sync::Arc;

pub struct KeypointKind;

impl CoordinateKind for KeypointKind {
    fn keys(&self) -> &'static [&'static str] {
        &["flip pairs", "of", "frames"]
    }

    fn columns(&self, _: &Rules) -> usize {
        2
    }

    fn read(&self, given: &GivenArray) -> Result<Box<dyn Coordinates>, Fault> {
        let GivenArray { name, array, rules, .. } = *given;
        let numbers = given.numbers(matches!(array.shape[..], [_, 2 | 3] | [_, _, 2 | 3]))?;
        let has_visibility = array.shape.last() == Some(&3);
        let columns = 2 + usize::from(has_visibility);
        if let Some(i) = numbers.iter().position(|number| !number.is_finite()) {
            let fix = "give it visibility 0 and any coordinates";
            return Err(Fault::mismatch(format!("keypoint {} of `{name}` is not finite; {fix}", i / columns)));
        }
        let point =
            |row: &[f64]| Keypoint { at: [row[0], row[1]], visibility: *row.get(2).unwrap_or(&1.0), lost: false };
        let items: Vec<Keypoint> = numbers.chunks(columns).map(point).collect();
        let per_object = match array.shape[..] {
            [_, per_object, _] => per_object,
            _ if rules.is_owned => 1,
            _ => items.len(),
        };
        if let Some(row) = rules.flip_pairs.as_flattened().iter().find(|&&row| row >= per_object && !items.is_empty()) {
            let message =
                format!("`flip pairs` names row {row}, but `{name}` has {per_object} rows; correct one of them");
            return Err(Fault::mismatch(message));
        }
        let flip_pairs = rules.flip_pairs[..].into();
        Ok(Box::new(Keypoints { items, has_visibility, flip_pairs, per_object, is_owned: rules.is_owned }))
    }

    fn example<'a>(&self, discs: &'a [Disc], unit: f64, _: [usize; 2], rules: &'a Rules) -> Example<'a> {
        let count = discs.len();
        let each = rules.paired_rows().max(1);
        let number = move |i: usize| match (i / 3, i % 3) {
            (_, 2) => 2.0,
            (point, axis) if rules.is_owned => {
                let disc = discs[point / each];
                (disc.centre[axis] + disc.radius * (point % each) as f64 / (2 * each) as f64) * unit
            }
            (point, axis) => {
                let disc = discs[point % count];
                (disc.centre[axis] + disc.radius * ((point / count * (axis + 2)) % 7) as f64 / 10.0) * unit
            }
        };
        (if rules.is_owned { vec![count, each, 3] } else { vec![count.max(each), 3] }, Box::new(number))
    }

    fn marks(&self, array: &TensorView, _: [usize; 2], _: &Rules) -> Vec<(usize, Mark)> {
        let numbers: Vec<f64> = array.values().collect();
        let points = numbers.chunks(array.shape.last().copied().unwrap_or(2)).enumerate();
        let seen = points.filter(|(_, point)| point.get(2).is_none_or(|&visibility| visibility > 0.0));
        seen.map(|(i, point)| (i, Mark::Dot([point[0], point[1]]))).collect()
    }

    fn axes(&self, rules: &Rules) -> Vec<String> {
        rules.is_owned.then_some("points").into_iter().chain(["(2 or 3)"]).map(String::from).collect()
    }

    fn rows_in(&self, shape: &[usize]) -> usize {
        shape.iter().rev().skip(1).copied().reduce(|a, b| a * b).unwrap_or(0)
    }

    fn is_one_row(&self, shape: &[usize]) -> bool {
        matches!(shape, [2 | 3])
    }

    fn detail(&self) -> Detail {
        Detail::Keypoints
    }

    fn shape_advice(&self) -> Option<&'static str> {
        Some(
            "give every object in every sample equally many keypoints, all with a visibility or none, and visibility 0 \
             for a missing one",
        )
    }

    fn can_follow(&self, _: Change) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
struct Keypoint {
    /// `[x, y]`.
    at: [f64; 2],
    /// The caller's third column.
    visibility: f64,
    lost: bool,
}

#[derive(Clone)]
struct Keypoints {
    items: Vec<Keypoint>,
    has_visibility: bool,
    flip_pairs: Arc<[[usize; 2]]>,
    /// The points of one object. `flip_pairs` count within each.
    per_object: usize,
    is_owned: bool,
}

/// For one object's keypoints, seen in a mirror.
fn swap_sides(object: &mut [Keypoint], flip_pairs: &[[usize; 2]]) {
    let len = object.len();
    for &[left, right] in flip_pairs.iter().filter(|[left, right]| *left.max(right) < len) {
        object.swap(left, right);
    }
}

impl Keypoints {
    fn per_row(&self) -> usize {
        if self.is_owned { self.per_object } else { 1 }
    }

    fn row(&self, row: usize) -> impl Iterator<Item = Keypoint> {
        self.items.iter().skip(row * self.per_row()).take(self.per_row()).copied()
    }

    /// Those that end outside `canvas` are lost.
    fn move_to(&mut self, canvas: [usize; 2], is_mirror: bool, moved: impl Fn([f64; 2]) -> [f64; 2]) {
        for item in &mut self.items {
            item.at = moved(item.at);
            item.lost |= (0..2).any(|i| !(-1e-9..=canvas[1 - i] as f64 + 1e-9).contains(&item.at[i]));
        }
        if is_mirror {
            self.items.chunks_mut(self.per_object.max(1)).for_each(|object| swap_sides(object, &self.flip_pairs));
        }
    }
}

impl Coordinates for Keypoints {
    fn copied(&self) -> Box<dyn Coordinates> {
        Box::new(self.clone())
    }

    fn count(&self) -> usize {
        self.items.len()
    }

    /// An object may show although its point does not.
    fn is_left(&self, _: usize) -> bool {
        true
    }

    fn extents(&self) -> Vec<(usize, [f64; 4])> {
        let seen = self.items.iter().enumerate().filter(|(_, point)| !point.lost && point.visibility > 0.0);
        seen.map(|(i, &Keypoint { at: [x, y], .. })| (i / self.per_row(), [x, y, x, y])).collect()
    }

    fn follow(&mut self, geometry: &Geometry, canvas: [usize; 2]) {
        self.move_to(geometry.size_after(canvas), geometry.is_mirror(), |at| geometry.keypoint(canvas, at));
    }

    fn reflect(&mut self, copies: &[Reflection]) {
        for copy in copies {
            let mut object: Vec<_> =
                self.row(copy.row).map(|point| Keypoint { at: copy.point(point.at), ..point }).collect();
            if copy.is_mirror() {
                swap_sides(&mut object, &self.flip_pairs);
            }
            self.items.extend(object);
        }
    }

    fn undo(&mut self, inverse: &Inverse) {
        self.move_to(inverse.canvas, inverse.is_mirror, |at| inverse.point(at));
    }

    fn hide(&mut self, cover: &Cover, canvas: [usize; 2], _: bool) {
        self.items.iter_mut().for_each(|point| point.lost |= cover.holds(point.at, canvas));
    }

    fn append(&mut self, more: &dyn Any) -> Option<()> {
        let more: &Keypoints = more.downcast_ref()?;
        if self.items.is_empty() {
            *self = more.clone();
            return Some(());
        }
        (more.items.is_empty() || self.has_visibility == more.has_visibility).then(|| self.items.extend(&more.items))
    }

    fn keep_rows(&mut self, kept: &[usize]) {
        self.items = kept.iter().flat_map(|&row| self.row(row)).collect();
    }

    fn write(&self, rows: &[usize], _: [usize; 2], _: &Rules) -> Result<Tensor, Fault> {
        let columns = 2 + usize::from(self.has_visibility);
        let each = self.per_row();
        if !rows.iter().all(|row| (row + 1) * each <= self.count()) || !self.count().is_multiple_of(each) {
            return Err(Fault::mismatch("the samples that were mixed differ in their points for each box"));
        }
        let numbers = |Keypoint { at: [x, y], visibility, lost }| [x, y, if lost { 0.0 } else { visibility }];
        let points = rows.iter().flat_map(|&row| self.row(row)).map(numbers);
        let values: Vec<f32> = points.flat_map(|point| point.into_iter().take(columns)).map(|at| at as f32).collect();
        let shape = if self.is_owned { vec![rows.len(), each, columns] } else { vec![rows.len(), columns] };
        Ok(Tensor::from_slice(shape, &values))
    }

    fn rows(&self) -> usize {
        self.count() / self.per_row().max(1)
    }

    /// A lost point with a visibility stays, with 0 for it.
    fn survivors(&self) -> Vec<usize> {
        (0..self.count()).filter(|&i| self.has_visibility || !self.items[i].lost).collect()
    }

    fn tear(&mut self, moved: &dyn Fn([f64; 2]) -> [f64; 2], canvas: [usize; 2]) {
        self.move_to(canvas, false, moved);
    }
}
