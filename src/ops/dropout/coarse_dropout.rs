use crate::ops::prelude::*;

/// Covers several rectangles of the images.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CoarseDropout {
    /// How many rectangles.
    #[default(Random::Between([1.0, 2.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub holes: Random,
    /// Each one's height: below 1, a fraction of the image's; otherwise pixels.
    #[default(Random::Between([0.1, 0.2]))]
    pub height: Random,
    /// Each one's width: below 1, a fraction of the image's; otherwise pixels.
    #[default(Random::Between([0.1, 0.2]))]
    pub width: Random,
    /// In the image's current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const HOLES: Domain = [0.0, 4096.0];

impl Operator for CoarseDropout {
    const NAME: &str = "coarse dropout";
    const EXAMPLE: &str = "{holes: [2, 6], height: [0.1, 0.2], width: [0.1, 0.2]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["cutout", "cut out", "xy masking"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[
        ("num holes range", "holes"),
        ("max holes", "holes"),
        ("hole height range", "height"),
        ("hole width range", "width"),
    ];
    type Draws = Vec<Window>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("holes", self.holes.check_whole(HOLES));
        step.parameters([("height", &self.height, NOT_NEGATIVE), ("width", &self.width, NOT_NEGATIVE)]);
        step.fill(&self.fill);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let (image, rng) = (sample.size, &mut sample.rng);
        let count = self.holes.draw_whole(rng, HOLES);
        let hole = |_| {
            let size = [(&self.height, image[0]), (&self.width, image[1])].map(|(amount, side)| {
                match amount.draw(rng, NOT_NEGATIVE) {
                    fraction @ ..1.0 => (fraction * side as f64) as usize,
                    pixels => (pixels.round() as usize).min(side),
                }
            });
            Window::placed(rng, size, image)
        };
        Ok((0..count).map(hole).collect())
    }

    fn lower(&self, holes: &Self::Draws, sample: &mut Lower) -> Outcome {
        cover(sample, holes, |shape, dtype| self.fill.patch(shape, dtype))
    }
}
