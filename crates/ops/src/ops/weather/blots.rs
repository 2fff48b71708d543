//! Round, irregular patches, where smooth noise is high.

use crate::array::Shape;
use crate::ops::prelude::*;
use crate::plan::image::filter::gaussian;

pub const BLOT_SIZE: Domain = [0.0, 64.0];

/// The standard normal value that this share of all lie above.
fn exceeded_by(share: f64) -> f64 {
    let halve = |[low, high]: [f64; 2], _| {
        let middle = (low + high) / 2.0;
        if libm::erfc(middle / std::f64::consts::SQRT_2) / 2.0 > share { [middle, high] } else { [low, middle] }
    };
    (0..24).fold([-8.0, 8.0], halve)[0]
}

/// A layer that is 1 on about this `share` of the pixels and 0 elsewhere, with rims a pixel wide. `sigma` smooths the noise.
pub fn blots(size: [usize; 2], share: f64, sigma: f64, seed: u64) -> Image {
    let kernel = gaussian(sigma, limits::BLUR_RADIUS);
    let margin = kernel.len() / 2;
    let deviation = f64::from(kernel.iter().map(|weight| weight * weight).sum::<f32>());
    // Mirrored noise would be stronger along the borders.
    let noise = Image::noise(Shape::new(size.map(|side| side + 2 * margin), 1), seed, true);
    let steepness = (1.5 * sigma).max(3.0);
    let level = Level { gain: steepness / deviation, bias: 0.5 - steepness * exceeded_by(share), ..Level::clamp(UNIT) };
    noise.blur(&kernel).window([margin; 2], size).map(Map::uniform(level, 1))
}
