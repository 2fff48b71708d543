//! Rectangles at random places: crops, padding and holes.

use crate::array::{DType, Shape};
use crate::graph::{FieldType, Lower, Outcome, Rng};
use crate::plan::Image;
use serde::Serialize;
use std::ops::Range;

/// It may reach outside the picture.
#[derive(Clone, Copy, Serialize)]
pub struct Window {
    /// `[top, left]`
    pub corner: [isize; 2],
    pub size: [usize; 2],
}

impl Window {
    /// `end` is the first row and column left out.
    pub fn between(start: [usize; 2], end: [usize; 2]) -> Window {
        Window { corner: start.map(|at| at as isize), size: [end[0] - start[0], end[1] - start[1]] }
    }

    /// A cell of a grid of `[rows, columns]` over an image, counted row by row. Their sides differ by a pixel at most.
    pub fn cell(grid: [usize; 2], image: [usize; 2], number: usize) -> Window {
        let place = [number / grid[1], number % grid[1]];
        let edges = |past: usize| [0, 1].map(|axis| (place[axis] + past) * image[axis] / grid[axis]);
        Window::between(edges(0), edges(1))
    }

    /// Its rows and its columns. It must lie inside the picture.
    pub fn ranges(&self) -> [Range<usize>; 2] {
        [0, 1].map(|axis| self.corner[axis] as usize..self.corner[axis] as usize + self.size[axis])
    }

    /// At any place inside the image, or around it along an axis where the window is the larger.
    pub fn placed(rng: &mut Rng, size: [usize; 2], image: [usize; 2]) -> Window {
        let corner = [0, 1].map(|axis| {
            let slack = image[axis] as isize - size[axis] as isize;
            rng.integer(0, slack.unsigned_abs()) as isize + slack.min(0)
        });
        Window { corner, size }
    }

    /// As `placed`, but it holds the box `[x0, y0, x1, y1]`, or lies in it along an axis where the box is the larger.
    pub fn around(rng: &mut Rng, size: [usize; 2], image: [usize; 2], target: [f64; 4]) -> Window {
        let corner = [0, 1].map(|axis| {
            let slack = image[axis] as isize - size[axis] as isize;
            let ends = [target[1 - axis].floor() as isize, target[3 - axis].ceil() as isize - size[axis] as isize];
            let [low, high] =
                [ends[0].min(ends[1]), ends[0].max(ends[1])].map(|at| at.clamp(slack.min(0), slack.max(0)));
            low + rng.integer(0, high.abs_diff(low)) as isize
        });
        Window { corner, size }
    }
}

pub fn cells(grid: [usize; 2], image: [usize; 2]) -> impl Iterator<Item = Window> {
    (0..grid[0] * grid[1]).map(move |number| Window::cell(grid, image, number))
}

/// Covers holes that were drawn for the step's canvas. An image of another size gets them at the same relative places.
pub fn cover(
    sample: &mut Lower,
    holes: &[Window],
    mut patch: impl FnMut(Shape, DType, &FieldType) -> Image,
) -> Outcome {
    let canvas = sample.canvas;
    sample.images(|image, field| {
        let scaled = |hole: &Window| {
            let [start, end] = [[0; 2], hole.size].map(|past| {
                [0, 1].map(|axis| (hole.corner[axis] as usize + past[axis]) * image.size()[axis] / canvas[axis])
            });
            (start, [end[0] - start[0], end[1] - start[1]])
        };
        image.covered(holes.iter().map(scaled), |shape| patch(shape, image.dtype, field))
    })
}
