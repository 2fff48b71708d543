use crate::ops::prelude::*;
use crate::plan::image::spaces::{FromHsv, FromLab, NEUTRAL, ToHsv, on_unit};
use crate::plan::{FromHls, ToHls, ToLab};

/// Converts three channels to another colour space, by OpenCV's formulas. Each channel is scaled to the image's range,
/// as in OpenCV's 8-bit forms with a full turn of hue. Later steps do not know the space: convert back with `from`
/// before one that needs RGB.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ColorSpace {
    /// The space that the image is in.
    pub from: Space,
    /// The space that it is to be in.
    pub to: Space,
}

/// Colour spaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Space {
    /// Red, green and blue, of sRGB.
    #[default]
    Rgb,
    /// Hue, saturation and value.
    Hsv,
    /// Hue, lightness and saturation.
    Hls,
    /// CIELAB under D65. In 0..255, it is `L * 2.55`, `a + 128` and `b + 128`.
    Lab,
    /// Luma, and the analogue differences of blue and red. A strong red or cyan is clamped.
    Yuv,
    /// Luma, and JPEG's differences of blue and red.
    Ycbcr,
}

const LUMA: [f64; 3] = [0.299, 0.587, 0.114];
/// The factors on blue less luma, and on red less luma.
const YUV: [f64; 2] = [0.492, 0.877];
const YCBCR: [f64; 2] = [0.5 / (1.0 - LUMA[2]), 0.5 / (1.0 - LUMA[0])];

/// Moves the two differences by their neutral value.
fn centring(sign: f64) -> Map {
    Map::Levels([0.0, sign, sign].map(|sign| Level::linear(1.0, sign * f64::from(NEUTRAL))).into())
}

fn to_differences(rgb: &Image, [blue, red]: [f64; 2]) -> Image {
    let difference = |of: usize, factor: f64| (0..3).map(|k| factor * (f64::from(k == of) - LUMA[k])).collect();
    let rows = vec![LUMA.to_vec(), difference(2, blue), difference(0, red)];
    colour::clamp(&rgb.map(Map::Matrix(rows)).map(centring(1.0)), UNIT)
}

fn from_differences(image: &Image, [blue, red]: [f64; 2]) -> Image {
    let green = vec![1.0, -LUMA[2] / LUMA[1] / blue, -LUMA[0] / LUMA[1] / red];
    let rows = vec![vec![1.0, 0.0, 1.0 / red], green, vec![1.0, 1.0 / blue, 0.0]];
    colour::clamp(&image.map(centring(-1.0)).map(Map::Matrix(rows)), UNIT)
}

impl Space {
    fn decode(self, image: &Image) -> Image {
        match self {
            Space::Rgb => image.clone(),
            Space::Hsv => image.map(Map::formula(FromHsv)),
            Space::Hls => image.map(Map::formula(FromHls)),
            Space::Lab => image.map(Map::formula(FromLab)),
            Space::Yuv => from_differences(image, YUV),
            Space::Ycbcr => from_differences(image, YCBCR),
        }
    }

    fn encode(self, rgb: &Image) -> Image {
        match self {
            Space::Rgb => rgb.clone(),
            Space::Hsv => rgb.map(Map::formula(ToHsv)),
            Space::Hls => rgb.map(Map::formula(ToHls)),
            Space::Lab => rgb.map(Map::formula(ToLab)),
            Space::Yuv => to_differences(rgb, YUV),
            Space::Ycbcr => to_differences(rgb, YCBCR),
        }
    }
}

impl Operator for ColorSpace {
    const NAME: &str = "color space";
    const EXAMPLE: &str = "{to: lab}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["cvt color", "change colorspace", "rgb to hsv", "rgb to lab", "rgb to yuv"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.warn_if_idle(self.from == self.to, "`to` or `from`, so that they differ");
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        sample.images(|image, field| {
            on_unit(image, field.black_and_white(), |unit| self.to.encode(&self.from.decode(unit)))
        })
    }
}
