use super::blots::{BLOT_SIZE, blots};
use super::painting::{Blend, check_colour, check_region, softened, tint};
use crate::ops::prelude::*;

/// Blots of one colour, such as mud or drops on the lens.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Spatter {
    /// The share of the region that they cover.
    #[default(Random::Between([0.02, 0.2]))]
    pub amount: Random,
    /// The σ in pixels that smooths the noise from which they are cut. A blot is about three times as wide.
    #[default(Random::Between([2.0, 4.0]))]
    pub size: Random,
    /// The σ in pixels that softens their rims.
    #[default(Random::Constant(0.0))]
    pub blur: Random,
    /// How much of the colour a blot brings.
    #[default(Random::Between([0.5, 0.9]))]
    pub opacity: Random,
    /// In fractions of the range: one value, or one for each channel.
    #[default(PerChannel::One(0.15))]
    pub color: PerChannel,
    /// How the colour meets the image.
    pub blend: Blend,
    /// Where they fall: `[left, top, right, bottom]`, in fractions of the image.
    #[default([0.0, 0.0, 1.0, 1.0])]
    pub region: [f64; 4],
}

impl Spatter {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 4] {
        [
            ("amount", &self.amount, UNIT),
            ("size", &self.size, BLOT_SIZE),
            ("blur", &self.blur, SIGMA),
            ("opacity", &self.opacity, UNIT),
        ]
    }
}

impl Operator for Spatter {
    const NAME: &str = "spatter";
    const EXAMPLE: &str = "{amount: [0.05, 0.2], color: [0.25, 0.16, 0.08]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["mud", "gravel"];
    type Draws = Named<4>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        check_region(step, self.region);
        check_colour(step, &self.color)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [amount, sigma, blur, opacity] = draws.values();
        let seed = sample.keys.own.generator().bits();
        let [left, top, right, bottom] = self.region;
        sample.images(|image, field| {
            let [corner, end] = [[top, left], [bottom, right]]
                .map(|shares| [0, 1].map(|axis| (shares[axis] * image.size()[axis] as f64).round() as usize));
            let size = [end[0] - corner[0], end[1] - corner[1]];
            if size.contains(&0) {
                return image.clone();
            }
            let layer = softened(&blots(size, amount, sigma, seed), blur);
            let part = tint(&image.window(corner, size), field, &layer, &self.color, opacity, self.blend);
            if size == image.size() { part } else { image.covered([(corner, size)].into_iter(), |_| part.clone()) }
        })
    }
}
