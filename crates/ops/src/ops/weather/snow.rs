use super::blots::blots;
use super::painting::{Blend, tint};
use crate::ops::prelude::*;
use crate::plan::HlsLightness;
use crate::plan::image::spaces::{most_chroma, on_unit};

/// Snow on RGB: bleaches the dark parts, which are mostly the ground, and adds falling flakes.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Snow {
    /// Pixels whose HLS lightness is below this fraction of white are bleached.
    #[default(Random::Between([0.38, 0.48]))]
    pub threshold: Random,
    /// The factor on their lightness.
    #[default(Random::Constant(2.5))]
    pub gain: Random,
    /// The share of the image that flakes cover.
    #[default(Random::Constant(0.0))]
    pub flakes: Random,
}

/// The σ of the noise from which flakes are cut.
const FLAKE: f64 = 1.2;

impl Snow {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 3] {
        [("threshold", &self.threshold, UNIT), ("gain", &self.gain, NOT_NEGATIVE), ("flakes", &self.flakes, UNIT)]
    }
}

#[derive(Clone, Copy)]
struct Bleaching {
    threshold: f32,
    gain: f32,
}

impl Formula<3, 3> for Bleaching {
    const NAME: &str = "bleach";

    #[inline(always)]
    fn at<N: Number>(&self, mut rgb: [N; 3]) -> [N; 3] {
        let [before] = HlsLightness.at(rgb);
        let after = before.below(N::of(self.threshold), (before * N::of(self.gain)).least(N::of(1.0)), before);
        // Hue and saturation stay.
        let factor = most_chroma(after) / most_chroma(before);
        for channel in &mut rgb {
            *channel = (*channel - before).times_plus(factor, after);
        }
        rgb
    }
}

impl Operator for Snow {
    const NAME: &str = "snow";
    const EXAMPLE: &str = "{threshold: [0.2, 0.4], gain: 2, flakes: [0, 0.03]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("snow point range", "threshold"), ("brightness coeff", "gain")];
    type Draws = Named<3>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [threshold, gain, flakes] = draws.values();
        let mut rng = sample.keys.own.generator();
        let bleaching = Bleaching { threshold: threshold as f32, gain: gain as f32 };
        sample.images(|image, field| {
            let ground = on_unit(image, field.black_and_white(), |unit| unit.map(Map::formula(bleaching)));
            if flakes == 0.0 {
                return ground;
            }
            let layer = blots(image.size(), flakes, FLAKE, rng.bits());
            tint(&ground, field, &layer, &PerChannel::One(1.0), 1.0, Blend::Cover)
        })
    }
}
