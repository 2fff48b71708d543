use super::changes::{Change, FullAmounts, Warping, check_policy, draw_amount};
use super::preset::{Family, Preset, imply_timms_warping};
use super::searched::{CIFAR10, IMAGENET, SVHN};
use crate::ops::prelude::*;

/// torchvision's AutoAugment: one of 25 pairs of changes, each with its own chance and strength. With a `preset`, it
/// is timm's. Masks and boxes follow its geometry.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AutoAugment {
    /// The dataset on which the pairs were found.
    pub policy: SearchedPolicy,
    /// timm's string, in place of `policy`: `original`, `originalr`, `v0`, `v0r` or `3a`, then perhaps `-mstd0.5`.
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

/// One of AutoAugment's policies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchedPolicy {
    /// Mostly colour, and turns.
    #[default]
    Imagenet,
    /// Mostly colour, and shifts.
    Cifar10,
    /// Mostly shears, and inverting.
    Svhn,
}

impl AutoAugment {
    fn warping(&self) -> Warping<'_> {
        Warping { interpolation: self.interpolation, is_drawn: self.random_interpolation, fill: &self.fill }
    }
}

impl Operator for AutoAugment {
    const NAME: &str = "auto augment";
    const EXAMPLE: &str = "{policy: cifar10, fill: 128}";
    const TOUCHES: Touches = Touches::Geometry;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("config str", "preset")];
    type Draws = Vec<(Change, f64)>;

    fn imply(keys: &mut serde_json::Value) {
        imply_timms_warping(keys);
    }

    fn check(&self, step: &mut Check) -> Outcome {
        let given = [("policy", self.policy != SearchedPolicy::default())];
        Preset::check(step, self.preset.as_deref(), Family::Auto, &given);
        self.warping().check(step, Interpolation::Nearest);
        check_policy(step, &self.fill)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let full = FullAmounts::usual(sample.size);
        let rng = &mut sample.rng;
        let pairs = match (&self.preset, self.policy) {
            (Some(preset), _) => return Ok(Preset::parse(preset, Family::Auto)?.draw(rng, sample.size)),
            (_, SearchedPolicy::Imagenet) => &IMAGENET,
            (_, SearchedPolicy::Cifar10) => &CIFAR10,
            (_, SearchedPolicy::Svhn) => &SVHN,
        };
        let pair = pairs[rng.below(pairs.len())];
        let change = |(change, chance, level): (Change, f64, u8)| {
            rng.chance(chance).then(|| draw_amount(rng, change, f64::from(level) / 9.0, &full))
        };
        Ok(pair.into_iter().filter_map(change).collect())
    }

    fn lower(&self, changes: &Self::Draws, sample: &mut Lower) -> Outcome {
        self.warping().apply(sample, changes)
    }
}
