use crate::ops::prelude::*;
use crate::plan::image::warp::Sampling;
use crate::plan::{Combination, Primitive, Warp};

/// ImageNet-C's zoom blur: the mean of the image and of copies that are enlarged about the centre by 1, `1 + step`,
/// and so on below `factor`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ZoomBlur {
    /// Where the enlargements end, from 1 to 4.
    #[default(Random::Between([1.0, 1.31]))]
    pub factor: Random,
    /// From one enlargement to the next.
    #[default(Random::Between([0.01, 0.03]))]
    pub step: Random,
}

/// The terms of a sum may all be in memory at once, so one of more values than this is made of shorter ones.
const MOST_VALUES: usize = 1 << 24;

fn sum(terms: &[(f32, Image)]) -> Image {
    let most_terms = (MOST_VALUES / terms[0].1.shape.elements().max(1)).clamp(4, 32);
    let part = |terms: &[(f32, Image)]| if let [only] = terms { only.clone() } else { (1.0, sum(terms)) };
    let (weights, parts) = terms.chunks(most_terms.pow((terms.len() - 1).ilog(most_terms))).map(part).unzip();
    Image::new(terms[0].1.shape, DType::F32, Primitive::Combine(parts, Combination::Sum(weights)))
}

impl ZoomBlur {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("factor", &self.factor, [1.0, 4.0]), ("step", &self.step, [0.001, 3.0])]
    }
}

impl Operator for ZoomBlur {
    const NAME: &str = "zoom blur";
    const EXAMPLE: &str = "{factor: [1.1, 1.3], step: 0.02}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("max factor", "factor"), ("step factor", "step")];
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [factor, step] = draws.values();
        let copies = ((factor - 1.0) / step - 1e-9).ceil() as usize;
        if copies < 2 {
            return Ok(());
        }
        sample.images(|image, _| {
            let size = image.size();
            let share = 1.0 / (copies + 1) as f32;
            let enlarged = |copy: usize| {
                let zoom = Matrix::turn_and_shear(0.0, [0.0; 2], 1.0 + copy as f64 * step).between_centres(size, size);
                let warp = Warp::new(Deformation::projective(zoom), Sampling::Bilinear, Border::Edge, vec![0.0]);
                (share, image.warp(size, warp))
            };
            sum(&(1..copies).map(enlarged).chain([(2.0 * share, image.clone())]).collect::<Vec<_>>())
        })
    }
}
