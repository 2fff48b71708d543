use super::target::{boxes_left, needs_boxes};
use crate::ops::prelude::*;
use crate::plan::image::warp::bounds_of;

/// Cuts out a window that holds every box: each edge lies anywhere between the boxes and the picture's edge.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SafeCrop {
    /// The share of the height and width of the boxes' union that may be cut off, half at each end. With no box, the
    /// window has the picture's shape, and is smaller by up to this share.
    #[schemars(range(min = 0, max = 1))]
    pub erosion: f64,
}

impl Operator for SafeCrop {
    const NAME: &str = "safe crop";
    const EXAMPLE: &str = "{erosion: 0.2}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["bbox safe crop", "sized bbox safe crop"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("erosion rate", "erosion")];
    type Draws = Window;

    fn check(&self, step: &mut Check) -> Outcome {
        needs_boxes(step, "boxes", "declare them in `inputs`, or use `random crop`")?;
        step.change_size(|_| Extent::Open);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Window> {
        let union = bounds_of(boxes_left(sample).into_iter().flat_map(|[x0, y0, x1, y1]| [[x0, y0], [x1, y1]]));
        let image = sample.size;
        let rng = &mut sample.rng;
        if union[0] > union[2] {
            let share = rng.between(1.0 - self.erosion, 1.0);
            return Ok(Window::placed(rng, image.map(|side| ((side as f64 * share).round() as usize).max(1)), image));
        }
        let [rows, columns] = [0, 1].map(|axis| {
            let [low, high] = [1, 3].map(|end| union[end - axis]);
            let cut = (high - low) * self.erosion / 2.0;
            let first = (rng.between(0.0, low + cut) as usize).min(image[axis] - 1);
            first..(rng.between(high - cut, image[axis] as f64).ceil() as usize).clamp(first + 1, image[axis])
        });
        Ok(Window { corner: [rows.start as isize, columns.start as isize], size: [rows.len(), columns.len()] })
    }

    fn lower(&self, window: &Window, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::crop(window.corner.map(|at| at as usize), window.size))
    }
}
