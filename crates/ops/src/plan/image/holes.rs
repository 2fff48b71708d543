//! Steps that work on 8-bit levels, where a float image has NaN for missing values.

use super::Image;
use super::colour::{LEVELS, clamp};
use crate::array::DType;

impl Image {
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
            let (values, out): (&[f32], &mut [f32]) = (bytemuck::cast_slice(input), bytemuck::cast_slice_mut(out));
            for channel in 0..channels {
                let values = values[channel..].iter().copied().step_by(channels);
                let mut known = values.clone().find(|value| !value.is_nan()).unwrap_or(0.0);
                for (out, value) in out[channel..].iter_mut().step_by(channels).zip(values) {
                    known = if value.is_nan() { known } else { value };
                    *out = known;
                }
            }
        });
        Image::sum([(1.0, &change(&filled)), (0.0, &clamp(self, LEVELS))])
    }
}
