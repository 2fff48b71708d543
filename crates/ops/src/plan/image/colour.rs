//! torchvision's colour adjustments, as primitives. Each clamps to `range`, the values of black and white.

use super::map::{Curve, Level, Map, PixelFunction};
use super::stencil::Stencil;
use super::{Image, Primitive};
use crate::array::DType;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::pixel::row::Row;
use crate::kernels::pixel::{colour, histogram};
use crate::kernels::simd::Isa;
use std::sync::Arc;

/// torchvision's weights. They sum to 0.9999.
pub const GREY: [f64; 3] = [0.2989, 0.587, 0.114];

/// `anchor + (value - anchor) * factor`, clamped.
pub fn stretch(anchor: f64, factor: f64, range: [f64; 2], channels: usize) -> Map {
    Map::uniform(Level { gain: factor, bias: anchor * (1.0 - factor), ..Level::clamp(range) }, channels)
}

pub fn brightness(image: &Image, factor: f64, range: [f64; 2]) -> Image {
    image.map(stretch(range[0], factor, range, image.channels()))
}

/// Stretches around the mean grey of `measured`.
pub fn contrast(image: &Image, measured: &Image, factor: f64, range: [f64; 2]) -> Image {
    image.map_by(measured, true, move |channels| {
        let weight = |channel: usize| if channels.len() == 3 { GREY[channel] } else { 1.0 / channels.len() as f64 };
        let grey: f64 = channels.iter().enumerate().map(|(channel, of)| weight(channel) * (of.mean - range[0])).sum();
        vec![stretch(range[0] + grey, factor, range, channels.len())]
    })
}

/// Stretches each RGB pixel around its grey.
pub fn saturation(image: &Image, factor: f64, range: [f64; 2]) -> Image {
    let row =
        |to: usize| (0..3).map(|from| (1.0 - factor) * GREY[from] + if from == to { factor } else { 0.0 }).collect();
    let bias = (1.0 - factor) * range[0] * (1.0 - GREY.iter().sum::<f64>());
    image.map(Map::Matrix((0..3).map(row).collect())).map(Map::uniform(Level { bias, ..Level::clamp(range) }, 3))
}

/// Turns each RGB pixel's hue by a fraction of a turn.
pub fn hue(image: &Image, turn: f64, range: [f64; 2]) -> Image {
    clamp(&image.map(Map::Function(Arc::new(Hsv { turn, tones: None }))), range)
}

/// Also changes saturation and value, each by `[gain, shift]`, within 0..1.
pub fn hue_saturation_value(image: &Image, turn: f64, tones: [[f64; 2]; 2], range: [f64; 2]) -> Image {
    let unit = clamp(&rescale(image, range, [0.0, 1.0]), [0.0, 1.0]);
    rescale(&unit.map(Map::Function(Arc::new(Hsv { turn, tones: Some(tones) }))), [0.0, 1.0], range)
}

struct Hsv {
    turn: f64,
    tones: Option<[[f64; 2]; 2]>,
}

impl PixelFunction for Hsv {
    fn name(&self) -> &'static str {
        "hue"
    }

    fn pixel(&self, channels: &mut [f64]) {
        let [red, green, blue] = [channels[0], channels[1], channels[2]];
        let mut top = if (red + green + blue).is_finite() { red.max(green).max(blue) } else { f64::NAN };
        let mut chroma = top - red.min(green).min(blue);
        let sixths = match top {
            _ if chroma == 0.0 => 0.0,
            _ if top == red => (green - blue) / chroma,
            _ if top == green => (blue - red) / chroma + 2.0,
            _ => (red - green) / chroma + 4.0,
        };
        if let Some([[saturation_gain, saturation_shift], [gain, shift]]) = self.tones {
            let colourfulness = (chroma * f64::from(colour::PER_LEVEL)).min(1.0);
            let saturation = (chroma / top.max(f32::MIN_POSITIVE.into()) * saturation_gain
                + saturation_shift * colourfulness)
                .clamp(0.0, 1.0);
            top = (top * gain + shift).clamp(0.0, 1.0);
            chroma = top * saturation;
        }
        for (channel, offset) in channels.iter_mut().zip([5.0, 3.0, 1.0]) {
            let place = (sixths + 6.0 * self.turn + offset).rem_euclid(6.0);
            *channel = top - chroma * place.min(4.0 - place).clamp(0.0, 1.0);
        }
    }

    fn row(&self, isa: Isa, row: &mut Row) {
        let tones = self.tones.map(|tones| tones.map(|tone| tone.map(|number| number as f32)));
        colour::change_hsv(isa, self.turn as f32, tones, row);
    }
}

