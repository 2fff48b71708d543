use crate::kernels::pixel::reduce::Moments;
use crate::ops::prelude::*;
use crate::plan::Shading;
use crate::plan::volume::bias::bias_field;

/// Light that varies over the image: a gradient, a vignette, a spotlight or clouds. Each pixel gets `gain`, `brightness`
/// and `contrast` times the pattern's value there, less `neutral`. The result is clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UnevenLight {
    /// How the light varies.
    pub pattern: LightPattern,
    /// The factor on the distance from black, less 1.
    #[default(Random::Between([-0.5, 0.5]))]
    pub gain: Random,
    /// A shift, as a fraction of the range.
    #[default(Random::Constant(0.0))]
    pub brightness: Random,
    /// Last, the factor on the distance from the image's mean, less 1.
    #[default(Random::Constant(0.0))]
    pub contrast: Random,
    /// The pattern's value at which nothing changes.
    pub neutral: f64,
    /// The pattern's center, as a fraction of the width.
    #[default(Random::Constant(0.5))]
    pub x: Random,
    /// The pattern's center, as a fraction of the height.
    #[default(Random::Constant(0.5))]
    pub y: Random,
    /// For `linear`: where it rises, in degrees anticlockwise from the right.
    #[default(Random::Between([0.0, 360.0]))]
    pub angle: Random,
    /// For `spot`: its σ, as a fraction of the longer side.
    #[default(Random::Between([0.1, 0.5]))]
    pub sigma: Random,
    /// For `plasma`: the strength of each scale of detail over that of the one twice as large. Above 1 it is grain.
    #[default(Random::Constant(0.5))]
    pub roughness: Random,
}

/// Patterns of light.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LightPattern {
    /// 0 at the center, and rising by 1 over the image's width or height.
    #[default]
    Linear,
    /// The distance from the center, as a fraction of the diagonal. With a negative `gain`, it is a vignette.
    Radial,
    /// A bell that is 1 at the center.
    Spot,
    /// Random clouds that span 0..1.
    Plasma,
    /// MRI's bias field. The distance from black is multiplied by `exp(gain * p)`, where `p` is a cubic of the place
    /// with factors in ±1. It needs no range. A `gain` of 0.5 is TorchIO's default.
    Bias,
}

const AMOUNT: Domain = [-100.0, 100.0];

impl UnevenLight {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 8] {
        [
            ("gain", &self.gain, AMOUNT),
            ("brightness", &self.brightness, AMOUNT),
            ("contrast", &self.contrast, AMOUNT),
            ("x", &self.x, AMOUNT),
            ("y", &self.y, AMOUNT),
            ("angle", &self.angle, ANY),
            ("sigma", &self.sigma, [1e-3, 100.0]),
            ("roughness", &self.roughness, [0.0, 100.0]),
        ]
    }

    /// `image` has the slices of a volume of this size. `rng` is the step's own.
    pub(in crate::ops) fn biased(image: &Image, size: [usize; 3], field: &FieldType, gain: f64, mut rng: Rng) -> Image {
        let factors = bias_field(size, || gain * rng.between(-1.0, 1.0)).image;
        let factors = factors.map(Map::picking(std::iter::repeat_n(0, image.channels()), 1));
        let Some([black, white]) = field.range else { return image.times(&factors) };
        let level = |image: &Image, level| image.map(Map::uniform(level, image.channels()));
        let scaled = level(image, Level::linear(1.0, -black)).times(&factors);
        level(&scaled, Level::linear(1.0, black).then(&Level::clamp([black, white])))
    }

    fn uses(&self, key: &str) -> bool {
        match key {
            _ if self.pattern == LightPattern::Bias => key == "gain",
            "x" | "y" => self.pattern != LightPattern::Plasma,
            "angle" => self.pattern == LightPattern::Linear,
            "sigma" => self.pattern == LightPattern::Spot,
            "roughness" => self.pattern == LightPattern::Plasma,
            _ => true,
        }
    }
}

/// A function of `[x, y]` less `center`, times `scale`.
#[derive(Clone, Copy)]
struct Gradient {
    pattern: LightPattern,
    center: [f32; 2],
    scale: [f32; 2],
}

impl Formula<2, 1> for Gradient {
    const NAME: &str = "gradient";

    #[inline(always)]
    fn at<N: Number>(&self, [x, y]: [N; 2]) -> [N; 1] {
        let x = (x - N::of(self.center[0])) * N::of(self.scale[0]);
        let y = (y - N::of(self.center[1])) * N::of(self.scale[1]);
        [match self.pattern {
            LightPattern::Radial => x.times_plus(x, y * y).root(),
            LightPattern::Spot => x.times_plus(x, y * y).decay(),
            LightPattern::Linear | LightPattern::Plasma | LightPattern::Bias => x + y,
        }]
    }
}

impl Operator for UnevenLight {
    const NAME: &str = "uneven light";
    const EXAMPLE: &str = "{pattern: plasma, gain: [-0.7, -0.3]}";
    const TOUCHES: Touches = Touches::Images;
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
    const KNOWN_AS: &[&str] = &["illumination", "vignette", "plasma shadow", "plasma brightness contrast"];
    type Draws = Named<8>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        for ((key, given, _), (_, default, _)) in self.parameters().into_iter().zip(Self::default().parameters()) {
            if given != default && !self.uses(key) {
                step.warn_unused(key, "with this `pattern`");
            }
        }
        if self.pattern == LightPattern::Bias && self.neutral != 0.0 {
            step.warn_unused("neutral", "with this `pattern`");
        }
        if self.pattern == LightPattern::Bias { Ok(()) } else { step.needs_range() }
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [gain, brightness, contrast, x, y, angle, sigma, roughness] = draws.values();
        let canvas = sample.canvas;
        let neutral = self.neutral;
        let rng = sample.keys.own.generator();
        if self.pattern == LightPattern::Bias {
            let size = |image: &Image| [1, image.shape.height, image.shape.width];
            return sample.images(|image, field| UnevenLight::biased(image, size(image), field, gain, rng.clone()));
        }
        let pattern = |size: [usize; 2]| {
            let [height, width] = size.map(|side| side as f64);
            let (sin, cos) = libm::sincos(angle.to_radians());
            let scale = match self.pattern {
                LightPattern::Linear | LightPattern::Bias => [cos / width, -sin / height],
                LightPattern::Radial => [1.0 / libm::hypot(height, width); 2],
                LightPattern::Spot => [std::f64::consts::FRAC_1_SQRT_2 / (sigma * height.max(width)); 2],
                LightPattern::Plasma => {
                    let mut rng = rng.clone();
                    return Image::clouds(canvas, roughness, || rng.bits()).resize(size, Interpolation::Bilinear, true);
                }
            };
            let [center, scale] = [[x * width - 0.5, y * height - 0.5], scale].map(|pair| pair.map(|one| one as f32));
            Image::plotted(size, Gradient { pattern: self.pattern, center, scale })
        };
        sample.images(|image, field| {
            let layer = pattern(image.size());
            let [black, white] = field.black_and_white();
            let lighting = Shading::new(gain, brightness * (white - black) - gain * black, neutral, [black, white]);
            let lit = image.shaded(&layer, |_| lighting);
            if contrast == 0.0 {
                return lit;
            }
            Image::stack([&lit, &layer]).narrow_by(field.channels, &lit, true, move |channels| {
                let shift = -contrast * Moments::joined(channels).mean;
                Map::formulas(vec![Shading::new(contrast, shift, neutral, [black, white]); channels.len()])
            })
        })
    }
}
