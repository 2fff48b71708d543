//! Geometry, applied to every kind of field here, once, for all operators; and the way back.

use super::geometry::{Geometry, Orientation};
use super::history::{Inverse, Move};
use super::value::{Raster, Value};
use crate::array::{DType, Tensor};
use crate::plan::image::Image;
use crate::plan::image::map::Map;
use crate::plan::image::warp::{Border, Sampling, Warp};
use std::sync::Arc;

impl Orientation {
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

impl Geometry {
    /// A mask that lies at `origin` in the mirrored plane, with nothing around it.
    fn lone_mask(&self, mask: &Image, origin: [isize; 2], rules: &Raster) -> Image {
        let finer = |size: &[usize; 2]| size.map(|side| side * rules.scale);
        let fill = vec![0.0; mask.channels()];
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

    fn image(&self, image: &Image, rules: &Raster) -> Image {
        let finer = |size: &[usize; 2]| size.map(|side| side * rules.scale);
        match self {
            Geometry::Window { corner, size, fill } => {
                image.padded(corner.map(|at| at * rules.scale as isize), finer(size), rules.outside(fill))
            }
            Geometry::Extend { corner, size, border } => {
                image.extended(corner.map(|at| at * rules.scale as isize), finer(size), *border)
            }
            Geometry::Warp { size, warp } => {
                let sampling = warp.sampling_for(rules.interpolation);
                let fill = rules.outside(&warp.fill).to_vec();
                image.warp(finer(size), Warp { sampling, fill, scale: rules.scale, ..warp.clone() })
            }
            Geometry::Orient(orientation) => image.select(orientation.selection(image.size())),
            Geometry::Resize { size, interpolation, antialias } => {
                image.resize(finer(size), rules.interpolation.unwrap_or(*interpolation), *antialias)
            }
        }
    }

    pub fn apply(&self, value: &mut Value) {
        if let Some((canvas, history)) = value.canvas().zip(value.history_mut()) {
            history.add(canvas, self);
        }
        match (value, self) {
            (Value::Raster(raster), _) if raster.holds_vectors => {
                raster.image = self.vectors(&raster.image, raster.scale, |image| self.image(image, raster))
            }
            (Value::Raster(raster), _) => {
                let moved = |image: &Image| self.image(image, raster);
                raster.image = match raster.normals {
                    Some(normals) => normals.follow(self, &raster.image, raster.scale, moved),
                    None => moved(&raster.image),
                }
            }
            (Value::Instances { masks, blank, origins }, _) => {
                let mut origins = origins.drain(..);
                for mask in masks {
                    *mask = origins
                        .next()
                        .map_or_else(|| self.image(mask, blank), |origin| self.lone_mask(mask, origin, blank));
                }
                blank.image = self.image(&blank.image, blank);
            }
            (Value::Annotation(annotation), _) => {
                annotation.coordinates.follow(self, annotation.canvas);
                annotation.canvas = self.size_after(annotation.canvas);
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

/// Step by step, so that padding is cut off before anything is resampled.
fn undo_pixels(moves: &[Move], raster: &Raster, is_map: bool) -> Image {
    let ones = Image::filled(raster.image.size(), vec![1.0], DType::U8);
    let mut shown = Value::Raster(Raster { scale: raster.scale, ..Raster::mask(ones, DType::U8, 0.0) });
    let mut pixels = Value::Raster(raster.clone());
    for (canvas, geometry) in moves.iter().rev() {
        let back = geometry.inverse(*canvas);
        back.apply(&mut shown);
        back.with_edges().apply(&mut pixels);
    }
    let (Value::Raster(shown), Value::Raster(pixels)) = (shown, pixels) else { return raster.image.clone() };
    let fill = if is_map { &[f32::NAN] } else { raster.outside(&[0.0]) };
    let fill = fill.iter().cycle().take(pixels.image.channels()).copied().collect();
    Image::filled(pixels.image.size(), fill, pixels.image.dtype).overlaid(pixels.image, shown.image, [0, 0])
}

/// Undoes the moves. A map gets NaN where the output shows nothing.
pub fn undo(moves: &[Move], value: &mut Value, is_map: bool) {
    let Some(inverse) = Inverse::of(moves) else { return };
    if let Value::Raster(raster) = value {
        raster.image = undo_pixels(moves, raster, is_map);
    } else if let Value::Annotation(annotation) = value {
        annotation.coordinates.undo(&inverse);
        annotation.canvas = inverse.canvas;
    }
}
