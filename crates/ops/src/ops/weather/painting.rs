//! What the steps of weather have in common: where things fall, how they are painted, and how they tint the image.

use crate::ops::prelude::*;
use crate::plan::Shading;
use crate::plan::image::filter::gaussian;

/// How a colour meets the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Blend {
    /// It hides what is behind it, as paint does.
    #[default]
    Cover,
    /// It is added, as light is.
    Add,
}

/// `[x, y]`, in fractions of the image's width and height.
pub type Place = [f64; 2];

pub fn check_region(step: &mut Check, region: [f64; 4]) {
    let [left, top, right, bottom] = region;
    if left > right || top > bottom || region.iter().any(|side| !(0.0..=1.0).contains(side)) {
        let fix = "give `[left, top, right, bottom]`, in fractions of the image";
        step.refuse("region", format!("{region:?} is no rectangle within 0..1"), fix);
    }
}

pub fn place_in(rng: &mut Rng, [left, top, right, bottom]: [f64; 4]) -> Place {
    [rng.between(left, right), rng.between(top, bottom)]
}

pub fn in_pixels([x, y]: Place, [height, width]: [usize; 2]) -> [f64; 2] {
    [x * width as f64, y * height as f64]
}

/// Checks `color`, whose fractions need a range.
pub fn check_colour(step: &mut Check, colour: &PerChannel) -> Outcome {
    step.per_channel("color", colour);
    if let Some(value) = colour.as_slice().iter().find(|value| !(0.0..=1.0).contains(*value)) {
        let fix = "give fractions of the range, from 0 for black to 1 for white";
        step.refuse("color", format!("{value} is out of range"), fix);
    }
    step.needs_range()
}

/// Brings in `colour` as far as `layer` times `opacity` says.
pub fn tint(image: &Image, field: &FieldType, layer: &Image, colour: &PerChannel, opacity: f64, blend: Blend) -> Image {
    let [black, white] = field.black_and_white();
    image.shaded(layer, |channel| {
        let light = colour.get(channel) * (white - black);
        let [gain, shift] = match blend {
            Blend::Cover => [-1.0, black + light],
            Blend::Add => [0.0, light],
        };
        Shading::new(opacity * gain, opacity * shift, 0.0, [black, white])
    })
}

pub fn softened(layer: &Image, sigma: f64) -> Image {
    layer.blur(&gaussian(sigma, limits::BLUR_RADIUS))
}

/// The pixels of a row whose centres lie between two places.
pub fn span(row: &mut [f32], from: f64, to: f64) -> &mut [f32] {
    let [start, end] = [from, to].map(|x| ((x + 0.5) as usize).min(row.len()));
    &mut row[start..end.max(start)]
}

/// The rows of a layer whose centres lie between two places, each with its centre.
pub fn rows(layer: &mut [f32], width: usize, from: f64, to: f64) -> impl Iterator<Item = (f64, &mut [f32])> {
    let [start, end] = [from, to].map(|y| (y + 0.5) as usize);
    layer.chunks_exact_mut(width).enumerate().take(end).skip(start).map(|(y, row)| (y as f64 + 0.5, row))
}

/// Lays a sheet of this opacity over a layer of opacities.
pub fn veil(opacities: &mut [f32], opacity: f64) {
    opacities.iter_mut().for_each(|below| *below += (1.0 - *below) * opacity as f32);
}
