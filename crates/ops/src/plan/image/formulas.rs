//! An operator's formula as a map of pixels, and images stacked so that a formula can read several.

use super::map::{Map, PixelFunction};
use super::{Combination, Image, Primitive};
use crate::array::{DType, Shape};
pub use crate::kernels::pixel::formula::Formula;
use crate::kernels::pixel::formula::{apply, evaluate};
pub use crate::kernels::pixel::number::{Number, dot, transform};
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use std::array::from_fn;
use std::sync::Arc;

struct OfPixel<F, const IN: usize, const OUT: usize>(F);

impl<F: Formula<IN, OUT>, const IN: usize, const OUT: usize> PixelFunction for OfPixel<F, IN, OUT> {
    fn name(&self) -> &'static str {
        F::NAME
    }

    fn channels_after(&self, _: usize) -> usize {
        OUT
    }

    fn pixel(&self, channels: &mut [f64]) {
        let results = evaluate(&self.0, from_fn(|k| channels[k]));
        channels[..OUT].copy_from_slice(&results);
    }

    fn row(&self, isa: Isa, row: &mut Row) {
        apply(isa, self.0, from_fn(|k| k), row.plane_len(), row.vectors_mut());
        row.channels = OUT;
    }
}

struct OfEachChannel<F, const IN: usize>(Vec<F>);

impl<F, const IN: usize> OfEachChannel<F, IN> {
    fn reads(&self, channel: usize, channels: usize) -> [usize; IN] {
        from_fn(|k| if k == 0 { channel } else { self.0.len() + channel % (channels - self.0.len()) })
    }
}

impl<F: Formula<IN, 1>, const IN: usize> PixelFunction for OfEachChannel<F, IN> {
    fn name(&self) -> &'static str {
        F::NAME
    }

    fn channels_after(&self, _: usize) -> usize {
        self.0.len()
    }

    fn pixel(&self, channels: &mut [f64]) {
        for (channel, formula) in self.0.iter().enumerate() {
            [channels[channel]] = evaluate(formula, self.reads(channel, channels.len()).map(|k| channels[k]));
        }
    }

    fn row(&self, isa: Isa, row: &mut Row) {
        for (channel, &formula) in self.0.iter().enumerate() {
            apply(isa, formula, self.reads(channel, row.channels), row.plane_len(), row.vectors_mut());
        }
        row.channels = self.0.len();
    }
}

impl Map {
    /// From `IN` channels to `OUT`, which are no more.
    pub fn formula<const IN: usize, const OUT: usize>(formula: impl Formula<IN, OUT>) -> Map {
        Map::Function(Arc::new(OfPixel(formula)))
    }

    /// A formula for each channel. One that reads two numbers gets the second from a layer that is stacked behind the
    /// channels, and has one channel or as many. The layer is then dropped.
    pub fn formulas<const IN: usize>(formulas: impl IntoIterator<Item = impl Formula<IN, 1>>) -> Map {
        Map::Function(Arc::new(OfEachChannel(formulas.into_iter().collect())))
    }
}

impl Image {
    /// The channels of images of one size, one after another.
    pub fn stack<const N: usize>(images: [&Image; N]) -> Image {
        let shape = Shape::new(images[0].size(), images.iter().map(|image| image.channels()).sum());
        Image::new(shape, DType::F32, Primitive::Combine(images.map(Image::clone).into(), Combination::Stack))
    }

    /// As `map_by`, for a map that leaves only the first `channels`.
    pub fn narrow_by(
        &self,
        channels: usize,
        of: &Image,
        mean_only: bool,
        map: impl Fn(&[Moments]) -> Map + Send + Sync + 'static,
    ) -> Image {
        let maps = Arc::new(move |moments: &[Moments]| vec![map(moments)]);
        let primitive = Primitive::Reduce { input: self.clone(), of: of.clone(), mean_only, maps };
        Image::new(Shape::new(self.size(), channels), DType::F32, primitive)
    }
}
