//! A step for pictures, on each slice of a volume.

use super::form::Trace;
use crate::graph::AnyOperator;
use crate::ops::prelude::*;
use crate::plan::Raster;

/// It gets the slices as it would the frames of a clip: with one draw for all.
pub struct EachSlice(pub Box<dyn AnyOperator>);

fn split(value: &mut Value) {
    let Some(([depth, height, width], Value::Raster(raster))) = value.grid().map(|grid| (grid.size, &*value)) else {
        return;
    };
    let slice =
        |z| Raster { image: raster.image.window([z * height, 0], [height, width]), volume: None, ..raster.clone() };
    *value = Value::Views((0..depth).map(slice).map(Value::Raster).collect());
}

pub fn on_each_slice(operator: &dyn AnyOperator, sample: &mut Lower, trace: Trace) -> Outcome {
    let Lower { touched, types, keys, peers, .. } = *sample;
    let mut sliced = sample.fields.clone();
    for name in touched.keys() {
        sliced.get_mut(name).into_iter().flat_map(Value::leaves_mut).for_each(split);
    }
    operator.apply(&mut Lower::new(&mut sliced, [touched, types], keys, peers), trace)?;
    for name in touched.keys() {
        let slices = sliced.leaves(name).into_iter();
        let mut slices =
            slices.filter_map(|slice| if let Value::Raster(slice) = slice { Some(slice.image.clone()) } else { None });
        for value in sample.fields.get_mut(name).into_iter().flat_map(Value::leaves_mut) {
            if let (Some(grid), Value::Raster(raster)) = (value.grid(), value) {
                let places = (0..grid.size[0]).map(|z| [z * grid.size[1], 0]);
                raster.image = Image::paste(raster.image.size(), places.zip(&mut slices).collect());
            }
        }
    }
    Ok(())
}

impl AnyOperator for EachSlice {
    fn touches(&self) -> Touches {
        self.0.touches()
    }

    fn check(&self, step: &mut Check) -> Outcome {
        self.0.check(step)
    }

    fn reads_batch(&self) -> bool {
        false
    }

    fn shows_parts(&self) -> bool {
        false
    }

    fn value_keys(&self) -> &'static [&'static str] {
        self.0.value_keys()
    }

    fn is_per_channel(&self) -> bool {
        self.0.is_per_channel()
    }

    fn stand_in(&self) -> Option<Box<dyn AnyOperator>> {
        None
    }

    fn way_back(&self) -> WayBack {
        self.0.way_back()
    }

    fn apply(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        on_each_slice(self.0.as_ref(), sample, trace)
    }
}
