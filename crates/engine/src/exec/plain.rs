//! The plain executor: every primitive on its whole input, in float64, with no rewrite. It is the fused
//! executor's oracle, so it shares nothing with it but what defines a primitive: a filter's weights, a warp's
//! places, noise, and an operator's own function.

use super::pixel_cache::PixelCache;
use super::render::{Render, Rendered, noise_row};
use crate::array::{DType, Region, Shape, Tensor, ViewMut};
use crate::graph::limits;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::pixel::row::Row;
use crate::kernels::sample::bicubic::SLOPE;
use crate::kernels::sample::points::mirror;
use crate::kernels::sample::warp::{Border, FARTHEST, Sampling};
use crate::kernels::simd::Isa;
use crate::plan::image::filter::cubic;
use crate::plan::{Combination, Filter, Image, Map, Noise, Opaque, Primitive, Reading, Stencil, Warp};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone)]
struct Dense {
    shape: Shape,
    values: Vec<f64>,
}

impl Dense {
    fn from_fn(shape: Shape, value: impl Fn(usize, usize, usize) -> f64) -> Dense {
        let Shape { width, channels, .. } = shape;
        let values = (0..shape.elements()).map(|i| value(i / channels / width, i / channels % width, i % channels));
        Dense { shape, values: values.collect() }
    }

    fn at(&self, y: usize, x: usize, channel: usize) -> f64 {
        self.values[(y * self.shape.width + x) * self.shape.channels + channel]
    }

    fn map(&self, map: &Map) -> Dense {
        let pixel = |pixel: &[f64]| match map {
            Map::Levels(levels) => levels.iter().zip(pixel).map(|(level, &value)| level.apply(value)).collect(),
            Map::Matrix(rows) => {
                let weighed = |(weight, value): (&f64, &f64)| if *weight == 0.0 { 0.0 } else { weight * value };
                rows.iter().map(|row| row.iter().zip(pixel).map(weighed).sum()).collect()
            }
            Map::Curve(curve) => pixel.iter().map(|&value| curve.at(value)).collect(),
            Map::Function(function) => {
                let mut pixel = pixel.to_vec();
                function.pixel(&mut pixel);
                pixel.truncate(function.channels_after(pixel.len()));
                pixel
            }
        };
        let values = self.values.chunks_exact(self.shape.channels).flat_map(pixel).collect();
        Dense { shape: Shape { channels: map.channels_after(self.shape.channels), ..self.shape }, values }
    }

    fn filter(&self, filter: &Filter, axis: usize) -> Dense {
        let taps = filter.taps(0..filter.to);
        let mut size = self.shape.size();
        size[axis] = filter.to;
        Dense::from_fn(Shape::new(size, self.shape.channels), |y, x, channel| {
            let span = taps.spans[[y, x][axis]];
            let input = |i| if axis == 0 { self.at(i, x, channel) } else { self.at(y, i, channel) };
            span.inputs().zip(taps.weights_of(span)).map(|(i, &weight)| input(i) * f64::from(weight)).sum()
        })
    }

    fn warp(&self, shape: Shape, warp: &Warp) -> Dense {
        let mut places = warp.places(0..shape.width);
        let mut values = Vec::new();
        let neighbours = |at: f32, len: usize| {
            let at = if at.is_nan() { -FARTHEST } else { at.clamp(-FARTHEST, FARTHEST) };
            let at = f64::from(if warp.sampling == Sampling::Nearest { at.floor() } else { at - 0.5 });
            let index = |i: f64| match warp.border {
                Border::Edge => Some(i.clamp(0.0, len as f64 - 1.0) as usize),
                Border::Mirror => Some(mirror(i as isize, len)),
                _ => (0.0..len as f64).contains(&i).then_some(i as usize),
            };
            let weight = |distance: f64| match warp.sampling {
                Sampling::Bicubic => cubic(distance, SLOPE.into()),
                Sampling::Nearest | Sampling::Bilinear => (1.0 - distance).max(0.0),
            };
            let taps = [-1.0, 0.0, 1.0, 2.0].map(|step| at.floor() + step);
            taps.map(|i| (index(i), weight((at - i).abs()))).into_iter().filter(|(_, weight)| *weight != 0.0)
        };
        for y in 0..shape.height {
            let at = places.find(Isa::available()[0], y);
            for (x, channel) in (0..shape.width).flat_map(|x| (0..shape.channels).map(move |channel| (x, channel))) {
                let [across, down] = at.each_ref().map(|row| row.as_flattened()[x]);
                let pixel = |y: Option<usize>, x: Option<usize>| {
                    y.zip(x).map_or(warp.fill[channel].into(), |(y, x)| self.at(y, x, channel))
                };
                let line =
                    |y| neighbours(across, self.shape.width).map(|(x, weight)| weight * pixel(y, x)).sum::<f64>();
                values.push(neighbours(down, self.shape.height).map(|(y, weight)| weight * line(y)).sum());
            }
        }
        Dense { shape, values }
    }

