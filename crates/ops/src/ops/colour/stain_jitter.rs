use crate::ops::prelude::*;
use crate::plan::image::formulas::{dot, transform};
use crate::plan::image::spaces::on_unit;
use std::array::from_fn;
use std::f64::consts::LOG2_E;

/// For slides of tissue: splits RGB into amounts of stains by optical density, `-ln(value)`, changes each amount, and
/// mixes them again.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StainJitter {
    /// One to three stains, each as its density in red, green and blue. The default is Ruifrok's haematoxylin and eosin.
    #[default(vec![[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]])]
    #[schemars(length(min = 1, max = 3))]
    pub stains: Vec<[f64; 3]>,
    /// Drawn for each stain: a factor on its amount.
    #[default(Random::Between([0.8, 1.2]))]
    pub scale: Random,
    /// Drawn for each stain: added to its amount.
    #[default(Random::Between([-0.05, 0.05]))]
    pub shift: Random,
    /// Pixels whose grey reaches this fraction of white are bare glass, and keep their amounts. Default: none are.
    #[schemars(range(min = 0, max = 1))]
    pub background: Option<f64>,
    /// `false` drops the density that the stains do not explain, as Albumentations does.
    #[default(true)]
    pub residual: bool,
}

/// On logarithms of the channels.
#[derive(Clone, Copy)]
struct Restaining {
    tissue: [[f32; 3]; 3],
    shift: [f32; 3],
    glass: [[f32; 3]; 3],
    background: f32,
}

/// Black would have an endless density.
const DARKEST: f32 = 1e-6;

impl Formula<3, 3> for Restaining {
    const NAME: &str = "stains";

    #[inline(always)]
    fn at<N: Number>(&self, rgb: [N; 3]) -> [N; 3] {
        let grey = dot([0.299, 0.587, 0.114], rgb);
        let mut channels = rgb;
        for channel in &mut channels {
            *channel = channel.most(N::of(DARKEST)).logarithm();
        }
        let tissue = transform(&self.tissue, channels);
        let glass = transform(&self.glass, channels);
        for k in 0..3 {
            let power = grey.below(N::of(self.background), tissue[k] + N::of(self.shift[k]), glass[k]);
            channels[k] = power.within(-126.0, 0.0).exponential();
        }
        channels
    }
}

impl StainJitter {
    /// For each stain, the weights that give its amount from a density: the rows of the pseudo-inverse. Each is the
    /// part of its stain that is square to the others. `None` if a stain has no such part.
    fn unmixing(&self) -> Option<Vec<[f64; 3]>> {
        let inner = |a: [f64; 3], b: [f64; 3]| (0..3).map(|k| a[k] * b[k]).sum::<f64>();
        let less = |a: [f64; 3], b: &[f64; 3]| from_fn(|k| a[k] - b[k] * inner(a, *b) / inner(*b, *b));
        let row = |(own, &stain): (usize, &[f64; 3])| {
            let mut others: Vec<[f64; 3]> = Vec::new();
            for (_, &other) in self.stains.iter().enumerate().filter(|(k, _)| *k != own) {
                others.push(others.iter().fold(other, less));
            }
            let part = others.iter().fold(stain, less);
            (inner(part, part) > 1e-6 * inner(stain, stain)).then(|| part.map(|x| x / inner(part, part)))
        };
        self.stains.iter().enumerate().map(row).collect()
    }
}

impl Operator for StainJitter {
    const NAME: &str = "stain jitter";
    const EXAMPLE: &str = "{scale: [0.8, 1.2], shift: [-0.05, 0.05]}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    const KNOWN_AS: &[&str] = &["he stain", "hed jitter", "stain augmentation"];
    /// `[scale, shift]` of each stain.
    type Draws = Vec<[f64; 2]>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters([("scale", &self.scale, NOT_NEGATIVE), ("shift", &self.shift, ANY)]);
        step.warn_if_one_sided([("shift", &self.shift)]);
        let fix = "give up to three stains, none of them zero or a mix of the others";
        step.report("stains", self.unmixing().map(drop).ok_or(Problem::new("these stains cannot be told apart", fix)));
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let rng = &mut sample.rng;
        Ok(self.stains.iter().map(|_| [self.scale.draw(rng, NOT_NEGATIVE), self.shift.draw(rng, ANY)]).collect())
    }

    fn lower(&self, changes: &Self::Draws, sample: &mut Lower) -> Outcome {
        let unmixing = self.unmixing().unwrap_or_default();
        let kept = f64::from(self.residual);
        let matrix = |scale: &dyn Fn(usize) -> f64| {
            from_fn(|to| {
                from_fn(|from| {
                    let term = |(k, row): (usize, &[f64; 3])| self.stains[k][to] * (scale(k) - kept) * row[from];
                    (unmixing.iter().enumerate().map(term).sum::<f64>() + kept * f64::from(to == from)) as f32
                })
            })
        };
        let added = |to: usize| self.stains.iter().zip(changes).map(|(stain, its)| stain[to] * its[1]).sum::<f64>();
        let formula = Restaining {
            tissue: matrix(&|k| changes[k][0]),
            shift: from_fn(|to| (-added(to) * LOG2_E) as f32),
            glass: matrix(&|_| 1.0),
            background: self.background.map_or(f32::INFINITY, |share| share as f32),
        };
        sample.images(|image, field| on_unit(image, field.black_and_white(), |unit| unit.map(Map::formula(formula))))
    }
}
