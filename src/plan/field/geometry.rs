//! Geometry, applied to every kind of field here, once, for all operators.

use super::value::{Raster, Value};
use crate::array::tensor::Tensor;
use crate::plan::image::Image;
use crate::plan::image::filter::Interpolation;
use crate::plan::image::map::Map;
use crate::plan::image::selection::{Axis, Selection};
use crate::plan::image::warp::{Border, Sampling, Warp, bounds_of};
use std::sync::Arc;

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

    fn size_after(self, [height, width]: [usize; 2]) -> [usize; 2] {
        if self.transposed { [width, height] } else { [height, width] }
    }

    pub fn selection(self, size: [usize; 2]) -> Selection {
        let [height, width] = self.size_after(size);
        let (rows, columns) = (Axis::whole(height, self.flip_y), Axis::whole(width, self.flip_x));
        Selection { rows, columns, transposed: self.transposed }
    }

    /// Turns `(dy, dx)` pairs with the picture.
    fn of_gradients(self, channels: usize) -> Map {
        let row = |channel: usize| {
            let mut weights = vec![0.0; channels];
            let flipped = [self.flip_y, self.flip_x][channel % 2];
            weights[channel ^ usize::from(self.transposed)] = if flipped { -1.0 } else { 1.0 };
            weights
        };
        Map::Matrix((0..channels).map(row).collect())
    }
}

