//! torchvision's colour adjustments, as primitives. Each clamps to `range`, the values of black and white.

use super::image::Image;
use super::map::{Level, Map, PixelFunction};
use crate::kernels::{colour, row::Row, simd::Isa};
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

/// Stretches around the mean grey.
pub fn contrast(image: &Image, factor: f64, range: [f64; 2]) -> Image {
    image.map_by(image, true, move |channels| {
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
    image.map(Map::Function(Arc::new(TurnHue(turn)))).map(Map::uniform(Level::clamp(range), 3))
}

struct TurnHue(f64);

impl PixelFunction for TurnHue {
    fn name(&self) -> &'static str {
        "hue"
    }

    fn pixel(&self, channels: &mut [f64]) {
        let [red, green, blue] = [channels[0], channels[1], channels[2]];
        let top = red.max(green).max(blue);
        let chroma = top - red.min(green).min(blue);
        let sixths = match top {
            _ if chroma == 0.0 => return,
            _ if top == red => (green - blue) / chroma,
            _ if top == green => (blue - red) / chroma + 2.0,
            _ => (red - green) / chroma + 4.0,
        };
        for (channel, offset) in channels.iter_mut().zip([5.0, 3.0, 1.0]) {
            let place = (sixths + 6.0 * self.0 + offset).rem_euclid(6.0);
            *channel = top - chroma * place.min(4.0 - place).clamp(0.0, 1.0);
        }
    }

    fn row(&self, isa: Isa, row: &mut Row) {
        colour::turn_hue(isa, self.0 as f32, row);
    }
}
