use super::target::{boxes_left, needs_boxes};
use crate::ops::prelude::*;
use crate::plan::field::oriented::area;

/// SSD's crop, as in torchvision: a window that overlaps some box enough. Boxes whose centres are outside it go.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct IouCrop {
    /// Each side of the window, as a fraction of the image's.
    #[default(Random::Between([0.3, 1.0]))]
    pub scale: Random,
    /// The lowest and highest width over height of the window.
    #[default([0.5, 2.0])]
    pub ratio: [f64; 2],
    /// The least intersection over union is drawn from these. 1 leaves the sample as it is.
    #[default(vec![0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0])]
    #[schemars(length(min = 1), inner(range(min = 0, max = 1)))]
    pub overlaps: Vec<f64>,
    /// The windows that are tried for one overlap. After 50 overlaps, or with no box, the sample stays as it is.
    #[default(40)]
    #[schemars(range(min = 1, max = 1000))]
    pub trials: usize,
}

fn edges(window: &Window) -> [f64; 4] {
    let [top, left] = window.corner.map(|at| at as f64);
    let [height, width] = window.size.map(|side| side as f64);
    [left, top, left + width, top + height]
}

fn holds_centre(edges: [f64; 4], corners: [f64; 4]) -> bool {
    (0..2).all(|axis| {
        2.0 * edges[axis] < corners[axis] + corners[axis + 2]
            && corners[axis] + corners[axis + 2] < 2.0 * edges[axis + 2]
    })
}

impl IouCrop {
    fn attempt(&self, rng: &mut Rng, image: [usize; 2], boxes: &[[f64; 4]], least: f64) -> Option<Window> {
        let size = image.map(|side| (side as f64 * self.scale.draw(rng, UNIT)) as usize);
        let window = Window::placed(rng, size, image);
        let edges = edges(&window);
        let overlaps = |&corners: &[f64; 4]| {
            let common =
                area(std::array::from_fn(|k| if k < 2 { corners[k].max(edges[k]) } else { corners[k].min(edges[k]) }));
            holds_centre(edges, corners) && common >= least * (area(corners) + area(edges) - common)
        };
        let has_ratio = (self.ratio[0]..=self.ratio[1]).contains(&(size[1] as f64 / size[0] as f64));
        (has_ratio && boxes.iter().any(overlaps)).then_some(window)
    }
}

impl Operator for IouCrop {
    const NAME: &str = "iou crop";
    const EXAMPLE: &str = "{scale: [0.3, 1.0]}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = Option<Window>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("scale", self.scale.check(UNIT));
        step.report("ratio", check_order(self.ratio));
        needs_boxes(step, "boxes", "declare them in `inputs`, or use `random resized crop`")?;
        step.change_size(|_| Extent::Open);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let boxes = boxes_left(sample);
        for _ in 0..if boxes.is_empty() { 0 } else { 50 } {
            let least = self.overlaps[sample.rng.below(self.overlaps.len())];
            if least >= 1.0 {
                break;
            }
            if let Some(window) =
                (0..self.trials).find_map(|_| self.attempt(&mut sample.rng, sample.size, &boxes, least))
            {
                return Ok(Some(window));
            }
        }
        Ok(None)
    }

    fn lower(&self, window: &Self::Draws, sample: &mut Lower) -> Outcome {
        let Some(window) = window else { return Ok(()) };
        sample.each(|value, _| {
            let items = value.boxes_mut().into_iter().flat_map(|boxes| &mut boxes.items);
            items.filter(|item| !holds_centre(edges(window), item.corners)).for_each(|item| item.visibility = 0.0);
            Ok(())
        })?;
        sample.geometry(&Geometry::padded(window.corner, window.size, Border::Constant, vec![0.0]))
    }
}
