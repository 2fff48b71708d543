use super::changes::{Change, Extremes, apply_change, check_policy, draw_change};
use crate::ops::prelude::*;

/// torchvision's RandAugment: a few of fourteen changes, at one strength. Masks and boxes follow its geometry.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RandAugment {
    /// How many changes are made, one after another.
    #[default(2)]
    #[schemars(range(min = 1, max = 16))]
    pub count: usize,
    /// Their strength, from 0 to 30, drawn for each. timm's scale runs to 10, so its `m9` is 27.
    #[default(Random::Constant(9.0))]
    pub magnitude: Random,
    /// The chance that each change is made. timm has 0.5.
    #[default(1.0)]
    #[schemars(range(min = 0, max = 1))]
    pub chance: f64,
    /// For images. The default is torchvision's.
    #[default(Interpolation::Nearest)]
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// The outside of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const MAGNITUDE: Domain = [0.0, 30.0];

impl Operator for RandAugment {
    const NAME: &str = "rand augment";
    const EXAMPLE: &str = "{count: 2, magnitude: 9}";
    const TOUCHES: Touches = Touches::Geometry;
    const KNOWN_AS: &[&str] = &["auto augment"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("num ops", "count")];
    type Draws = Vec<(Change, f64)>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("magnitude", self.magnitude.check(MAGNITUDE));
        check_policy(step, &self.fill)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let translate = [sample.size[1], sample.size[0]].map(|side| side as f64 * 150.0 / 331.0);
        let (extremes, rng) =
            (Extremes { shear: 0.3, translate, degrees: 30.0, factor: 0.9, lost_bits: 4.0 }, &mut sample.rng);
        let change = |_| {
            let strength = self.magnitude.draw(rng, MAGNITUDE) / MAGNITUDE[1];
            Some(draw_change(rng, strength, &extremes)).filter(|_| rng.chance(self.chance))
        };
        Ok((0..self.count).filter_map(change).collect())
    }

    fn lower(&self, changes: &Self::Draws, sample: &mut Lower) -> Outcome {
        changes.iter().try_for_each(|&change| apply_change(sample, change, self.interpolation, &self.fill))
    }
}
