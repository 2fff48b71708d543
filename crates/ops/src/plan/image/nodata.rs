//! Missing pixels: from a file's number to NaN, and back, and through the steps that cannot take NaN.

use super::colour::{LEVELS, clamp};
use super::map::{Level, Map, PixelFunction};
use super::{Image, Primitive};
use crate::array::DType;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use std::sync::Arc;

#[derive(Clone, Copy)]
enum Holes {
    Mark(f32),
    Fill(f32),
    Reserve(Reserved),
    /// 1 for NaN, and otherwise 0.
    Flag,
}

#[derive(Clone, Copy)]
struct Reserved {
    nodata: f32,
    /// Values under it go to the level below `nodata`, and others to the one above.
    border: f32,
}

impl Reserved {
    fn apply(self, value: f32) -> f32 {
        if value.is_nan() {
            self.nodata
        } else if value < self.border {
            value.min(self.nodata - 1.0)
        } else {
            value.max(self.nodata + 1.0)
        }
    }
}

impl PixelFunction for Holes {
    fn name(&self) -> &'static str {
        "missing values"
    }

    fn pixel(&self, channels: &mut [f64]) {
        for value in channels {
            *value = match *self {
                Holes::Mark(nodata) if *value == f64::from(nodata) => f64::NAN,
                Holes::Fill(fill) if value.is_nan() => fill.into(),
                Holes::Mark(_) | Holes::Fill(_) => *value,
                Holes::Reserve(reserved) => reserved.apply(*value as f32).into(),
                Holes::Flag => value.is_nan().into(),
            };
        }
    }

    fn row(&self, _: Isa, row: &mut Row) {
        let values = row.vectors_mut().as_flattened_mut().iter_mut();
        match *self {
            Holes::Mark(nodata) => values.for_each(|value| *value = if *value == nodata { f32::NAN } else { *value }),
            Holes::Fill(fill) => values.for_each(|value| *value = if value.is_nan() { fill } else { *value }),
            Holes::Reserve(reserved) => values.for_each(|value| *value = reserved.apply(*value)),
            Holes::Flag => values.for_each(|value| *value = value.is_nan().into()),
        }
    }

    fn makes_nan(&self) -> bool {
        matches!(self, Holes::Mark(_))
    }
}

impl Image {
    pub fn with_nan_for(&self, nodata: f32) -> Image {
        self.map(Map::Function(Arc::new(Holes::Mark(nodata))))
    }

    pub fn with_nan_as(&self, value: f32) -> Image {
        self.map(Map::Function(Arc::new(Holes::Fill(value))))
    }

    /// For an integer output with these limits: NaN becomes `nodata`, and no other value comes to be stored as it.
    pub fn with_nan_alone_as(&self, nodata: f32, [lowest, highest]: [f64; 2]) -> Image {
        let border = match f64::from(nodata) {
            at if at <= lowest => f32::NEG_INFINITY,
            at if at >= highest => f32::MAX,
            _ => nodata,
        };
        self.map(Map::Function(Arc::new(Holes::Reserve(Reserved { nodata, border }))))
    }

    /// With the holes of `other`, which has its shape.
    pub fn with_holes_of(&self, other: &Image) -> Image {
        Image::sum([(1.0, self), (0.0, &clamp(other, LEVELS))])
    }

    /// For images of one size: bytes that are 1 where no channel of any is NaN.
    pub fn where_valid(first: &Image, others: &[Image]) -> Image {
        let holes = |image: &Image| {
            image.map(Map::Function(Arc::new(Holes::Flag))).map(Map::Matrix(vec![vec![1.0; image.channels()]]))
        };
        let all = others.iter().fold(holes(first), |all, image| Image::sum([(1.0, &all), (1.0, &holes(image))]));
        let none = Map::uniform(Level::linear(-1.0, 1.0).then(&Level::clamp([0.0, 1.0])), 1);
        Image::new(all.shape, DType::U8, Primitive::Map(all, none))
    }

    /// `function` gets the levels, and which of them are holes, if any is. A hole has level 0, and stays NaN.
    pub fn with_levels(&self, function: impl Fn(&[u8], Option<&[bool]>, &mut [u8]) + Send + Sync + 'static) -> Image {
        if !self.may_be_nan {
            return self.opaque(self.size(), DType::U8, move |_, levels, out| function(levels, None, out));
        }
        self.opaque(self.size(), DType::F32, move |_, input, out| {
            let values: &[f32] = bytemuck::cast_slice(input);
            let levels: Vec<u8> = values.iter().map(|value| value.round_ties_even() as u8).collect();
            let holes: Vec<bool> = values.iter().map(|value| value.is_nan()).collect();
            let mut changed = vec![0; levels.len()];
            function(&levels, holes.contains(&true).then_some(&holes), &mut changed);
            for (out, (level, is_hole)) in bytemuck::cast_slice_mut(out).iter_mut().zip(changed.into_iter().zip(holes))
            {
                *out = if is_hole { f32::NAN } else { level.into() };
            }
        })
    }

    /// For a `change` that reads neighbours: it sees each hole as the value before it, and the holes come back.
    pub fn around_holes(&self, change: impl FnOnce(&Image) -> Image) -> Image {
        if !self.may_be_nan {
            return change(self);
        }
        let channels = self.channels();
        let filled = self.opaque(self.size(), DType::F32, move |_, input, out| {
            let values: &[f32] = bytemuck::cast_slice(input);
            let out: &mut [f32] = bytemuck::cast_slice_mut(out);
            for channel in 0..channels {
                let values = values[channel..].iter().copied().step_by(channels);
                let mut known = values.clone().find(|value| !value.is_nan()).unwrap_or(0.0);
                for (out, value) in out[channel..].iter_mut().step_by(channels).zip(values) {
                    known = if value.is_nan() { known } else { value };
                    *out = known;
                }
            }
        });
        change(&filled).with_holes_of(self)
    }
}
