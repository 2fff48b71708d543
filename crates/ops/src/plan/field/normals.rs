//! Maps whose values are directions in space. They turn and flip with the picture, and no change of size touches them.

use super::geometry::Geometry;
use super::reflections::is_flipped_at;
use crate::array::DType;
use crate::plan::image::Image;
use crate::plan::image::map::{Level, Map};
use crate::plan::image::warp::Border;

/// How a map's three channels stand for a direction.
#[derive(Clone, Copy)]
pub struct Normals {
    /// The value that stands for 0.
    pub zero: f64,
    /// The second channel points up in the picture, against the rows.
    pub is_y_up: bool,
}

/// The turn, with or without a mirror, that is nearest to a linear map.
fn nearest_turn([[a, b], [c, d]]: [[f64; 2]; 2]) -> [[f64; 2]; 2] {
    let hand = (a * d - b * c).signum();
    let length = libm::hypot(a + hand * d, c - hand * b);
    let cos = (a + hand * d) / length;
    let sin = (c - hand * b) / length;
    [[cos, -hand * sin], [sin, hand * cos]]
}

impl Geometry {
    /// How it turns directions in the picture's plane. `None` unless it is affine.
    pub fn turn(&self, canvas: [usize; 2]) -> Option<[[f64; 2]; 2]> {
        self.matrix(canvas)?.linear_part().map(nearest_turn)
    }
}

impl Normals {
    /// `moved` takes the pixels to their places. The type checker lets only affine geometry reach here.
    pub(super) fn follow(
        self,
        geometry: &Geometry,
        image: &Image,
        scale: usize,
        moved: impl Fn(&Image) -> Image,
    ) -> Image {
        let canvas = image.size().map(|side| side / scale);
        let Some([[a, b], [c, d]]) = geometry.turn(canvas) else { return moved(image) };
        let [b, c] = if self.is_y_up { [-b, -c] } else { [b, c] };
        if geometry.border() == Border::Mirror {
            return self.turned(&self.flipped_in_mirrors(geometry, &moved(image), canvas, scale), [[a, b], [c, d]]);
        }
        // Before the move, so that the fill stays as it is.
        moved(&self.turned(image, [[a, b], [c, d]]))
    }

    fn turned(self, image: &Image, turn: [[f64; 2]; 2]) -> Image {
        let about_zero = |gain: f64| Level::linear(gain, self.zero * (1.0 - gain));
        let shifted = |image: &Image, by: f64| image.map(Map::uniform(Level::linear(1.0, by), 3));
        match turn {
            [[1.0, 0.0], [0.0, 1.0]] => image.clone(),
            [[x, 0.0], [0.0, y]] => image.map(Map::Levels([x, y, 1.0].map(about_zero).into())),
            [[a, b], [c, d]] => {
                let matrix = Map::Matrix(vec![vec![a, b, 0.0], vec![c, d, 0.0], vec![0.0, 0.0, 1.0]]);
                shifted(&shifted(image, -self.zero).map(matrix), self.zero)
            }
        }
    }

    /// `image` has been moved, and its vectors have not been turned yet.
    fn flipped_in_mirrors(self, geometry: &Geometry, image: &Image, canvas: [usize; 2], scale: usize) -> Image {
        let geometry = geometry.clone();
        let width = image.shape.width;
        image.opaque(image.size(), DType::F32, move |_, input, out| {
            out.copy_from_slice(input);
            for (i, vector) in bytemuck::cast_slice_mut::<u8, f32>(out).chunks_exact_mut(3).enumerate() {
                let source = geometry.source(canvas, [i % width, i / width].map(|at| (at as f64 + 0.5) / scale as f64));
                for axis in (0..2).filter(|&axis| is_flipped_at(source[axis] * scale as f64, canvas[1 - axis] * scale))
                {
                    vector[axis] = (2.0 * self.zero) as f32 - vector[axis];
                }
            }
        })
    }
}
