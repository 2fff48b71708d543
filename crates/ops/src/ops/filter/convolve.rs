use super::square::Square;
use crate::ops::prelude::*;
use crate::plan::Stencil;

/// Filters with a drawn kernel, or with your own weights. Borders are mirrored. Nothing is clamped: `sinc` and `emboss`
/// overshoot, so follow them with `clip` to stay in the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Convolve {
    /// The kind of kernel. Its weights sum to 1.
    pub kernel: Kernel,
    /// In place of `kernel`: rows of weights, with odd sides. They are neither flipped nor normalised, as in OpenCV.
    #[schemars(length(min = 1))]
    pub weights: Option<Vec<Vec<f64>>>,
    /// For `gaussian`, `plateau` and `sinc`: the side in pixels, up to 255. A range gives its odd numbers.
    #[default(Random::Between([7.0, 21.0]))]
    #[schemars(extend("rounding" = "odd"))]
    pub size: Random,
    /// For `gaussian` and `plateau`: σ along x, in pixels.
    #[default(Random::Between([0.2, 3.0]))]
    pub sigma: Random,
    /// For `gaussian` and `plateau`: σ along y, in pixels. Default: the same as along x.
    #[serde(rename = "sigma y")]
    pub sigma_y: Option<Random>,
    /// With `sigma y`: turns the kernel, in degrees, clockwise.
    #[default(Random::Between([0.0, 180.0]))]
    pub angle: Random,
    /// For `gaussian` and `plateau`: β. Above 1 the top is flatter, and below 1 the tails are longer.
    #[default(Random::Constant(1.0))]
    pub beta: Random,
    /// For `gaussian` and `plateau`: a factor that is drawn for each weight.
    #[default(Random::Constant(1.0))]
    pub noise: Random,
    /// For `disc`: in whole pixels, up to 100.
    #[default(Random::Between([3.0, 10.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub radius: Random,
    /// For `disc`: the σ of a blur of its rim, in pixels.
    #[default(Random::Constant(0.0))]
    pub softness: Random,
    /// For `sinc`: the highest frequency that passes, in radians for each pixel, up to π.
    #[default(Random::Between([0.8, 1.6]))]
    pub cutoff: Random,
    /// For `emboss`: the depth of the relief.
    #[default(Random::Between([0.2, 0.7]))]
    pub strength: Random,
    /// The share of the result that is filtered. The rest is the image as it was.
    #[default(Random::Constant(1.0))]
    pub amount: Random,
}

/// A kind of kernel. `r` is the distance from its middle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kernel {
    /// `exp(-(r / σ)^2β / 2)`.
    #[default]
    Gaussian,
    /// `1 / (1 + (r / σ)^2β)`.
    Plateau,
    /// A lens that is out of focus.
    Disc,
    /// A sharp low-pass filter, which rings at edges.
    Sinc,
    /// A 3×3 relief that slopes to the lower right.
    Emboss,
}

/// The parameters that the kernel uses.
type Drawn = indexmap::IndexMap<&'static str, f64>;

const SIDE: Domain = [1.0, 255.0];
const NOISE: Domain = [1e-9, 1e9];
const RADIUS: Domain = [0.0, 100.0];

