use super::holes::{Covered, Filling, RandomFill};
use crate::ops::prelude::*;

/// torchvision's random erasing: covers one rectangle of the images. After ten draws that do not fit, it covers none.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Erasing {
    /// The rectangle's area, as a fraction of the image's.
    #[default(Random::Between([0.02, 0.33]))]
    pub scale: Random,
    /// Its height over its width. A range is drawn evenly in the logarithm.
    #[default(Random::Between([0.3, 3.3]))]
    pub ratio: Random,
    /// In the image's current units: one value, or one for each channel.
    pub fill: PerChannel,
    /// The deviation of normal noise that is added to the fill. timm's `pixel` mode is 1, after `normalize`.
    #[schemars(range(min = 0))]
    pub noise: f64,
    /// `false` draws the noise once for each channel, which gives the rectangle one colour: timm's `rand` mode.
    #[default(true)]
    #[serde(rename = "per pixel")]
    pub per_pixel: bool,
    /// In place of `fill`: random colours.
    #[serde(rename = "random fill")]
    pub random_fill: Option<RandomFill>,
    /// The id that masks get in the holes; masks of boxes get 0. Default: masks stay as they are.
    #[serde(rename = "mask fill")]
    pub mask_fill: Option<i64>,
    /// What happens to boxes and keypoints under the holes.
    pub objects: Covered,
}

impl Erasing {
    fn filling(&self) -> Filling<'_> {
        Filling {
            fill: &self.fill,
            random: self.random_fill,
            noise: self.noise,
            noise_per_pixel: self.per_pixel,
            mask_fill: self.mask_fill,
            objects: self.objects,
        }
    }
}

impl Operator for Erasing {
    const NAME: &str = "erasing";
    const EXAMPLE: &str = "{scale: [0.02, 0.33], noise: 20, fill: 128}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("value", "fill")];
    type Draws = Option<Window>;

    fn touches(&self) -> Touches {
        self.filling().touches()
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters([("scale", &self.scale, UNIT), ("ratio", &self.ratio, POSITIVE)]);
        self.filling().check(step);
        if !self.per_pixel && self.noise == 0.0 {
            step.warn_unused("per pixel", "without `noise`");
        }
        step.amount("noise", &Random::Constant(self.noise));
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let image = sample.size;
        let rng = &mut sample.rng;
        let attempt = |_| {
            let area = self.scale.draw(rng, UNIT) * (image[0] * image[1]) as f64;
            let ratio = self.ratio.draw_in_logarithm(rng);
            let size = [area * ratio, area / ratio].map(|square| square.sqrt().round_ties_even() as usize);
            (size[0] < image[0] && size[1] < image[1]).then(|| Window::placed(rng, size, image))
        };
        Ok((0..10).find_map(attempt))
    }

    fn lower(&self, hole: &Self::Draws, sample: &mut Lower) -> Outcome {
        self.filling().cover(sample, hole.as_slice())
    }
}
