//! The ways in which a step moves the plane.

use super::oriented::Rectangle;
use crate::plan::image::filter::Interpolation;
use crate::plan::image::matrix::Matrix;
use crate::plan::image::selection::{Axis, Selection};
use crate::plan::image::warp::{Border, Sampling, Warp, bounds_of};

/// A transpose, then flips.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Orientation {
    pub transposed: bool,
    pub flip_y: bool,
    pub flip_x: bool,
}

impl Orientation {
    pub fn anticlockwise(quarter_turns: usize) -> Orientation {
        let turns = quarter_turns % 4;
        Orientation { transposed: turns % 2 == 1, flip_y: turns == 1 || turns == 2, flip_x: turns >= 2 }
    }

    /// What makes a picture with this EXIF orientation upright.
    pub fn of_exif(number: u8) -> Orientation {
        let flip_y = matches!(number, 3 | 4 | 7 | 8);
        let flip_x = matches!(number, 2 | 3 | 6 | 7);
        Orientation { transposed: (5..=8).contains(&number), flip_y, flip_x }
    }

    fn size_after(self, [height, width]: [usize; 2]) -> [usize; 2] {
        if self.transposed { [width, height] } else { [height, width] }
    }

    pub fn selection(self, size: [usize; 2]) -> Selection {
        let [height, width] = self.size_after(size);
        let rows = Axis::whole(height, self.flip_y);
        let columns = Axis::whole(width, self.flip_x);
        Selection { rows, columns, transposed: self.transposed }
    }
}

/// Sizes and corners are `[vertical, horizontal]`, in pixels of the canvas.
#[derive(Clone)]
pub enum Geometry {
    /// May reach outside, where images get `fill`: one value, or one for each channel.
    Window {
        corner: [isize; 2],
        size: [usize; 2],
        fill: Vec<f32>,
    },
    /// A window whose outside is the edge or the mirror image.
    Extend {
        corner: [isize; 2],
        size: [usize; 2],
        border: Border,
    },
    Warp {
        size: [usize; 2],
        warp: Warp,
    },
    Orient(Orientation),
    Resize {
        size: [usize; 2],
        interpolation: Interpolation,
        antialias: bool,
    },
}

impl Geometry {
    pub fn crop(corner: [usize; 2], size: [usize; 2]) -> Geometry {
        Geometry::Window { corner: corner.map(|at| at as isize), size, fill: vec![0.0] }
    }

    pub fn padded(corner: [isize; 2], size: [usize; 2], border: Border, fill: Vec<f32>) -> Geometry {
        if border == Border::Constant {
            Geometry::Window { corner, size, fill }
        } else {
            Geometry::Extend { corner, size, border }
        }
    }

    pub fn size_after(&self, canvas: [usize; 2]) -> [usize; 2] {
        match self {
            Geometry::Window { size, .. }
            | Geometry::Extend { size, .. }
            | Geometry::Warp { size, .. }
            | Geometry::Resize { size, .. } => *size,
            Geometry::Orient(orientation) => orientation.size_after(canvas),
        }
    }

    /// Where the point `[x, y]` of `canvas` goes.
    pub fn point(&self, canvas: [usize; 2], [x, y]: [f64; 2]) -> [f64; 2] {
        let [height, width] = self.size_after(canvas).map(|side| side as f64);
        match self {
            Geometry::Warp { warp, .. } => warp.deformation.point([x, y]),
            Geometry::Window { corner, .. } | Geometry::Extend { corner, .. } => {
                [x - corner[1] as f64, y - corner[0] as f64]
            }
            Geometry::Resize { .. } => [x * width / canvas[1] as f64, y * height / canvas[0] as f64],
            Geometry::Orient(Orientation { transposed, flip_y, flip_x }) => {
                let [x, y] = if *transposed { [y, x] } else { [x, y] };
                [if *flip_x { width - x } else { x }, if *flip_y { height - y } else { y }]
            }
        }
    }

    /// A point that a lens pushes out of sight, or that is not found among folds, is put outside the picture.
    pub fn keypoint(&self, canvas: [usize; 2], at: [f64; 2]) -> [f64; 2] {
        let moved = self.point(canvas, at);
        match self {
            Geometry::Warp { warp, .. } if !warp.deformation.shows(moved, at) => [-1.0; 2],
            _ => moved,
        }
    }

    pub fn border(&self) -> Border {
        match self {
            Geometry::Extend { border, .. } => *border,
            Geometry::Warp { warp, .. } => warp.border,
            Geometry::Window { .. } | Geometry::Orient(_) | Geometry::Resize { .. } => Border::Constant,
        }
    }

    pub fn is_bent(&self) -> bool {
        matches!(self, Geometry::Warp { warp, .. } if !warp.deformation.keeps_lines())
    }

    /// The smallest rectangle along its longer side that holds the moved one.
    pub fn rectangle(&self, canvas: [usize; 2], rectangle: Rectangle) -> Rectangle {
        let outline = Geometry::outline(rectangle.0, self.is_bent()).map(|at| self.point(canvas, at));
        let moved = Rectangle::fitted(rectangle.0.map(|at| self.point(canvas, at)), outline);
        if self.is_mirror() { moved.turned_over() } else { moved }
    }

