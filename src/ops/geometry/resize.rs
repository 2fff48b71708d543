use crate::ops::prelude::*;

/// Resamples to a new size. Give one of `size`, `shorter side`, `longer side` and `scale`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Resize {
    /// `[height, width]` in pixels, or one number for a square. The aspect ratio is not kept.
    pub size: Option<Size>,
    /// The new shorter side, in pixels. The other keeps the aspect ratio and is truncated.
    #[schemars(range(min = 1, max = limits::SIDE))]
    #[serde(rename = "shorter side")]
    pub shorter_side: Option<usize>,
    /// The new longer side, in pixels. The other keeps the aspect ratio and is truncated.
    #[schemars(range(min = 1, max = limits::SIDE))]
    #[serde(rename = "longer side")]
    pub longer_side: Option<usize>,
    /// A drawn factor for both sides, which are then truncated.
    pub scale: Option<Random>,
    /// A cap on the longer side, in pixels, for `shorter side` and `scale`.
    #[schemars(range(min = 1, max = limits::SIDE))]
    #[serde(rename = "max size")]
    pub max_size: Option<usize>,
    /// Round the sides that are computed, as Albumentations does, in place of truncating them.
    pub round: bool,
    /// For images. Masks always use `nearest`, and maps their own.
    pub interpolation: Interpolation,
    /// Widens the filter when shrinking, as Pillow and JAX do. `false` matches OpenCV and TensorFlow.
    #[default(true)]
    pub antialias: bool,
}

impl Resize {
    fn size_from(&self, image: [usize; 2], scale: f64) -> [usize; 2] {
        let whole = |side: f64| (if self.round { side.round_ties_even() } else { side } as usize).max(1);
        let fit =
            |size: [usize; 2], from: usize, to: usize| size.map(|side| whole(side as f64 * to as f64 / from as f64));
        let size = match (self.size, self.shorter_side, self.longer_side) {
            (Some(size), ..) => return size.0,
            (_, Some(shorter), _) => fit(image, image[0].min(image[1]), shorter),
            (.., Some(longer)) => fit(image, image[0].max(image[1]), longer),
            _ => image.map(|side| whole(side as f64 * scale)),
        };
        let longer = size[0].max(size[1]);
        self.max_size.filter(|&most| longer > most).map_or(size, |most| fit(size, longer, most))
    }
}

impl Operator for Resize {
    const NAME: &str = "resize";
    const EXAMPLE: &str = "{size: [24, 32], interpolation: bicubic}";
    const TOUCHES: Touches = Touches::Layout;
    const KNOWN_AS: &[&str] =
        &["longest max size", "smallest max size", "scale", "scale jitter", "shortest size", "resizing"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("height", "size"), ("width", "size")];
    type Draws = [usize; 2];

    fn check(&self, step: &mut Check) -> Outcome {
        let given =
            [self.size.is_some(), self.shorter_side.is_some(), self.longer_side.is_some(), self.scale.is_some()];
        let fix = "give exactly one of `size`, `shorter side`, `longer side` and `scale`";
        match given.iter().filter(|given| **given).count() {
            0 => return Err(Problem::new("`resize` has no size", fix)),
            1 => {}
            _ => return Err(Problem::new("`resize` has more than one size", fix)),
        }
        if self.max_size.is_some() && self.size.is_some() {
            step.warn_unused("max size", "beside `size`");
        }
        if self.round && self.size.is_some() {
            step.warn_unused("round", "beside `size`");
        }
        if !self.antialias && matches!(self.interpolation, Interpolation::Nearest | Interpolation::Area) {
            step.warn_unused("antialias", "on `nearest` and `area`");
        }
        step.report("scale", self.scale.as_ref().map_or(Ok(()), |scale| scale.check(POSITIVE)));
        step.change_size(|extent| match (self.size, extent, &self.scale) {
            (Some(size), ..) => Extent::Known(size.0),
            (_, Extent::Known(image), None) => Extent::Known(self.size_from(image, 1.0)),
            (_, Extent::Known(image), Some(Random::Constant(scale))) => Extent::Known(self.size_from(image, *scale)),
            _ => Extent::Open,
        });
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<[usize; 2]> {
        Ok(self.size_from(sample.size, self.scale.as_ref().map_or(1.0, |scale| scale.draw(&mut sample.rng, POSITIVE))))
    }

    fn lower(&self, size: &[usize; 2], sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::Resize { size: *size, interpolation: self.interpolation, antialias: self.antialias })
    }
}
