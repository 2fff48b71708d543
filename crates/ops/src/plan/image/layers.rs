//! Layers of one channel that say how strongly each pixel is lit, shaded or covered.

use super::Image;
use super::colour::auto_contrast;
use super::filter::Interpolation;
use super::formulas::{Formula, Number};
use super::map::Map;
use crate::array::{DType, Shape};
use crate::kernels::pixel::formula::plot;
use crate::kernels::simd::Isa;

/// `value + strength * (gain * value + shift)`, clamped, where the strength is the layer's value less `neutral`.
#[derive(Clone, Copy)]
pub struct Shading {
    pub gain: f32,
    pub shift: f32,
    pub neutral: f32,
    pub range: [f32; 2],
}

impl Shading {
    pub fn new(gain: f64, shift: f64, neutral: f64, range: [f64; 2]) -> Shading {
        Shading { gain: gain as f32, shift: shift as f32, neutral: neutral as f32, range: range.map(|end| end as f32) }
    }
}

impl Formula<2, 1> for Shading {
    const NAME: &str = "shade";

    #[inline(always)]
    fn at<N: Number>(&self, [value, layer]: [N; 2]) -> [N; 1] {
        let shaded = (layer - N::of(self.neutral)).times_plus(value.scaled(self.gain, self.shift), value);
        [shaded.within(self.range[0], self.range[1])]
    }
}

impl Image {
    /// `paint` must write every value, row by row.
    pub fn layer(size: [usize; 2], paint: impl Fn(Isa, &mut [f32]) + Send + Sync + 'static) -> Image {
        let nothing = Image::filled([1, 1], vec![0.0], DType::F32);
        nothing.opaque(size, DType::F32, move |isa, _, out| paint(isa, bytemuck::cast_slice_mut(out)))
    }

    /// A formula of each pixel's `[x, y]`.
    pub fn plotted(size: [usize; 2], formula: impl Formula<2, 1>) -> Image {
        Image::layer(size, move |isa, out| plot(isa, formula, size[1], out))
    }

    /// Clouds that span 0..1: noise at every scale, each `roughness` times as strong as the one of twice its size.
    pub fn clouds(size: [usize; 2], roughness: f64, mut seed: impl FnMut() -> u64) -> Image {
        const COARSEST: usize = 3;
        let halvings = (size[0].max(size[1]) / COARSEST).max(1).ilog2() as i32;
        // The strongest scale has a strength of 1.
        let strength =
            |halved: i32| libm::pow(roughness, f64::from(if roughness > 1.0 { -halved } else { halvings - halved }));
        let mut noise = |halved: i32| {
            let size = size.map(|side| side.div_ceil(1 << halved).max(side.min(2)));
            Image::noise(Shape::new(size, 1), seed(), false)
        };
        let mut clouds = noise(halvings);
        let mut weight = strength(halvings);
        for halved in (0..halvings).rev() {
            let finer = noise(halved);
            let enlarged = clouds.resize(finer.size(), Interpolation::Bicubic, false);
            clouds = Image::sum([(weight, &enlarged), (strength(halved), &finer)]);
            weight = 1.0;
        }
        auto_contrast(&clouds, &clouds, [0.0, 1.0])
    }

    /// `shading` takes a channel's number.
    pub fn shaded(&self, layer: &Image, shading: impl Fn(usize) -> Shading) -> Image {
        Image::stack([self, layer]).map(Map::formulas((0..self.channels()).map(shading)))
    }
}
