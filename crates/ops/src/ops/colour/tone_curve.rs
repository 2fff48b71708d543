use crate::ops::Distribution;
use crate::ops::prelude::*;
use crate::plan::image::spaces::on_unit;

/// Bends the tones along a cubic Bézier curve from black to white. Heights of ⅓ and ⅔ change nothing; the defaults
/// are Albumentations', which add some contrast.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToneCurve {
    /// The height of the control point for the shadows, as a fraction of the range. It is clamped to 0..1.
    #[default(around(0.25))]
    pub low: Random,
    /// The same for the highlights.
    #[default(around(0.75))]
    pub high: Random,
    /// Draws a curve for each channel, which shifts the colours.
    #[serde(rename = "per channel")]
    pub per_channel: bool,
}

fn around(mean: f64) -> Random {
    Random::From(Distribution::Normal { mean, std: 0.1, min: None, max: None })
}

/// The weights of a tone, its square and its cube.
fn powers(&[low, high]: &[f64; 2]) -> [f64; 3] {
    [3.0 * low, 3.0 * high - 6.0 * low, 1.0 + 3.0 * (low - high)]
}

#[derive(Clone, Copy)]
struct Cubic([f32; 3]);

impl Formula<1, 1> for Cubic {
    const NAME: &str = "curves";

    #[inline(always)]
    fn at<N: Number>(&self, [tone]: [N; 1]) -> [N; 1] {
        [tone.scaled(self.0[2], self.0[1]).times_plus(tone, N::of(self.0[0])) * tone]
    }
}

impl Operator for ToneCurve {
    const NAME: &str = "tone curve";
    const EXAMPLE: &str = "{low: [0.1, 0.5], high: [0.5, 0.9]}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    const KNOWN_AS: &[&str] = &["curves"];
    /// `[low, high]` of each curve.
    type Draws = Vec<[f64; 2]>;

    fn check(&self, step: &mut Check) -> Outcome {
        for (key, height) in [("low", &self.low), ("high", &self.high)] {
            step.report(key, height.check(if matches!(height, Random::From(_)) { ANY } else { UNIT }));
        }
        step.needs_range()
    }

    fn is_per_channel(&self) -> bool {
        self.per_channel
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let count = if self.per_channel { sample.channels() } else { 1 };
        let curve = |_| [&self.low, &self.high].map(|height| height.draw(&mut sample.rng, ANY).clamp(0.0, 1.0));
        Ok((0..count).map(curve).collect())
    }

    fn lower(&self, curves: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| {
            let map = match &curves[..] {
                // One curve for all channels can become a table of bytes.
                [only] => Map::Curve(Curve::Cubic(powers(only))),
                _ => Map::formulas(curves[..field.channels].iter().map(|its| Cubic(powers(its).map(|w| w as f32)))),
            };
            on_unit(image, field.black_and_white(), |unit| unit.map(map))
        })
    }
}
