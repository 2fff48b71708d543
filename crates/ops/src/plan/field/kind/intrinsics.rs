//! A camera's matrix. It takes the same points in space to wherever the steps have moved their pixels.
//! If it is `upright`, those points turn and flip with the picture, as normals do.

use crate::array::{Fault, Tensor, TensorView};
use crate::plan::field::annotations::{
    Change, CoordinateKind, Coordinates, Disc, Example, GivenArray, Mark, Outside, Rules,
};
use crate::plan::field::cover::Cover;
use crate::plan::field::geometry::Geometry;
use crate::plan::field::history::Inverse;
use crate::plan::field::reflections::Reflection;
use crate::plan::image::matrix::Matrix;
use std::any::Any;

pub struct IntrinsicsKind;

/// From the field's own units to pixels.
fn to_pixels(canvas: [usize; 2], rules: &Rules) -> Matrix {
    let [across, down] = rules.unit(canvas);
    Matrix::linear([[across, 0.0], [0.0, down]])
}

fn matrix_of(numbers: &[f64]) -> Option<Matrix> {
    match *numbers {
        [fx, fy, cx, cy] => Some(Matrix([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])),
        _ => numbers.as_chunks().0.try_into().ok().map(Matrix),
    }
}

fn is_finite(matrix: Matrix) -> bool {
    matrix.0.as_flattened().iter().all(|number| number.is_finite())
}

/// Why a matrix, in pixels, seems to be in other units or for another picture.
fn doubt(in_pixels: Matrix, canvas: [usize; 2], rules: &Rules) -> Option<String> {
    // A step's result, or an array that is mapped back, may have been cropped.
    if rules.is_cropped || rules.outside == Some(Outside::Clip) {
        return None;
    }
    let centre = in_pixels.apply([0.0; 2]);
    let sides = [canvas[1] as f64, canvas[0] as f64];
    let is_in_first_pixel = (0..2).all(|k| 0.0 < centre[k] && centre[k] <= 1.0 && sides[k] > 2.0);
    let is_far_outside = (0..2).any(|k| !(-0.5..=1.5).contains(&(centre[k] / sides[k])));
    let fix = match (rules.normalized, is_in_first_pixel, is_far_outside) {
        (false, true, _) => "declare `normalized: true` if it counts in fractions of the sides",
        (true, _, true) => "remove `normalized` if it counts in pixels",
        (false, _, true) => "scale it to this picture's size",
        _ => return None,
    };
    let [x, y] = centre.map(|at| at as f32);
    let [height, width] = canvas;
    Some(format!(
        "has its principal point at x {x}, y {y} of the {height}×{width} image; {fix}, or declare `cropped: true` \
if the picture was cut from a larger one"
    ))
}

