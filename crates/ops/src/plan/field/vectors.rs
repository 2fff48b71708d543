//! Maps whose values are shifts in pixels, and so turn, flip and scale with the picture.

use super::geometry::Geometry;
use super::reflections::is_flipped_at;
use crate::array::DType;
use crate::plan::image::Image;
use crate::plan::image::map::{Level, Map};
use crate::plan::image::warp::Border;

impl Geometry {
    /// Whether the two ends of a horizontal shift stay in one row.
    pub fn keeps_rows(&self, canvas: [usize; 2]) -> bool {
        self.matrix(canvas).is_some_and(|matrix| matrix.0[1][0] == 0.0 && matrix.0[2][0] == 0.0)
    }

    /// `image` holds `(dx, dy)`, or `dx` alone. `moved` takes its pixels to their places.
    pub(super) fn vectors(&self, image: &Image, scale: usize, moved: impl Fn(&Image) -> Image) -> Image {
        let canvas = image.size().map(|side| side / scale);
        let channels = image.channels();
        match self.matrix(canvas).and_then(|matrix| matrix.linear_part()).filter(|_| self.border() != Border::Mirror) {
            Some([[1.0, 0.0], [0.0, 1.0]]) => moved(image),
            // Before the move, so that the fill stays as it is.
            Some([[a, b], [c, d]]) if channels == 1 || [b, c] == [0.0; 2] => moved(
                &image.map(Map::Levels([a, d][..channels].iter().map(|&gain| Level::linear(gain, 0.0)).collect())),
            ),
            Some(rows) => moved(&image.map(Map::Matrix(rows.map(Vec::from).into()))),
            None => self.move_each_tip(&moved(image), canvas, scale as f64),
        }
    }

    /// Where vectors change from place to place: each one's tip goes where the geometry takes that point.
    fn move_each_tip(&self, image: &Image, canvas: [usize; 2], scale: f64) -> Image {
        let geometry = self.clone();
        let width = image.shape.width;
        let channels = image.channels();
        image.opaque(image.size(), DType::F32, move |_, input, out| {
            let out: &mut [f32] = bytemuck::cast_slice_mut(out);
            bytemuck::cast_slice_mut(out).copy_from_slice(input);
            for (i, vector) in out.chunks_exact_mut(channels).enumerate() {
                let at = [i % width, i / width].map(|at| (at as f64 + 0.5) / scale);
                let source = geometry.source(canvas, at);
                let is_outside = (0..2).any(|axis| !(0.0..canvas[1 - axis] as f64).contains(&source[axis]));
                if (is_outside && geometry.border() == Border::Constant) || !vector.iter().all(|part| part.is_finite())
                {
                    continue;
                }
                let tip = [0, 1].map(|axis| {
                    let is_flipped =
                        geometry.border() == Border::Mirror && is_flipped_at(source[axis], canvas[1 - axis]);
                    let shift = vector.get(axis).map_or(0.0, |&shift| f64::from(shift)) / scale;
                    source[axis] + if is_flipped { -shift } else { shift }
                });
                let tip = geometry.point(canvas, tip);
                (0..channels).for_each(|axis| vector[axis] = ((tip[axis] - at[axis]) * scale) as f32);
            }
        })
    }
}