impl Convolve {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 8] {
        [
            ("sigma", &self.sigma, SIGMA),
            ("sigma y", self.sigma_y.as_ref().unwrap_or(&self.sigma), SIGMA),
            ("angle", &self.angle, ANY),
            ("beta", &self.beta, [0.0, 100.0]),
            ("softness", &self.softness, [0.0, 9.0]),
            // π, however it is rounded.
            ("cutoff", &self.cutoff, [0.0, 3.15]),
            ("strength", &self.strength, ANY),
            ("amount", &self.amount, ANY),
        ]
    }

    fn uses(&self, key: &str) -> bool {
        match self.kernel {
            _ if key == "amount" || key == "weights" => true,
            _ if self.weights.is_some() => false,
            _ if key == "kernel" => true,
            Kernel::Gaussian | Kernel::Plateau if key == "angle" || key == "sigma y" => self.sigma_y.is_some(),
            Kernel::Gaussian | Kernel::Plateau => ["size", "sigma", "beta", "noise"].contains(&key),
            Kernel::Disc => ["radius", "softness"].contains(&key),
            Kernel::Sinc => ["size", "cutoff"].contains(&key),
            Kernel::Emboss => key == "strength",
        }
    }

    fn square(&self, draws: &Drawn, mut rng: Rng) -> Square {
        let of = |key: &str| draws.get(key).copied().unwrap_or_default();
        let side = of("size") as usize;
        let beta = of("beta");
        let sigmas = [of("sigma"), of(if self.sigma_y.is_some() { "sigma y" } else { "sigma" })];
        let mut bell = |profile: fn(f64) -> f64| {
            let mut bell = Square::bell(side, sigmas, of("angle"), |square| profile(libm::pow(square, beta)));
            bell.weights.iter_mut().for_each(|weight| *weight *= self.noise.draw(&mut rng, NOISE));
            bell
        };
        let square = match self.kernel {
            Kernel::Gaussian => bell(|power| libm::exp(-0.5 * power)),
            Kernel::Plateau => bell(|power| 1.0 / (1.0 + power)),
            Kernel::Disc => Square::disc(of("radius") as usize, of("softness")),
            Kernel::Sinc => Square::sinc(side, of("cutoff")),
            Kernel::Emboss => return Square::emboss(of("strength")),
        };
        square.normalized()
    }
}

/// The keys that are not at their defaults.
fn changed_keys(keys: &Convolve) -> Vec<String> {
    let [given, default] = [keys, &Convolve::default()].map(|keys| serde_json::to_value(keys).unwrap_or_default());
    let given = given.as_object().into_iter().flatten();
    given.filter(|(key, value)| default[key] != **value).map(|(key, _)| key.clone()).collect()
}

fn check_weights(rows: &[Vec<f64>]) -> Outcome {
    let size = [rows.len(), rows.first().map_or(0, Vec::len)];
    if rows.iter().any(|row| row.len() != size[1]) {
        return Err(Problem::new("the rows differ in length", "give each row as many weights as the first"));
    }
    if size.iter().any(|&side| side % 2 == 0 || side > SIDE[1] as usize) {
        let message = format!("a kernel cannot be {}", show_size(size));
        return Err(Problem::new(message, "give it odd sides, up to 255; zeros can make a side odd"));
    }
    Ok(())
}

impl Operator for Convolve {
    const NAME: &str = "convolve";
    const EXAMPLE: &str = "{kernel: gaussian, sigma: [0.5, 3], sigma y: [0.5, 3], beta: [0.5, 4]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["advanced blur", "defocus", "ringing overshoot", "emboss", "filter 2d"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("blur limit", "size"), ("kernel size", "size"), ("alpha", "amount")];
    type Draws = Drawn;

    fn check(&self, step: &mut Check) -> Outcome {
        for (key, value, domain) in
            self.parameters().into_iter().filter(|(key, ..)| *key != "sigma y" || self.sigma_y.is_some())
        {
            step.report(key, value.check(domain));
        }
        step.report("size", self.size.check_odd(SIDE));
        step.report("radius", self.radius.check_whole(RADIUS));
        step.report("noise", self.noise.check(NOISE));
        step.report("weights", self.weights.as_deref().map_or(Ok(()), check_weights));
        let because = if self.weights.is_some() { "beside `weights`" } else { "on this kernel" };
        changed_keys(self).iter().filter(|key| !self.uses(key)).for_each(|key| step.warn_unused(key, because));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let keys = self.parameters().map(|(key, ..)| key);
        let mut draws: Self::Draws = keys.into_iter().zip(sample.parameters(self.parameters()).values()).collect();
        draws.insert("size", self.size.draw_odd(&mut sample.rng, SIDE) as f64);
        draws.insert("radius", self.radius.draw_whole(&mut sample.rng, RADIUS) as f64);
        draws.retain(|key, _| self.uses(key));
        Ok(draws)
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let (size, mut weights) = match &self.weights {
            Some(rows) => ([rows.len(), rows[0].len()], rows.concat()),
            None => {
                let Square { side, weights } = self.square(draws, sample.keys.own.part(1).generator());
                ([side; 2], weights)
            }
        };
        weights.iter_mut().for_each(|weight| *weight *= draws["amount"]);
        weights[size[0] * size[1] / 2] += 1.0 - draws["amount"];
        let stencil = Stencil::of(size, &weights);
        sample.images(|image, _| image.convolve(stencil.clone()))
    }
}
