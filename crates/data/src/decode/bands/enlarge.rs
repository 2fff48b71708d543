//! Resamples a coarse band to the finest grid. A pixel is the same in whichever window it is asked for.

use crate::array::{Buffer, DType, Element, Region, Tensor};
use std::ops::Range;

/// Adding this leaves no bits for a fraction, and a small whole number in the lowest ones. Unlike `floor` and `as`, it is
/// a vector instruction everywhere.
const SHIFT: f32 = (3 << 22) as f32;

/// Where the pixels along one axis of the finest grid lie in a band of `len` pixels.
#[derive(Clone, Copy)]
pub struct Line {
    pub start: f64,
    pub step: f64,
    pub len: usize,
}

/// Two neighbours, and the weight of the second.
#[derive(Clone, Copy)]
struct Taps {
    places: [usize; 2],
    weight: f32,
}

impl Taps {
    fn weights(self) -> [(usize, f32); 2] {
        [(self.places[0], 1.0 - self.weight), (self.places[1], self.weight)]
    }

    fn nearest(self) -> usize {
        self.places[usize::from(self.weight >= 0.5)]
    }
}

/// Bilinear, as GDAL's, or nearest.
pub struct Enlargement {
    /// Down and across.
    pub lines: [Line; 2],
    pub is_nearest: bool,
}

/// A window of a band, with NaN where it has no data.
pub struct Plane {
    values: Vec<f32>,
    region: Region,
    is_whole_numbers: bool,
    nodata: f32,
}

impl Plane {
    pub fn of<'r>(rows: impl Iterator<Item = &'r [u8]>, dtype: DType, region: Region, nodata: Option<f32>) -> Plane {
        fn floats<T: Element + Into<f32>>(row: &[u8]) -> impl Iterator<Item = f32> {
            row.chunks_exact(size_of::<T>()).map(|bytes| bytemuck::pod_read_unaligned::<T>(bytes).into())
        }
        let mut values = Vec::with_capacity(region.area());
        for row in rows {
            match dtype {
                DType::U8 => values.extend(floats::<u8>(row)),
                DType::U16 => values.extend(floats::<u16>(row)),
                DType::I16 => values.extend(floats::<i16>(row)),
                _ => values.extend(floats::<f32>(row)),
            }
        }
        let nodata = nodata.unwrap_or(f32::NAN);
        values.iter_mut().for_each(|value| *value = if *value == nodata { f32::NAN } else { *value });
        Plane { values, region, is_whole_numbers: !dtype.is_float(), nodata }
    }

    fn at(&self, y: usize, x: usize) -> f32 {
        self.values[y * self.region.size[1] + x]
    }

    /// A pixel is missing if the one that it lies in is. Otherwise only its valid neighbours count.
    fn beside_holes(&self, down: Taps, across: Taps) -> f32 {
        let nearest = self.at(down.nearest(), across.nearest());
        if nearest.is_nan() {
            return self.nodata;
        }
        let mut sum = 0.0;
        let mut total = 0.0;
        for (y, vertical) in down.weights() {
            for (x, horizontal) in across.weights().into_iter().filter(|&(x, _)| !self.at(y, x).is_nan()) {
                sum += self.at(y, x) * vertical * horizontal;
                total += vertical * horizontal;
            }
        }
        let value = self.rounded(sum / total);
        if value == self.nodata || value.is_nan() { nearest } else { value }
    }

    /// Halves go up, for a band of whole numbers.
    fn rounded(&self, value: f32) -> f32 {
        let to_even = value + SHIFT - SHIFT;
        let whole = if value - to_even == 0.5 { to_even + 1.0 } else { to_even };
        if self.is_whole_numbers { whole } else { value }
    }
}

fn store<T: Element>(row: &[f32], out: &mut Tensor, y: usize, convert: impl Fn(f32) -> T) {
    out.buffer.elements_mut::<T>()[y * row.len()..].iter_mut().zip(row).for_each(|(out, &value)| *out = convert(value));
}

impl Enlargement {
    /// For a band that has the finest grid already.
    pub fn none(size: [usize; 2]) -> Enlargement {
        Enlargement { lines: size.map(|len| Line { start: 0.0, step: 1.0, len }), is_nearest: true }
    }

    fn taps(&self, axis: usize, pixel: usize) -> Taps {
        let Line { start, step, len } = self.lines[axis];
        let centre = start + (pixel as f64 + 0.5) * step;
        let at = if self.is_nearest { centre.floor() } else { centre - 0.5 }.clamp(0.0, (len - 1) as f64);
        let weight = (at - at.floor()) as f32;
        Taps { places: [at as usize, at as usize + usize::from(weight > 0.0)], weight }
    }

    /// The part of the band that a region of the finest grid needs.
    pub fn reach(&self, wanted: Region) -> Region {
        let ends = |axis: usize| {
            let Range { start, end } = wanted.along(axis);
            [self.taps(axis, start).places[0], self.taps(axis, end - 1).places[1]]
        };
        let [[top, bottom], [left, right]] = [0, 1].map(ends);
        Region { corner: [top, left], size: [bottom + 1 - top, right + 1 - left] }
    }

    /// `plane` is the reach of `wanted`.
    pub fn draw(&self, plane: &Plane, wanted: Region, dtype: DType) -> Tensor {
        let mut out =
            Tensor { dtype, shape: wanted.size.to_vec(), buffer: Buffer::scratch(wanted.area() * dtype.size()) };
        let [rows, columns] = [0, 1].map(|axis| {
            let inside = |taps: Taps| Taps { places: taps.places.map(|at| at - plane.region.corner[axis]), ..taps };
            wanted.along(axis).map(|pixel| inside(self.taps(axis, pixel))).collect::<Vec<_>>()
        });
        let blend = |first: f32, second: f32, weight: f32| first + (second - first) * weight;
        let width = columns.len();
        let mut widened = Vec::with_capacity(plane.region.size[0] * width);
        for row in plane.values.chunks_exact(plane.region.size[1]) {
            widened.extend(columns.iter().map(|taps| blend(row[taps.places[0]], row[taps.places[1]], taps.weight)));
        }
        let mut row = vec![0.0; width];
        for (y, &down) in rows.iter().enumerate() {
            let [upper, lower] = down.places.map(|place| &widened[place * width..][..width]);
            for ((value, &upper), &lower) in row.iter_mut().zip(upper).zip(lower) {
                *value = plane.rounded(blend(upper, lower, down.weight));
            }
            let is_doubtful = |value: f32| value.is_nan() | (value == plane.nodata);
            if row.iter().fold(false, |any, &value| any | is_doubtful(value)) {
                for (value, &across) in row.iter_mut().zip(&columns).filter(|(value, _)| is_doubtful(**value)) {
                    *value = plane.beside_holes(down, across);
                }
            }
            match dtype.size() {
                1 => store(&row, &mut out, y, |value| (value + SHIFT).to_bits() as u8),
                2 => store(&row, &mut out, y, |value| (value + SHIFT).to_bits() as u16),
                _ => store(&row, &mut out, y, |value| value),
            }
        }
        out
    }
}
