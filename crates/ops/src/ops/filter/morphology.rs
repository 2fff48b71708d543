use crate::array::Shape;
use crate::kernels::filter::extremes::{Extremes, extremes};
use crate::ops::prelude::*;

/// Grows or shrinks what is bright in images, and the higher ids in masks. What lies outside the picture does not count.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Morphology {
    /// What each pixel becomes.
    pub operation: Operation,
    /// The side of the neighbourhood in pixels, up to 255. An even one reaches farther up and to the left.
    #[default(Random::Constant(3.0))]
    #[schemars(extend("rounding" = "whole"))]
    pub size: Random,
    /// Its width, if `size` is only its height.
    #[schemars(extend("rounding" = "whole"))]
    pub width: Option<Random>,
    /// Its shape.
    pub shape: Neighbourhood,
}

/// What morphology makes of a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Operation {
    /// The largest of its neighbourhood.
    #[default]
    Dilate,
    /// The smallest of its neighbourhood.
    Erode,
    /// Erodes, then dilates: small bright things go.
    Open,
    /// Dilates, then erodes: small dark gaps close.
    Close,
}

/// The pixels around one, as in OpenCV.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Neighbourhood {
    /// Round. At a size of 3 it is a cross.
    #[default]
    Ellipse,
    /// With its corners.
    Rectangle,
}

const SIDE: Domain = [1.0, 255.0];

impl Neighbourhood {
    /// `[dy, dx]` of the neighbours, for each of the passes that together reach them all.
    fn passes(self, size: [usize; 2]) -> Vec<Vec<[isize; 2]>> {
        let [rows, columns] = size.map(|side| -(side as isize / 2)..side.div_ceil(2) as isize);
        let [down, across] = size.map(|side| (side / 2) as f64);
        let is_inside = |&[dy, dx]: &[isize; 2]| {
            let share = if dy == 0 { 1.0 } else { (1.0 - (dy * dy) as f64 / (down * down)).sqrt() };
            dx.abs() as f64 <= (across * share).round_ties_even()
        };
        let mut passes: Vec<Vec<_>> = match self {
            Neighbourhood::Rectangle => vec![rows.map(|dy| [dy, 0]).collect(), columns.map(|dx| [0, dx]).collect()],
            Neighbourhood::Ellipse => {
                vec![rows.flat_map(|dy| columns.clone().map(move |dx| [dy, dx])).filter(is_inside).collect()]
            }
        };
        passes.iter_mut().for_each(|offsets| offsets.retain(|&offset| offset != [0, 0]));
        passes.retain(|offsets| !offsets.is_empty());
        passes
    }
}

impl Operator for Morphology {
    const NAME: &str = "morphology";
    const EXAMPLE: &str = "{operation: erode, size: [2, 5]}";
    const TOUCHES: Touches = Touches::ImagesAnd { masks: true, objects: false };
    const KNOWN_AS: &[&str] = &["morphological", "dilate", "dilation", "erode", "erosion"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("scale", "size"), ("kernel size", "size")];
    type Draws = [usize; 2];

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("size", self.size.check_whole(SIDE));
        step.report("width", self.width.as_ref().map_or(Ok(()), |width| width.check_whole(SIDE)));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let height = self.size.draw_whole(&mut sample.rng, SIDE);
        Ok([height, self.width.as_ref().map_or(height, |width| width.draw_whole(&mut sample.rng, SIDE))])
    }

    fn lower(&self, &size: &Self::Draws, sample: &mut Lower) -> Outcome {
        // The second half turns the neighbourhood round, so that an even one shifts nothing.
        let halves: &[(bool, isize)] = match self.operation {
            Operation::Dilate => &[(true, 1)],
            Operation::Erode => &[(false, 1)],
            Operation::Open => &[(false, 1), (true, -1)],
            Operation::Close => &[(true, 1), (false, -1)],
        };
        let mut passes = Vec::new();
        for &(largest, sign) in halves {
            for offsets in self.shape.passes(size) {
                let offsets = offsets.iter().map(|offset| offset.map(|along| along * sign)).collect();
                passes.push(Arc::new(Extremes { offsets, largest }));
            }
        }
        sample.images(|image, field| {
            // A mask's channels are the bytes of its ids.
            let (dtype, shape) = match field.dtype.filter(|_| field.kind == Kind::Mask) {
                Some(ids) => (ids, Shape::new(image.size(), 1)),
                None => (image.dtype, image.shape),
            };
            passes.iter().cloned().fold(image.clone(), |image, how| {
                image.opaque(image.size(), image.dtype, move |isa, input, out| {
                    extremes(isa, &how, dtype, shape, input, out)
                })
            })
        })
    }
}
