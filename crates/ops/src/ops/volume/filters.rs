//! Steps on a volume's values that must know where a voxel lies.

use super::form::*;
use super::slices::on_each_slice;
use crate::array::stacked;
use crate::graph::AnyOperator;
use crate::ops::prelude::*;
use crate::ops::registry::{BoxBlur, Downscale, GaussianBlur, GaussianNoise, LightPattern, Remap, UnevenLight};
use crate::plan::Primitive;
use crate::plan::volume::Solid;

impl VolumeForm for GaussianBlur {
    fn apply_to_volumes(&self, sample: &mut Lower, mut trace: Trace) -> Outcome {
        let draws = self.draw_axes(3, &mut sample.draw().rng);
        record(&mut trace, &draws);
        change_volumes(sample, |solid, _| solid.blur(GaussianBlur::kernels(&draws)).image)
    }
}

impl VolumeForm for BoxBlur {
    fn apply_to_volumes(&self, sample: &mut Lower, mut trace: Trace) -> Outcome {
        let size = self.draw(&mut sample.draw())?;
        record(&mut trace, &size);
        change_volumes(sample, |solid, _| solid.blur([0; 3].map(|_| vec![1.0 / size as f32; size])).image)
    }
}

impl VolumeForm for Downscale {
    fn apply_to_volumes(&self, sample: &mut Lower, mut trace: Trace) -> Outcome {
        let scale = self.draw(&mut sample.draw())?;
        record(&mut trace, &scale);
        change_volumes(sample, |solid, _| {
            let small = solid.size.map(|side| ((side as f64 * scale).round() as usize).max(1));
            let shrunk = solid.resize(small, self.down_interpolation.unwrap_or(self.interpolation), self.antialias);
            shrunk.resize(solid.size, self.interpolation, self.antialias).image
        })
    }
}

impl VolumeForm for GaussianNoise {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        refuse_for_volumes([("resolution", self.resolution != 1.0)])?;
        Operator::check(self, step)
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        AnyOperator::apply(self, sample, trace)
    }
}

/// It changes each id by itself, so a patch need not wait for the whole mask.
impl VolumeForm for Remap {
    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        AnyOperator::apply(self, sample, trace)?;
        change_volumes(sample, |solid, _| {
            let Primitive::Opaque(ids, function) = &solid.image.primitive else { return solid.image };
            let before = Solid { image: ids.clone(), ..solid };
            let function = function.clone();
            let part = move |wanted| before.part(wanted).try_opaque(stacked(wanted.size), DType::U8, function.clone());
            Solid::in_parts(solid.size, part).image
        })
    }
}

impl VolumeForm for UnevenLight {
    fn apply_to_volumes(&self, sample: &mut Lower, mut trace: Trace) -> Outcome {
        if self.pattern != LightPattern::Bias {
            return on_each_slice(self, sample, trace);
        }
        let draws = self.draw(&mut sample.draw())?;
        record(&mut trace, &draws);
        let [gain, ..] = draws.values();
        let rng = sample.keys.own.generator();
        change_volumes(sample, |solid, field| UnevenLight::biased(&solid.image, solid.size, field, gain, rng.clone()))
    }
}