    fn convolve(&self, shape: Shape, stencil: &Stencil) -> Dense {
        let weights = stencil.weights();
        Dense::from_fn(shape, |y, x, channel| {
            weights.iter().map(|&([dy, dx], weight)| f64::from(weight) * self.at(y + dy, x + dx, channel)).sum()
        })
    }

    fn noise(shape: Shape, noise: Noise) -> Dense {
        let mut row = Row::new(shape.width, shape.channels);
        let mut values = Vec::new();
        for y in 0..shape.height {
            noise_row(Isa::available()[0], noise, [y, 0], shape.channels, &mut row);
            values.extend(row.with_spare()[..shape.width * shape.channels].iter().map(|&value| f64::from(value)));
        }
        Dense { shape, values }
    }

    fn opaque(&self, shape: Shape, dtype: DType, function: &Opaque) -> Rendered<Dense> {
        let [mut input, mut output] = [self.shape, shape].map(|shape| Tensor::zeros(dtype, vec![shape.elements()]));
        self.values.iter().enumerate().for_each(|(i, &value)| dtype.write(input.buffer.bytes_mut(), i, value));
        function(Isa::available()[0], input.bytes(), output.buffer.bytes_mut())?;
        Ok(Dense { shape, values: output.values().collect() })
    }

    fn moments(&self) -> Vec<Moments> {
        let mut totals = vec![Moments::EMPTY; self.shape.channels];
        for (i, &value) in self.values.iter().enumerate().filter(|(_, value)| value.is_finite()) {
            totals[i % self.shape.channels].merge(&Moments::of(value));
        }
        totals
    }

    /// The separable filter's result at one pixel, with mirrored borders.
    fn convolved(&self, [y, x]: [usize; 2], channel: usize, down: &[f32], across: &[f32]) -> f64 {
        let along = |at: usize, len: usize, kernel: &[f32], value: &dyn Fn(usize) -> f64| -> f64 {
            let taps = (at as isize - kernel.len() as isize / 2..).zip(kernel).filter(|(_, weight)| **weight != 0.0);
            taps.map(|(i, &weight)| f64::from(weight) * value(mirror(i, len))).sum()
        };
        along(y, self.shape.height, down, &|y| along(x, self.shape.width, across, &|x| self.at(y, x, channel)))
    }

    fn read(&self, point: usize, [x, y]: [f32; 2], channel: usize, reading: &Reading) -> f64 {
        let pixel = |at: [usize; 2]| match reading {
            Reading::Value => self.at(at[0], at[1], channel),
            Reading::Sobel if channel.is_multiple_of(2) => {
                self.convolved(at, channel / 2, &[-1.0, 0.0, 1.0], &[1.0, 2.0, 1.0])
            }
            Reading::Sobel => self.convolved(at, channel / 2, &[1.0, 2.0, 1.0], &[-1.0, 0.0, 1.0]),
            Reading::Blur { kernels, levels } => {
                self.convolved(at, channel, &kernels[levels[point] as usize], &kernels[levels[point] as usize])
            }
        };
        let neighbours = |position: f32, len: usize| {
            let at = f64::from(position) * len as f64 - 0.5;
            [at.floor(), at.floor() + 1.0]
                .into_iter()
                .filter(move |i| (0.0..len as f64).contains(i))
                .map(move |i| (i as usize, 1.0 - (at - i).abs()))
                .filter(|(_, weight)| *weight != 0.0)
        };
        let row = |(y, weight): (usize, f64)| {
            weight * neighbours(x, self.shape.width).map(|(x, weight)| weight * pixel([y, x])).sum::<f64>()
        };
        neighbours(y, self.shape.height).map(row).sum()
    }
}

pub struct Plain<'a> {
    cache: &'a PixelCache<'a>,
    done: HashMap<usize, Rc<Dense>>,
}