/// Maps one range onto another.
pub fn rescale(image: &Image, from: [f64; 2], to: [f64; 2]) -> Image {
    if from == to {
        return image.clone();
    }
    let gain = (to[1] - to[0]) / (from[1] - from[0]);
    image.map(Map::uniform(Level::linear(gain, to[0] - from[0] * gain), image.channels()))
}

pub fn clamp(image: &Image, range: [f64; 2]) -> Image {
    image.map(Map::uniform(Level::clamp(range), image.channels()))
}

/// Runs `change` on the image as levels from 0 to 255, and returns to `range`.
pub fn on_levels(image: &Image, range: [f64; 2], change: impl FnOnce(&Image) -> Image) -> Image {
    rescale(&change(&rescale(image, range, LEVELS)), LEVELS, range)
}

pub const LEVELS: [f64; 2] = [0.0, 255.0];

fn within_levels(levels: &Image) -> Image {
    if levels.dtype == DType::U8 { levels.clone() } else { clamp(levels, LEVELS) }
}

pub fn posterize(image: &Image, bits: usize, range: [f64; 2]) -> Image {
    on_levels(image, range, |levels| within_levels(levels).map(Map::Curve(Curve::Quantise(f64::from(256 >> bits)))))
}

/// `threshold` is a fraction of white.
pub fn solarize(image: &Image, threshold: f64, range: [f64; 2]) -> Image {
    on_levels(image, range, |levels| {
        let whole = if levels.dtype == DType::U8 {
            levels.clone()
        } else {
            within_levels(levels).map(Map::Curve(Curve::Quantise(1.0)))
        };
        whole.map(Map::Curve(Curve::Fold { threshold: (255.0 * threshold - 1e-9).ceil(), mirror: 255.0 }))
    })
}

/// Stretches each channel's extremes to the range. A flat channel stays.
pub fn auto_contrast(image: &Image, measured: &Image, range: [f64; 2]) -> Image {
    let level = move |of: &Moments| {
        // Rounding leaves a resampled flat channel not quite flat.
        let gain = Some((range[1] - range[0]) / (of.max - of.min)).filter(|gain| (0.0..1e5).contains(gain));
        gain.map_or(Level::clamp(range), |gain| Level { gain, bias: range[0] - of.min * gain, ..Level::clamp(range) })
    };
    image.map_by(measured, false, move |channels| vec![Map::Levels(channels.iter().map(level).collect())])
}

pub fn equalize(image: &Image, range: [f64; 2]) -> Image {
    let channels = image.channels();
    on_levels(image, range, |levels| {
        levels.with_levels(move |input, holes, out| histogram::equalize(input, holes, channels, out))
    })
}

/// Stretches each pixel around its smoothed self. The outermost pixels stay.
pub fn sharpness(image: &Image, factor: f64, range: [f64; 2]) -> Image {
    let [height, width] = image.size();
    if height <= 2 || width <= 2 {
        return image.clone();
    }
    let smoothing = (1.0 - factor) / 13.0;
    let weight = |place: usize| (if place == 4 { smoothing * 5.0 + factor } else { smoothing }) as f32;
    let stencil = Stencil::Scattered([3, 3], (0..9).map(|place| ([place / 3, place % 3], weight(place))).collect());
    let shape = image.shape_at([height - 2, width - 2]);
    let inside = Image::new(shape, DType::F32, Primitive::Convolve(image.clone(), stencil));
    let rim = [
        ([0, 0], [1, width]),
        ([1, 0], [height - 2, 1]),
        ([1, width - 1], [height - 2, 1]),
        ([height - 1, 0], [1, width]),
    ];
    let pieces = rim.into_iter().map(|(corner, size)| (corner, image.window(corner, size))).chain([([1, 1], inside)]);
    clamp(&Image::paste([height, width], pieces.collect()), range)
}