/// Sizes and corners are `[vertical, horizontal]`, on the coarse grid.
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

    pub fn size_after(&self, frame: [usize; 2]) -> [usize; 2] {
        match self {
            Geometry::Window { size, .. }
            | Geometry::Extend { size, .. }
            | Geometry::Warp { size, .. }
            | Geometry::Resize { size, .. } => *size,
            Geometry::Orient(orientation) => orientation.size_after(frame),
        }
    }

    /// Where the point `[x, y]` of `frame` goes.
    pub fn point(&self, frame: [usize; 2], [x, y]: [f64; 2]) -> [f64; 2] {
        let [height, width] = self.size_after(frame).map(|side| side as f64);
        match self {
            Geometry::Warp { warp, .. } => warp.deformation.point([x, y]),
            Geometry::Window { corner, .. } | Geometry::Extend { corner, .. } => {
                [x - corner[1] as f64, y - corner[0] as f64]
            }
            Geometry::Resize { .. } => [x * width / frame[1] as f64, y * height / frame[0] as f64],
            Geometry::Orient(Orientation { transposed, flip_y, flip_x }) => {
                let [x, y] = if *transposed { [y, x] } else { [x, y] };
                [if *flip_x { width - x } else { x }, if *flip_y { height - y } else { y }]
            }
        }
    }

    /// A point that a lens pushes out of sight, or that is not found among folds, is put outside the picture.
    fn keypoint(&self, frame: [usize; 2], at: [f64; 2]) -> [f64; 2] {
        let moved = self.point(frame, at);
        match self {
            Geometry::Warp { warp, .. } if !warp.deformation.shows(moved, at) => [-1.0; 2],
            _ => moved,
        }
    }

    fn bounds(&self, frame: [usize; 2], [x0, y0, x1, y1]: [f64; 4]) -> [f64; 4] {
        let steps = if matches!(self, Geometry::Warp { warp, .. } if !warp.deformation.keeps_lines()) { 8 } else { 1 };
        let between = |low: f64, high: f64, step: u32| low + (high - low) * f64::from(step) / f64::from(steps);
        let outline = (0..steps).flat_map(|i| {
            [[between(x0, x1, i), y0], [x1, between(y0, y1, i)], [between(x1, x0, i), y1], [x0, between(y1, y0, i)]]
        });
        match self {
            Geometry::Warp { warp: Warp { deformation, .. }, size } if steps > 1 => {
                let found =
                    outline.map(|at| (deformation.point(at), at)).filter(|&(moved, at)| deformation.shows(moved, at));
                deformation.grown_over([x0, y0, x1, y1], bounds_of(found.map(|(moved, _)| moved)), *size)
            }
            _ => bounds_of(outline.map(|at| self.point(frame, at))),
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

    /// A mask that lies at `origin` in the mirrored plane, with nothing around it.
    fn lone_mask(&self, mask: &Image, origin: [isize; 2], rules: &Raster) -> Image {
        let (finer, fill) = (|size: &[usize; 2]| size.map(|side| side * rules.scale), vec![0.0; mask.channels()]);
        match self {
            Geometry::Extend { corner, size, .. } => {
                mask.padded([0, 1].map(|axis| corner[axis] * rules.scale as isize - origin[axis]), finer(size), &fill)
            }
            Geometry::Warp { size, warp } => mask.warp(
                finer(size),
                Warp {
                    scale: rules.scale,
                    origin,
                    ..Warp::new(warp.deformation.clone(), Sampling::Nearest, Border::Constant, fill)
                },
            ),
            Geometry::Window { .. } | Geometry::Orient(_) | Geometry::Resize { .. } => self.image(mask, rules),
        }
    }

    fn is_mirror(&self) -> bool {
        matches!(self, Geometry::Orient(turn) if turn.transposed ^ turn.flip_y ^ turn.flip_x)
    }

    fn image(&self, image: &Image, rules: &Raster) -> Image {
        let finer = |size: &[usize; 2]| size.map(|side| side * rules.scale);
        match self {
            Geometry::Window { corner, size, fill } => {
                let fill = rules.fill.as_ref().unwrap_or(fill);
                image.padded(corner.map(|at| at * rules.scale as isize), finer(size), fill)
            }
            Geometry::Extend { corner, size, border } => {
                image.extended(corner.map(|at| at * rules.scale as isize), finer(size), *border)
            }
            Geometry::Warp { size, warp } => {
                let sampling = warp.sampling_for(rules.interpolation);
                let fill = rules.fill.as_ref().unwrap_or(&warp.fill).clone();
                image.warp(finer(size), Warp { sampling, fill, scale: rules.scale, ..warp.clone() })
            }
            Geometry::Orient(orientation) => image.select(orientation.selection(image.size())),
            Geometry::Resize { size, interpolation, antialias } => {
                image.resize(finer(size), rules.interpolation.unwrap_or(*interpolation), *antialias)
            }
        }
    }

    pub fn apply(&self, value: &mut Value) {
        match (value, self) {
            (Value::Raster(raster), _) => raster.image = self.image(&raster.image, raster),
            (Value::Instances { masks, blank, origins }, _) => {
                let mut origins = origins.drain(..);
                for mask in masks {
                    *mask = origins
                        .next()
                        .map_or_else(|| self.image(mask, blank), |origin| self.lone_mask(mask, origin, blank));
                }
                blank.image = self.image(&blank.image, blank);
            }
            (Value::Boxes(boxes), _) => {
                let frame = boxes.frame;
                boxes.follow(self.size_after(frame), |corners| self.bounds(frame, corners));
            }
            (Value::Keypoints(keypoints), _) => {
                let frame = keypoints.frame;
                keypoints.follow(self.size_after(frame), self.is_mirror(), |at| self.keypoint(frame, at));
            }
            (Value::Positions(positions), Geometry::Orient(_)) => {
                let moved = |at: &[f32; 2]| self.point([1, 1], at.map(f64::from)).map(|at| at as f32);
                let moved: Vec<[f32; 2]> = positions.buffer.elements().iter().map(moved).collect();
                *positions = Arc::new(Tensor::from_slice(positions.shape.clone(), moved.as_flattened()));
            }
            (Value::Gradients(gradients), Geometry::Orient(orientation)) => {
                *gradients = gradients.map(orientation.of_gradients(gradients.channels()));
            }
            (Value::Views(views), _) => views.iter_mut().for_each(|view| self.apply(view)),
            // The type checker lets no other geometry reach points.
            (Value::Positions(_) | Value::Gradients(_) | Value::Values(_) | Value::Array(_), _) => {}
        }
    }
}