impl CoordinateKind for IntrinsicsKind {
    fn keys(&self) -> &'static [&'static str] {
        &["normalized", "upright", "cropped", "frames"]
    }

    fn columns(&self, _: &Rules) -> usize {
        3
    }

    fn read(&self, given: &GivenArray) -> Result<Box<dyn Coordinates>, Fault> {
        let GivenArray { name, array, canvas, rules, mismatch } = *given;
        let fits = matches!(array.shape[..], [3, 3] | [9] | [4]);
        let matrix = fits.then(|| matrix_of(&array.values().collect::<Vec<_>>())).flatten();
        let matrix = matrix.ok_or_else(|| mismatch("give the 3×3 matrix, or `[fx, fy, cx, cy]`"))?;
        let [[.., cx], [.., cy], [g, h, _]] = matrix.0;
        let in_pixels = matrix.then(to_pixels(canvas, rules));
        let problem = if !is_finite(matrix) || !is_finite(matrix.inverse()) {
            "is no camera's matrix; give finite numbers, and focal lengths other than 0".into()
        } else if [cx, cy] == [0.0; 2] && [g, h] != [0.0; 2] {
            "has its principal point in the last row; transpose it".into()
        } else if let Some(doubt) = doubt(in_pixels, canvas, rules) {
            doubt
        } else {
            return Ok(Box::new(Intrinsics { matrix: in_pixels, is_upright: rules.upright == Some(true) }));
        };
        Err(Fault::mismatch(format!("`{name}`, {:?}, {problem}", matrix.0)))
    }

    fn example<'a>(&self, _: &'a [Disc], unit: f64, canvas: [usize; 2], rules: &'a Rules) -> Example<'a> {
        let [height, width] = canvas.map(|side| side as f64);
        let camera = Matrix::linear([[unit, 0.0], [0.0, unit]]).then(Matrix::shift([width / 2.0, height / 2.0]));
        let Matrix(rows) = camera.then(to_pixels(canvas, rules).inverse());
        (vec![3, 3], Box::new(move |i| rows[i / 3][i % 3]))
    }

    /// The principal point.
    fn marks(&self, array: &TensorView, canvas: [usize; 2], rules: &Rules) -> Vec<(usize, Mark)> {
        let matrix = matrix_of(&array.values().collect::<Vec<_>>());
        Vec::from_iter(matrix.map(|matrix| (0, Mark::Dot(matrix.then(to_pixels(canvas, rules)).apply([0.0; 2])))))
    }

    fn has_rows(&self) -> bool {
        false
    }

    fn axes(&self, _: &Rules) -> Vec<String> {
        vec!["3".into(), "3".into()]
    }

    fn rows_in(&self, _: &[usize]) -> usize {
        1
    }

    fn blank(&self, _: usize, _: &Rules) -> Tensor {
        Tensor::from_slice(vec![4], &[1f32, 1.0, 0.0, 0.0])
    }

    fn can_follow(&self, change: Change) -> bool {
        change == Change::Perspective
    }
}

#[derive(Clone)]
struct Intrinsics {
    matrix: Matrix,
    is_upright: bool,
}

impl Intrinsics {
    /// A move that is no matrix leaves no camera.
    fn then(&mut self, next: Option<Matrix>) {
        self.matrix = self.matrix.then(next.unwrap_or(Matrix([[f64::NAN; 3]; 3])));
    }
}

impl Coordinates for Intrinsics {
    fn copied(&self) -> Box<dyn Coordinates> {
        Box::new(self.clone())
    }

    fn count(&self) -> usize {
        0
    }

    fn is_left(&self, _: usize) -> bool {
        true
    }

    fn extents(&self) -> Vec<(usize, [f64; 4])> {
        Vec::new()
    }

    fn follow(&mut self, geometry: &Geometry, canvas: [usize; 2]) {
        self.then(geometry.facing_matrix(canvas));
        if let Some(turn) = geometry.turn(canvas).filter(|_| self.is_upright) {
            self.matrix = Matrix::linear(turn).inverse().then(self.matrix);
        }
    }

    fn reflect(&mut self, _: &[Reflection]) {}

    fn undo(&mut self, inverse: &Inverse) {
        self.then(inverse.matrix());
        if self.is_upright {
            self.matrix = inverse.turn_made().then(self.matrix);
        }
    }

    fn hide(&mut self, _: &Cover, _: [usize; 2], _: bool) {}

    fn append(&mut self, _: &dyn Any) -> Option<()> {
        None
    }

    fn keep_rows(&mut self, _: &[usize]) {}

    fn write(&self, _: &[usize], canvas: [usize; 2], rules: &Rules) -> Result<Tensor, Fault> {
        if !is_finite(self.matrix) {
            return Err(Fault::mismatch("a step has bent the picture, so no camera's matrix fits it"));
        }
        let Matrix(rows) = self.matrix.then(to_pixels(canvas, rules).inverse());
        // Adding 0 turns -0 into 0.
        Ok(Tensor::from_slice(vec![3, 3], rows.map(|row| row.map(|entry| entry as f32 + 0.0)).as_flattened()))
    }
}
