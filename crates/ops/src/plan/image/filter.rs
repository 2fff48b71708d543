//! The weights of separable filters.

use crate::kernels::resample::taps::{Span, Taps};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Interpolation {
    /// The pixel under the centre.
    Nearest,
    /// Linear along each axis.
    #[default]
    Bilinear,
    /// Cubic along each axis.
    Bicubic,
    /// The mean, weighted by exact overlap.
    Area,
    /// Windowed sinc of radius 3.
    Lanczos,
    /// For the mask of a volume: the id with the most trilinear weight.
    #[schemars(skip)]
    Smooth,
}

/// A filter along one axis.
#[derive(Clone, Debug)]
pub struct Filter {
    pub from: usize,
    pub to: usize,
    pub interpolation: Interpolation,
    pub antialias: bool,
}

pub fn cubic(distance: f64, a: f64) -> f64 {
    match distance {
        d if d < 1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        d if d < 2.0 => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        _ => 0.0,
    }
}

fn lanczos(distance: f64) -> f64 {
    let angle = std::f64::consts::PI * distance;
    match distance {
        0.0 => 1.0,
        d if d >= 3.0 || d.fract() == 0.0 => 0.0,
        _ => 3.0 * libm::sin(angle) * libm::sin(angle / 3.0) / (angle * angle),
    }
}

/// Normalised, with radius `ceil(3σ)` capped by `most_radius`. A `sigma` of 0 is no blur.
pub fn gaussian(sigma: f64, most_radius: usize) -> Vec<f32> {
    gaussian_of_radius(sigma, ((3.0 * sigma).ceil() as usize).min(most_radius))
}

pub fn gaussian_of_radius(sigma: f64, radius: usize) -> Vec<f32> {
    let radius = radius as isize;
    let bell = |i: isize| if i == 0 { 1.0 } else { libm::exp(-0.5 * (i as f64 / sigma) * (i as f64 / sigma)) };
    let weights: Vec<f64> = (-radius..=radius).map(bell).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| (weight / total) as f32).collect()
}

/// `floor` without the library call that baseline x86 needs for it.
fn floor(value: f64) -> isize {
    let truncated = value as isize;
    truncated - isize::from(value < truncated as f64)
}

impl Filter {
    /// The inputs that these outputs read.
    pub fn reach(&self, outputs: std::ops::Range<usize>) -> std::ops::Range<usize> {
        let ends = self.taps([outputs.start, outputs.end - 1].into_iter()).spans;
        ends[0].inputs().start..ends[1].inputs().end
    }

    /// The taps of the given outputs alone.
    pub fn taps(&self, outputs: impl ExactSizeIterator<Item = usize>) -> Taps {
        let Filter { from, to, interpolation, antialias } = *self;
        let scale = from as f64 / to as f64;
        let stretch = if antialias { scale.max(1.0) } else { 1.0 };
        let sampler = Sampler { len: from, scale, repeat_edge: !antialias };
        let per_pixel = 1.0 / stretch;
        match interpolation {
            Interpolation::Area => {
                let overlap = |d: f64| ((d + 0.5).min(scale / 2.0) - (d - 0.5).max(-scale / 2.0)).max(0.0);
                sampler.taps(outputs, (scale + 1.0) / 2.0, overlap)
            }
            Interpolation::Bicubic => {
                sampler.taps(outputs, 2.0 * stretch, |d| cubic(d * per_pixel, if antialias { -0.5 } else { -0.75 }))
            }
            Interpolation::Lanczos => sampler.taps(outputs, 3.0 * stretch, |d| lanczos(d * per_pixel)),
            Interpolation::Bilinear if stretch == 1.0 => sampler.linear(outputs),
            // Nearest sampling is a selection, and never a filter.
            Interpolation::Bilinear | Interpolation::Nearest | Interpolation::Smooth => {
                sampler.taps(outputs, stretch, |d| (1.0 - d * per_pixel).max(0.0))
            }
        }
    }
}

struct Sampler {
    len: usize,
    scale: f64,
    /// Otherwise, taps outside are left out and the rest renormalised.
    repeat_edge: bool,
}

impl Sampler {
    fn centre(&self, output: usize) -> f64 {
        (output as i32 as f64 + 0.5) * self.scale - 0.5
    }

    /// Bilinear with a support of one pixel, which is most resizing, and needs no normalising.
    fn linear(&self, outputs: impl ExactSizeIterator<Item = usize>) -> Taps {
        let mut weights = vec![0.0; 2 * outputs.len()];
        let last = (self.len - 1) as f64;
        let span = |((i, output), pair): ((usize, usize), &mut [f32; 2])| {
            let centre = self.centre(output).clamp(0.0, last);
            let start = (centre + 1e-9) as u32;
            let fraction = centre - f64::from(start);
            *pair = if fraction > 1e-9 { [1.0 - fraction as f32, fraction as f32] } else { [1.0, 0.0] };
            Span { start, count: 1 + u32::from(fraction > 1e-9), at: 2 * i as u32 }
        };
        Taps { spans: outputs.enumerate().zip(weights.as_chunks_mut().0).map(span).collect(), weights }
    }

    fn taps(
        &self,
        outputs: impl ExactSizeIterator<Item = usize>,
        support: f64,
        weight_at: impl Fn(f64) -> f64,
    ) -> Taps {
        // Every output gets room for as many, so that the loops below have one length and are predicted well.
        let most = ((2.0 * support - 1e-9) as usize + 1).min(self.len);
        let last_pixel = self.len as isize - 1;
        let mut all = vec![0.0; outputs.len() * most];
        let span = |((i, output), weights): ((usize, usize), &mut [f32])| {
            let centre = self.centre(output);
            // The pixels strictly inside the support: one on its rim has no weight.
            let first = floor(centre - support + 1e-9) + 1;
            let last = floor(centre + support - 1e-9);
            let [start, end] = [first, last].map(|pixel| pixel.max(0).min(last_pixel));
            let weight = |pixel: isize| weight_at((pixel as f64 - centre).abs());
            let mut total = 0.0;
            for (pixel, slot) in (start..).zip(&mut *weights) {
                *slot = weight(pixel) as f32 * f32::from(pixel <= end);
                total += *slot;
            }
            if self.repeat_edge && (first < start || last > end) {
                weights[0] += (first..start).map(weight).sum::<f64>() as f32;
                weights[(end - start) as usize] += (end + 1..=last).map(weight).sum::<f64>() as f32;
                total = weights.iter().sum();
            }
            let share = 1.0 / total;
            weights.iter_mut().for_each(|weight| *weight *= share);
            Span { start: start as u32, count: (end - start + 1) as u32, at: (i * most) as u32 }
        };
        Taps { spans: outputs.enumerate().zip(all.chunks_exact_mut(most)).map(span).collect(), weights: all }
    }
}