impl<'a> Plain<'a> {
    pub fn new(cache: &'a PixelCache<'a>) -> Plain<'a> {
        Plain { cache, done: HashMap::new() }
    }

    fn evaluate(&mut self, image: &'a Image) -> Rendered<Rc<Dense>> {
        if let Some(dense) = self.done.get(&image.identity()) {
            return Ok(dense.clone());
        }
        let shape = image.shape;
        limits::IMAGE.admit(&[shape.elements(), 8])?;
        let mut inputs = Vec::new();
        if !image.is_in_memory() {
            image.for_each_input(|input| inputs.push(input));
        }
        let inputs = inputs.into_iter().map(|input| self.evaluate(input)).collect::<Rendered<Vec<_>>>()?;
        let dense = Rc::new(match &image.primitive {
            Primitive::Input { .. } | Primitive::Unread { .. } | Primitive::Stored(..) | Primitive::Shared { .. } => {
                let (view, _) = self.cache.view_of(image)?;
                Dense::from_fn(shape, |y, x, channel| view.value(y, x, channel).into())
            }
            Primitive::Fill(colour) => Dense::from_fn(shape, |_, _, channel| colour[channel].into()),
            Primitive::Select(_, selection) => Dense::from_fn(shape, |y, x, channel| {
                let [y, x] = selection.source_of(y, x);
                inputs[0].at(y, x, channel)
            }),
            Primitive::Resample(_, [down, across]) => inputs[0].filter(down, 0).filter(across, 1),
            Primitive::Warp(_, warp) => inputs[0].warp(shape, warp),
            Primitive::Voxels(_, sampler) => {
                Dense { shape, values: super::plain_voxels::resample(sampler, &inputs[0].values, shape.channels)? }
            }
            Primitive::Convolve(_, stencil) => inputs[0].convolve(shape, stencil),
            Primitive::Noise(noise) => Dense::noise(shape, *noise),
            Primitive::Opaque(_, function) => inputs[0].opaque(shape, image.dtype, function)?,
            Primitive::Combine(_, how) => Dense::from_fn(shape, |y, x, channel| {
                let values = inputs.iter().map(|term| term.at(y, x, channel));
                match how {
                    Combination::Sum(weights) => {
                        values.zip(weights).map(|(value, &weight)| value * f64::from(weight)).sum()
                    }
                    Combination::Product => values.product(),
                    Combination::Stack => {
                        let mut all = inputs.iter().flat_map(|term| (0..term.shape.channels).map(move |k| (term, k)));
                        all.nth(channel).map_or(f64::NAN, |(term, k)| term.at(y, x, k))
                    }
                }
            }),
            Primitive::Map(_, map) => inputs[0].map(map),
            Primitive::Reduce { maps, .. } => {
                maps(&inputs[1].moments()).iter().fold(Dense::clone(&inputs[0]), |dense, map| dense.map(map))
            }
            Primitive::Paste(pieces) => Dense::from_fn(shape, |y, x, channel| {
                let inside = |(([top, left], _), piece): (&([usize; 2], Image), &Rc<Dense>)| {
                    let y = y.checked_sub(*top)?;
                    let x = x.checked_sub(*left)?;
                    (y < piece.shape.height && x < piece.shape.width).then(|| piece.at(y, x, channel))
                };
                pieces.iter().zip(&inputs).rev().find_map(inside).unwrap_or(f64::NAN)
            }),
            Primitive::Overlay { corner, over, .. } => Dense::from_fn(shape, |y, x, channel| {
                let [down, across] = [y.wrapping_sub(corner[0]), x.wrapping_sub(corner[1])];
                let is_covered =
                    down < over.shape.height && across < over.shape.width && inputs[2].at(down, across, 0) != 0.0;
                if is_covered { inputs[1].at(down, across, channel) } else { inputs[0].at(y, x, channel) }
            }),
            Primitive::Grid { columns, .. } => Dense::from_fn(shape, |y, x, channel| {
                let Shape { height, width, .. } = inputs[0].shape;
                inputs[y / height * columns + x / width].at(y % height, x % width, channel)
            }),
            Primitive::Gather { positions, reading, .. } => Dense::from_fn(shape, |_, point, channel| {
                inputs[0].read(point, positions.buffer.elements()[point], channel, reading)
            }),
        });
        self.done.insert(image.identity(), dense.clone());
        Ok(dense)
    }
}

impl<'a> Render<'a> for Plain<'a> {
    fn render(&mut self, image: &'a Image, region: Region, out: ViewMut) -> Rendered {
        debug_assert_eq!(region, Region::whole(image.size()), "no rewrite narrows its demand");
        let dense = self.evaluate(image)?;
        let format = out.format;
        let Shape { width, channels, .. } = image.shape;
        for (i, &value) in dense.values.iter().enumerate() {
            let at = format.offset(i / channels / width, i / channels % width)
                + i % channels * format.plane_stride.unwrap_or(format.dtype.size());
            format.dtype.write(&mut out.bytes[at..], 0, value);
        }
        Ok(())
    }
}
