use super::changes::{Change, FullAmounts, Warping, check_policy, draw_change};
use super::preset::{Family, Preset, imply_timms_warping};
use crate::ops::prelude::*;

/// torchvision's RandAugment: a few of fourteen changes, at one strength. With a `preset`, it is timm's. Masks and
/// boxes follow its geometry.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RandAugment {
    /// How many changes are made, one after another.
    #[default(2)]
    #[schemars(range(min = 1, max = 16))]
    pub count: usize,
    /// Their strength, from 0 to 30, drawn for each. No value gives timm's amounts: use `preset`.
    #[default(Random::Constant(9.0))]
    pub magnitude: Random,
    /// The chance that each change is made.
    #[default(1.0)]
    #[schemars(range(min = 0, max = 1))]
    pub chance: f64,
    /// timm's string, such as `rand-m9-mstd0.5-inc1`, in place of `count`, `magnitude` and `chance`. It brings timm's
    /// changes and amounts. After `rand` come any of `m`, `mstd`, `mmax`, `n`, `p`, `inc` and `t`.
    pub preset: Option<String>,
    /// For images. The default is torchvision's.
    #[default(Interpolation::Nearest)]
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// Draw `bilinear` or `bicubic` for each change, as timm does. It is on with a `preset` and no `interpolation`.
    #[serde(rename = "random interpolation")]
    pub random_interpolation: bool,
    /// The outside of images, in their current units: one value, or one for each channel. With a `preset`, the
    /// default is timm's 128; its training script gives the dataset's mean.
    pub fill: PerChannel,
}

const MAGNITUDE: Domain = [0.0, 30.0];

impl RandAugment {
    fn warping(&self) -> Warping<'_> {
        Warping { interpolation: self.interpolation, is_drawn: self.random_interpolation, fill: &self.fill }
    }
}

impl Operator for RandAugment {
    const NAME: &str = "rand augment";
    const EXAMPLE: &str = "{count: 2, magnitude: 9}";
    const TOUCHES: Touches = Touches::Geometry;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("num ops", "count"), ("config str", "preset")];
    type Draws = Vec<(Change, f64)>;

    fn imply(keys: &mut serde_json::Value) {
        imply_timms_warping(keys);
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("magnitude", self.magnitude.check(MAGNITUDE));
        let usual = RandAugment::default();
        let given = [
            ("count", self.count != usual.count),
            ("magnitude", self.magnitude != usual.magnitude),
            ("chance", self.chance != usual.chance),
        ];
        Preset::check(step, self.preset.as_deref(), Family::Rand, &given);
        self.warping().check(step, usual.interpolation);
        check_policy(step, &self.fill)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let full = FullAmounts::usual(sample.size);
        let rng = &mut sample.rng;
        if let Some(preset) = &self.preset {
            return Ok(Preset::parse(preset, Family::Rand)?.draw(rng, sample.size));
        }
        let change = |_| {
            let strength = self.magnitude.draw(rng, MAGNITUDE) / MAGNITUDE[1];
            Some(draw_change(rng, strength, &full)).filter(|_| rng.chance(self.chance))
        };
        Ok((0..self.count).filter_map(change).collect())
    }

    fn lower(&self, changes: &Self::Draws, sample: &mut Lower) -> Outcome {
        self.warping().apply(sample, changes)
    }
}