    pub fn bounds(&self, canvas: [usize; 2], [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        let outline = Geometry::outline(Rectangle::upright([x0, y0, x1, y1]).0, self.is_bent());
        match self {
            Geometry::Warp { warp: Warp { deformation, .. }, size } if self.is_bent() => {
                let found =
                    outline.map(|at| (deformation.point(at), at)).filter(|&(moved, at)| deformation.shows(moved, at));
                deformation.grown_over([x0, y0, x1, y1], bounds_of(found.map(|(moved, _)| moved)), *size)
            }
            _ => bounds_of(outline.map(|at| self.point(canvas, at))),
        }
    }

    /// If its border is a mirror: a box around the part of the mirrored plane that it shows.
    pub fn mirrored_view(&self) -> Option<[f64; 4]> {
        match *self {
            Geometry::Extend { corner: [top, left], size: [height, width], border: Border::Mirror } => {
                Some([left, top, left + width as isize, top + height as isize].map(|at| at as f64))
            }
            Geometry::Warp { size: [height, width], warp: Warp { border: Border::Mirror, ref deformation, .. } } => {
                Some(deformation.source_bounds([0.0, 0.0, width as f64, height as f64]))
            }
            _ => None,
        }
    }

    pub fn is_mirror(&self) -> bool {
        matches!(self, Geometry::Orient(turn) if turn.transposed ^ turn.flip_y ^ turn.flip_x)
    }

    /// From `canvas` to the result, if lines stay straight.
    pub fn matrix(&self, canvas: [usize; 2]) -> Option<Matrix> {
        let size = self.size_after(canvas).map(|side| side as f64);
        let [[a, b], [c, d]] = match *self {
            Geometry::Warp { ref warp, .. } => return warp.deformation.matrix(),
            Geometry::Window { .. } | Geometry::Extend { .. } => [[1.0, 0.0], [0.0, 1.0]],
            Geometry::Resize { .. } => [[size[1] / canvas[1] as f64, 0.0], [0.0, size[0] / canvas[0] as f64]],
            Geometry::Orient(Orientation { transposed, flip_y, flip_x }) => {
                let [x, y] = [flip_x, flip_y].map(|is_flipped| if is_flipped { -1.0 } else { 1.0 });
                if transposed { [[0.0, x], [y, 0.0]] } else { [[x, 0.0], [0.0, y]] }
            }
        };
        Some(Matrix::linear([[a, b], [c, d]]).then(Matrix::shift(self.point(canvas, [0.0; 2]))))
    }

    /// As `matrix`, but scaled so that the third coordinate is 1 in the middle of the result, and positive all over it.
    pub fn facing_matrix(&self, canvas: [usize; 2]) -> Option<Matrix> {
        let matrix = self.matrix(canvas)?;
        let [height, width] = self.size_after(canvas).map(|side| side as f64);
        let [x, y] = matrix.inverse().apply([width / 2.0, height / 2.0]);
        let [g, h, w] = matrix.0[2];
        Some(Matrix(matrix.0.map(|row| row.map(|entry| entry / (g * x + h * y + w)))))
    }

    /// The point of `canvas`, or of the plane around it, that the result shows at `at`.
    pub fn source(&self, canvas: [usize; 2], at: [f64; 2]) -> [f64; 2] {
        match self {
            Geometry::Warp { warp, .. } => warp.deformation.source(at),
            _ => self.inverse(canvas).point(self.size_after(canvas), at),
        }
    }

    /// From the result back to `canvas`. What the result lacks is 0.
    pub fn inverse(&self, canvas: [usize; 2]) -> Geometry {
        match *self {
            Geometry::Window { corner, .. } | Geometry::Extend { corner, .. } => {
                Geometry::Window { corner: corner.map(|at| -at), size: canvas, fill: vec![0.0] }
            }
            Geometry::Resize { antialias, .. } => {
                Geometry::Resize { size: canvas, interpolation: Interpolation::Bilinear, antialias }
            }
            Geometry::Orient(Orientation { transposed: true, flip_y, flip_x }) => {
                Geometry::Orient(Orientation { transposed: true, flip_y: flip_x, flip_x: flip_y })
            }
            Geometry::Orient(_) => self.clone(),
            Geometry::Warp { ref warp, .. } => Geometry::Warp {
                size: canvas,
                warp: Warp::new(warp.deformation.inverse(canvas), Sampling::Bilinear, Border::Constant, vec![0.0]),
            },
        }
    }

    /// The same, with the picture's edges repeated outside it.
    pub fn with_edges(self) -> Geometry {
        match self {
            Geometry::Window { corner, size, .. } | Geometry::Extend { corner, size, .. } => {
                Geometry::Extend { corner, size, border: Border::Edge }
            }
            Geometry::Warp { size, warp } => Geometry::Warp { size, warp: Warp { border: Border::Edge, ..warp } },
            Geometry::Orient(_) | Geometry::Resize { .. } => self,
        }
    }

    /// Enough points on the closed outline through `corners` to follow it through a geometry.
    pub fn outline(corners: [[f64; 2]; 4], is_bent: bool) -> impl Iterator<Item = [f64; 2]> + Clone {
        let steps = if is_bent { 8 } else { 1 };
        (0..steps).flat_map(move |step| {
            let between = |from: f64, to: f64| from + (to - from) * f64::from(step) / f64::from(steps);
            [0, 1, 2, 3].map(|i| [0, 1].map(|axis| between(corners[i][axis], corners[(i + 1) % 4][axis])))
        })
    }
}
