//! Colour spaces, by OpenCV's formulas. Every channel runs from 0 to 1, as its 8-bit form does from 0 to 255.

use super::Image;
use super::colour::{clamp, rescale};
use super::formulas::{Formula, Number, dot, transform};
use crate::kernels::pixel::colour::{channel_at, hue_of};

/// Runs `change` on the image as values clamped to 0..1, and returns to `range`.
pub fn on_unit(image: &Image, range: [f64; 2], change: impl FnOnce(&Image) -> Image) -> Image {
    const UNIT: [f64; 2] = [0.0, 1.0];
    rescale(&change(&clamp(&rescale(image, range, UNIT), UNIT)), UNIT, range)
}

macro_rules! formula {
    ($(#[$doc:meta])* $type:ident, $name:literal, $in:literal to $out:literal, |$values:pat_param| $body:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $type;

        impl Formula<$in, $out> for $type {
            const NAME: &str = $name;

            #[inline(always)]
            fn at<N: Number>(&self, $values: [N; $in]) -> [N; $out] {
                $body
            }
        }
    };
}

/// The highest channel, and how far below it the lowest is.
#[inline(always)]
pub fn top_and_chroma<N: Number>([red, green, blue]: [N; 3]) -> [N; 2] {
    let top = red.most(green).most(blue);
    [top, top - red.least(green).least(blue)]
}

/// The chroma of a fully saturated colour of this HLS lightness. It is never quite 0.
#[inline(always)]
pub fn most_chroma<N: Number>(lightness: N) -> N {
    (lightness.least(N::of(1.0) - lightness) * N::of(2.0)).most(N::of(1e-7))
}

#[inline(always)]
fn turns<N: Number>(rgb: [N; 3], top: N, chroma: N) -> N {
    let turns = hue_of(rgb, top, chroma) * N::of(1.0 / 6.0);
    turns - turns.whole()
}

#[inline(always)]
fn coloured<N: Number>(turns: N, top: N, chroma: N) -> [N; 3] {
    let hue = turns * N::of(6.0);
    [channel_at(hue, 0.0, top, chroma), channel_at(hue, 2.0, top, chroma), channel_at(hue, 4.0, top, chroma)]
}

formula!(Value, "value", 3 to 1, |rgb| [top_and_chroma(rgb)[0]]);

formula!(ToHsv, "to HSV", 3 to 3, |rgb| {
    let [top, chroma] = top_and_chroma(rgb);
    [turns(rgb, top, chroma), chroma / top.most(N::of(1e-7)), top]
});

formula!(FromHsv, "from HSV", 3 to 3, |[hue, saturation, value]| coloured(hue, value, saturation * value));

formula!(HlsLightness, "lightness", 3 to 1, |rgb| {
    let [top, chroma] = top_and_chroma(rgb);
    [chroma.times_plus(N::of(-0.5), top)]
});

formula!(ToHls, "to HLS", 3 to 3, |rgb| {
    let [top, chroma] = top_and_chroma(rgb);
    let [lightness] = HlsLightness.at(rgb);
    [turns(rgb, top, chroma), lightness, (chroma / most_chroma(lightness)).least(N::of(1.0))]
});

formula!(FromHls, "from HLS", 3 to 3, |[hue, lightness, saturation]| {
    let chroma = saturation * most_chroma(lightness);
    coloured(hue, chroma.times_plus(N::of(0.5), lightness), chroma)
});

/// From linear sRGB to XYZ, each as a share of its value for the white of D65.
const TO_XYZ: [[f32; 3]; 3] =
    [[0.433_953, 0.376_219, 0.189_828], [0.212_671, 0.715_160, 0.072_169], [0.017_758, 0.109_477, 0.872_765]];
const FROM_XYZ: [[f32; 3]; 3] =
    [[3.079_933, -1.537_15, -0.542_782], [-0.921_235, 1.875_991, 0.045_244], [0.052_891, -0.204_043, 1.151_152]];
/// Where `a`, `b` and the like are 0.
pub const NEUTRAL: f32 = 128.0 / 255.0;

/// sRGB's `base^2.4` is `base²` times this polynomial of `coded - 0.5`, to a part in 90,000, and much faster.
#[rustfmt::skip]
const ROOT: [f32; 13] = [
    0.773_420_2, 0.557_324_35, -0.300_868_57, 0.300_545_57, -0.366_814_37, 0.088_078_13, 0.067_935_33, 5.534_165_4,
    -9.132_636, -25.881_927, 41.069_576, 70.510_83, -110.067_535,
];

/// Of values in 0..1.
#[inline(always)]
fn linear<N: Number>(coded: N) -> N {
    let base = coded.scaled(1.0 / 1.055, 0.055 / 1.055);
    let centred = coded - N::of(0.5);
    let mut root = N::of(ROOT[12]);
    for power in 1..ROOT.len() {
        root = root.times_plus(centred, N::of(ROOT[12 - power]));
    }
    coded.below(N::of(0.04045), coded * N::of(1.0 / 12.92), base * base * root)
}

#[inline(always)]
fn coded<N: Number>(linear: N) -> N {
    let linear = linear.within(0.0, 1.0);
    linear.below(N::of(0.003_130_8), linear * N::of(12.92), linear.raised(1.0 / 2.4).scaled(1.055, -0.055))
}

#[inline(always)]
fn perceived<N: Number>(share: N) -> N {
    share.below(N::of(0.008_856), share.scaled(7.787, 16.0 / 116.0), share.raised(1.0 / 3.0))
}

#[inline(always)]
fn physical<N: Number>(perceived: N) -> N {
    let dark = perceived.scaled(1.0 / 7.787, -16.0 / 116.0 / 7.787);
    perceived.below(N::of(0.206_893), dark, perceived * perceived * perceived)
}

formula!(LabLightness, "lightness", 3 to 1, |[red, green, blue]| {
    [perceived(dot(TO_XYZ[1], [linear(red), linear(green), linear(blue)])).scaled(1.16, -0.16)]
});

formula!(ToLab, "to Lab", 3 to 3, |[red, green, blue]| {
    let [x, y, z] = transform(&TO_XYZ, [linear(red), linear(green), linear(blue)]);
    let [x, y, z] = [perceived(x), perceived(y), perceived(z)];
    [y.scaled(1.16, -0.16), (x - y).scaled(500.0 / 255.0, NEUTRAL), (y - z).scaled(200.0 / 255.0, NEUTRAL)]
});

formula!(FromLab, "from Lab", 3 to 3, |[lightness, a, b]| {
    let y = lightness.scaled(1.0 / 1.16, 0.16 / 1.16);
    let x = (a - N::of(NEUTRAL)).times_plus(N::of(255.0 / 500.0), y);
    let z = (b - N::of(NEUTRAL)).times_plus(N::of(-255.0 / 200.0), y);
    let [red, green, blue] = transform(&FROM_XYZ, [physical(x), physical(y), physical(z)]);
    [coded(red), coded(green), coded(blue)]
});

formula!(
    /// From Lab and a new lightness.
    FromLabWith, "from Lab", 4 to 3, |[_, a, b, lightness]| FromLab.at([lightness, a, b])
);
