use super::changes::Change::*;
use super::changes::{Change, FullAmounts, Warping, check_policy, draw_amount};
use super::preset::{ALPHA, Family, Preset, imply_timms_warping};
use crate::ops::Distribution;
use crate::ops::prelude::*;
use crate::plan::{Combination, Primitive};

/// torchvision's AugMix: blends the picture with several chains of small changes. With a `preset`, it is timm's. The
/// chains move differently, so masks and boxes stay where they are.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Augmix {
    /// Each change has one of this many lowest strengths, out of ten.
    #[default(3)]
    #[schemars(range(min = 1, max = 10))]
    pub severity: usize,
    /// How many chains are blended.
    #[default(3)]
    #[schemars(range(min = 1, max = 16))]
    pub width: usize,
    /// The changes in a chain, up to 16.
    #[default(Random::Between([1.0, 3.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub depth: Random,
    /// The picture's share is drawn from Beta(alpha, alpha), and the chains divide the rest by Dirichlet(alpha).
    #[default(1.0)]
    #[schemars(range(min = ALPHA[0], max = ALPHA[1]))]
    pub alpha: f64,
    /// `false` leaves out brightness, colour, contrast and sharpness, which ImageNet-C tests.
    #[default(true)]
    #[serde(rename = "all changes")]
    pub all_changes: bool,
    /// timm's string, such as `augmix-m5-w4-d2`, in place of the keys above. After `augmix` come any of `m`, `mstd`,
    /// `w`, `d`, `a` and `b`.
    pub preset: Option<String>,
    /// For the chains' warps.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// Draw `bilinear` or `bicubic` for each change, as timm does. It is on with a `preset` and no `interpolation`.
    #[serde(rename = "random interpolation")]
    pub random_interpolation: bool,
    /// The outside of images, in their current units: one value, or one for each channel. With a `preset`, the
    /// default is timm's 128; its training script gives the dataset's mean.
    pub fill: PerChannel,
}

const DEPTH: Domain = [1.0, 16.0];
const CHANGES: [Change; 13] = [
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Brightness,
    Color,
    Contrast,
    Sharpness,
];
/// So many of them come before those that ImageNet-C tests.
const UNTESTED: usize = 9;

/// Shares that sum to 1: the picture's, then each chain's.
fn draw_shares(rng: &mut Rng, alpha: f64, chains: usize) -> Vec<f64> {
    let mut left = 1.0;
    let mut broken_off = |beta: f64| {
        let share = left * Distribution::Beta { alpha, beta, min: None, max: None }.draw(rng, UNIT);
        left -= share;
        share
    };
    let mut shares = vec![broken_off(alpha)];
    shares.extend((1..chains).rev().map(|later| broken_off(alpha * later as f64)));
    shares.push(left);
    shares
}

impl Augmix {
    fn warping(&self) -> Warping<'_> {
        Warping { interpolation: self.interpolation, is_drawn: self.random_interpolation, fill: &self.fill }
    }

    fn draw_chain(&self, rng: &mut Rng, size: [usize; 2]) -> Vec<(Change, f64)> {
        let translate = [size[1], size[0]].map(|side| side as f64 / 3.0);
        let full = FullAmounts { translate, bits: [4.0, 0.0], ..FullAmounts::usual(size) };
        let depth = self.depth.draw_whole(rng, DEPTH);
        let change = |_| {
            let change = CHANGES[rng.below(if self.all_changes { CHANGES.len() } else { UNTESTED })];
            let strength = rng.below(self.severity) as f64 / 9.0;
            draw_amount(rng, change, strength, &full)
        };
        (0..depth).map(change).collect()
    }
}

impl Operator for Augmix {
    const NAME: &str = "augmix";
    const EXAMPLE: &str = "{severity: 3, width: 3}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Refused;
    const KEYS_KNOWN_AS: &[(&str, &str)] =
        &[("mixture width", "width"), ("chain depth", "depth"), ("all ops", "all changes"), ("config str", "preset")];
    type Draws = NamedPair<Vec<f64>, Vec<Vec<(Change, f64)>>>;

    fn imply(keys: &mut serde_json::Value) {
        imply_timms_warping(keys);
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("depth", self.depth.check_whole(DEPTH));
        let usual = Augmix::default();
        let given = [
            ("severity", self.severity != usual.severity),
            ("width", self.width != usual.width),
            ("depth", self.depth != usual.depth),
            ("alpha", self.alpha != usual.alpha),
            ("all changes", !self.all_changes),
        ];
        Preset::check(step, self.preset.as_deref(), Family::Augmix, &given);
        self.warping().check(step, usual.interpolation);
        check_policy(step, &self.fill)?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let preset = self.preset.as_deref().map(|preset| Preset::parse(preset, Family::Augmix)).transpose()?;
        let (alpha, width) = preset.as_ref().map_or((self.alpha, self.width), |preset| (preset.alpha, preset.width));
        let size = sample.size;
        let rng = &mut sample.rng;
        let shares = draw_shares(rng, alpha, width);
        let chain = |_| match &preset {
            Some(preset) => preset.draw(rng, size),
            None => self.draw_chain(rng, size),
        };
        Ok(NamedPair(["shares", "chains"], shares, (0..width).map(chain).collect()))
    }

    fn lower(&self, NamedPair(_, shares, chains): &Self::Draws, sample: &mut Lower) -> Outcome {
        let key = sample.keys.own.part(1);
        sample.images(|image, field| {
            let mut rng = key.generator();
            let changed =
                chains.iter().map(|chain| self.warping().applied(image, chain, field.black_and_white(), &mut rng));
            let terms = [image.clone()].into_iter().chain(changed).collect();
            let weights = Combination::Sum(shares.iter().map(|&share| share as f32).collect());
            Image::new(image.shape, DType::F32, Primitive::Combine(terms, weights))
        })
    }
}
