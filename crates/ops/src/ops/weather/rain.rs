use super::painting::{Blend, Place, check_colour, in_pixels, place_in, rows, span, tint};
use crate::ops::prelude::*;

/// Streaks of rain, all of one length and slant. Follow it with `brightness contrast` for a dull day.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Rain {
    /// How many streaks there are for each unit of `per`.
    #[default(Random::Between([1.0, 3.0]))]
    pub drops: Random,
    /// What `drops` counts by.
    pub per: DropsPer,
    /// A streak's height: below 1, a fraction of the image's; otherwise pixels.
    #[default(Random::Between([0.03, 0.08]))]
    pub length: Random,
    /// How far to the right a streak ends, in pixels.
    #[default(Random::Between([-10.0, 10.0]))]
    pub slant: Random,
    /// A streak's width in pixels.
    #[default(Random::Constant(1.0))]
    #[schemars(extend("rounding" = "whole"))]
    pub width: Random,
    /// The side in pixels of a box blur of the streaks, an odd number.
    #[default(Random::Constant(3.0))]
    #[schemars(extend("rounding" = "odd"))]
    pub blur: Random,
    /// In fractions of the range: one value, or one for each channel.
    #[default(PerChannel::One(0.8))]
    pub color: PerChannel,
    /// How the colour meets the image.
    pub blend: Blend,
}

/// What a number of drops is counted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DropsPer {
    /// Each 1000 pixels of the image.
    #[default]
    Kilopixel,
    /// Each row of the image.
    Row,
}

const WIDTH: Domain = [1.0, 64.0];

impl Rain {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 3] {
        let far = limits::SIDE as f64;
        [
            ("drops", &self.drops, [0.0, 100.0]),
            ("length", &self.length, [0.0, far]),
            ("slant", &self.slant, [-far, far]),
        ]
    }
}

mod draws {
    #[derive(serde::Serialize)]
    pub struct Shower {
        /// In pixels, as are the next three.
        pub length: f64,
        pub slant: f64,
        pub width: usize,
        pub blur: usize,
        pub tops: Vec<super::Place>,
    }
}
use draws::Shower;

impl Shower {
    /// `scale` is from the pixels in which it was drawn to those of the layer.
    fn layer(&self, size: [usize; 2], scale: f64) -> Image {
        let tops = self.tops.clone();
        let length = self.length * scale;
        let slope = self.slant / self.length;
        // Each row of a streak reaches the next, so a shallow one has no gaps.
        let reach = (self.width as f64 * scale + slope.abs()) / 2.0;
        let streaks = Image::layer(size, move |_, layer| {
            layer.fill(0.0);
            for [left, top] in tops.iter().map(|&top| in_pixels(top, size)) {
                for (y, row) in rows(layer, size[1], top, top + length) {
                    let x = left + (y - top) * slope;
                    span(row, x - reach, x + reach).fill(1.0);
                }
            }
        });
        streaks.blur(&vec![1.0 / self.blur as f32; self.blur])
    }
}

impl Operator for Rain {
    const NAME: &str = "rain";
    const EXAMPLE: &str = "{drops: [1, 3], slant: [-10, 10]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] =
        &[("slant range", "slant"), ("drop length", "length"), ("drop width", "width"), ("drop color", "color")];
    type Draws = Shower;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.report("width", self.width.check_whole(WIDTH));
        step.report("blur", self.blur.check_odd(KERNEL_SIDE));
        check_colour(step, &self.color)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let [drops, length, slant] = sample.parameters(self.parameters()).values();
        let [height, across] = sample.size.map(|side| side as f64);
        let rng = &mut sample.rng;
        let length = if length < 1.0 { length * height } else { length }.max(1.0);
        let width = self.width.draw_whole(rng, WIDTH);
        let blur = self.blur.draw_odd(rng, KERNEL_SIDE);
        let units = match self.per {
            DropsPer::Kilopixel => height * across / 1000.0,
            DropsPer::Row => height,
        };
        let count = (drops * units).round() as usize;
        let region = [0.0, 0.0, 1.0, (1.0 - length / height).max(0.0)];
        limits::IMAGE
            .admit(&[count, size_of::<Place>()])
            .map_err(|fault| Problem::caused_by(fault, "there are too many drops"))?;
        Ok(Shower { length, slant, width, blur, tops: (0..count).map(|_| place_in(rng, region)).collect() })
    }

    fn lower(&self, shower: &Self::Draws, sample: &mut Lower) -> Outcome {
        let height = sample.canvas[0] as f64;
        sample.images(|image, field| {
            let layer = shower.layer(image.size(), image.shape.height as f64 / height);
            tint(image, field, &layer, &self.color, 1.0, self.blend)
        })
    }
}
