use crate::kernels::pixel::reduce::Moments;
use crate::ops::Distribution;
use crate::ops::prelude::*;
use crate::plan::image::spaces::on_unit;
use std::array::from_fn;

/// AlexNet's lighting noise: moves RGB colours along their principal components, each by a draw times its variance.
/// Variances are those of values in 0..1. The result is clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PcaLighting {
    /// Drawn for each component: all pixels move alike along it.
    #[default(Random::From(Distribution::Normal { mean: 0.0, std: 0.1, min: None, max: None }))]
    pub shift: Random,
    /// Drawn for each component: pixels move along it in proportion to their distance from the image's mean.
    #[default(Random::Constant(0.0))]
    pub stretch: Random,
    /// Whose components they are.
    pub components: Components,
}

/// Where principal components come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Components {
    /// Each image's own.
    #[default]
    Image,
    /// ImageNet's, as in the published recipes.
    Imagenet,
}

/// A variance and its direction.
type Eigenpair = (f64, [f64; 3]);

const IMAGENET: [Eigenpair; 3] =
    [(0.2175, [0.5675, 0.5808, 0.5836]), (0.0188, [0.7192, -0.0045, -0.6948]), (0.0045, [0.4009, -0.814, 0.4203])];
const PAIRS: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];

/// The channels, then the sum of each pair, whose variance gives that pair's covariance.
fn with_pairs() -> Map {
    let row = |channels: &[usize]| (0..3).map(|channel| f64::from(channels.contains(&channel))).collect();
    Map::Matrix((0..3).map(|channel| row(&[channel])).chain(PAIRS.map(|pair| row(&pair))).collect())
}

/// By Jacobi's rotations. The largest variance comes first, and each direction has no negative red.
fn principal(moments: &[Moments]) -> [Eigenpair; 3] {
    let mut matrix: [[f64; 3]; 3] = from_fn(|i| [moments[i].variance(); 3]);
    for ([i, j], sum) in PAIRS.into_iter().zip(&moments[3..]) {
        let covariance = (sum.variance() - matrix[i][i] - matrix[j][j]) / 2.0;
        matrix[i][j] = covariance;
        matrix[j][i] = covariance;
    }
    let mut directions: [[f64; 3]; 3] = from_fn(|i| from_fn(|j| f64::from(i == j)));
    for [i, j] in PAIRS.into_iter().cycle().take(18) {
        let (sin, cos) = libm::sincos(0.5 * libm::atan2(2.0 * matrix[i][j], matrix[i][i] - matrix[j][j]));
        let turn = |a: f64, b: f64| (cos * a + sin * b, cos * b - sin * a);
        for rows in [&mut matrix, &mut directions] {
            (0..3).for_each(|k| (rows[i][k], rows[j][k]) = turn(rows[i][k], rows[j][k]));
        }
        matrix.iter_mut().for_each(|row| (row[i], row[j]) = turn(row[i], row[j]));
    }
    let mut found: [Eigenpair; 3] = from_fn(|k| (matrix[k][k], directions[k].map(|x| x * directions[k][0].signum())));
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found
}

fn lighting(components: [Eigenpair; 3], [shifts, stretches]: [[f64; 3]; 2], means: [f64; 3]) -> Vec<Map> {
    let along = |draws: [f64; 3], term: &dyn Fn([f64; 3]) -> f64| -> f64 {
        components.iter().zip(draws).map(|(&(variance, direction), draw)| draw * variance * term(direction)).sum()
    };
    let stretch = |to: usize, from: usize| along(stretches, &|direction| direction[to] * direction[from]);
    let level = |to: usize| {
        let centring: f64 = (0..3).map(|from| stretch(to, from) * means[from]).sum();
        Level { bias: along(shifts, &|direction| direction[to]) - centring, ..Level::clamp(UNIT) }
    };
    let rows = (0..3).map(|to| (0..3).map(|from| f64::from(to == from) + stretch(to, from)).collect());
    let matrix = (stretches != [0.0; 3]).then(|| Map::Matrix(rows.collect()));
    matrix.into_iter().chain([Map::Levels((0..3).map(level).collect())]).collect()
}

impl Operator for PcaLighting {
    const NAME: &str = "pca lighting";
    const EXAMPLE: &str = "{shift: {name: normal, mean: 0, std: 0.1}, components: imagenet}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    const KNOWN_AS: &[&str] = &["fancy pca", "lighting"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("alpha", "shift"), ("alphastd", "shift")];
    type Draws = NamedPair<[f64; 3], [f64; 3]>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters([("shift", &self.shift, ANY), ("stretch", &self.stretch, ANY)]);
        step.warn_if_one_sided([("shift", &self.shift), ("stretch", &self.stretch)]);
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let [shifts, stretches] = [&self.shift, &self.stretch].map(|key| from_fn(|_| key.draw(&mut sample.rng, ANY)));
        Ok(NamedPair(["shift", "stretch"], shifts, stretches))
    }

    fn lower(&self, &NamedPair(_, shifts, stretches): &Self::Draws, sample: &mut Lower) -> Outcome {
        let draws = [shifts, stretches];
        let means = |moments: &[Moments]| from_fn(|k| moments[k].mean);
        sample.images_by_statistics(|image, measured, field| {
            let measured = colour::rescale(measured, field.black_and_white(), UNIT);
            on_unit(image, field.black_and_white(), |unit| match self.components {
                Components::Image => {
                    unit.map_by(&measured.map(with_pairs()), false, move |of| lighting(principal(of), draws, means(of)))
                }
                Components::Imagenet if stretches == [0.0; 3] => {
                    lighting(IMAGENET, draws, [0.0; 3]).into_iter().fold(unit.clone(), |image, map| image.map(map))
                }
                Components::Imagenet => unit.map_by(&measured, true, move |of| lighting(IMAGENET, draws, means(of))),
            })
        })
    }
}
